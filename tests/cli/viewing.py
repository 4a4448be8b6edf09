"""What the tests of the views share."""
import collections
import copy
import functools
import json
import math
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
MS = 10**6
ODD_NAMES = "instance-odd-names-6.12"
LOADER = "hitches/asset-loader-7"
CAUSES = "cpu cpu-wait io memory blocked throttled stopped host vm-pause unknown".split()
# Markup, quotes, a format, terminal controls (7-bit and 8-bit), a direction mark, a template slot.
HOSTILE = "</td></title><img src=x onerror=alert(1)>\"'\\%n\x1b[2J\x9b\u202e\n{{script}}"


def recording(name):
    return FIXTURES / f"{name}.dat"


def injected(name):
    """What the injector logged beside a recording: the truth about its hitches."""
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def run(vgpumon, *arguments, status=0, locale="C.UTF-8"):
    result = subprocess.run([vgpumon, *map(str, arguments)], capture_output=True, timeout=120,
                            stdin=subprocess.DEVNULL, env={**os.environ, "LC_ALL": locale})
    assert status is None or result.returncode == status, result.stderr
    return subprocess.CompletedProcess(result.args, result.returncode, result.stdout.decode(),
                                       result.stderr.decode())


@functools.cache
def analysed(vgpumon, name):
    return json.loads(run(vgpumon, "--json", "-", recording(name)).stdout)


def snapshot_of(vgpumon, name):
    return copy.deepcopy(analysed(vgpumon, name))


def save(snapshot, path):
    path.write_text(json.dumps(snapshot))
    return path


def control_queue(snapshot):
    return next(queue for queue in snapshot["total"]["queues"] if queue["queue"] == "control")


def dist(values):
    values = sorted(values)
    buckets = collections.Counter()
    for value in values:
        width = 1 << (value.bit_length() - 6)
        buckets[value // width * width, (value // width + 1) * width] += 1
    return {"count": len(values), "sum": sum(values), "max": values[-1],
            **{f"p{p}": values[math.ceil(len(values) * p / 100) - 1] for p in (50, 90, 99)},
            "buckets": [[*edges, count] for edges, count in buckets.items()]}


def hitching_snapshot(vgpumon):
    """The flips, as a display and a process, with three hitches made up for the views to show."""
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    start, history = snapshot["source"]["start_ns"], snapshot["history"]["whole"]
    display = {**snapshot["total"]["scanouts"][0], "id": 1, "kind": "display", "hitches": 1}
    game = {**display, "id": 2, "kind": "process", "pid": 40, "process": "game", "hitches": 3}
    game.update(device=None, scanout=None, slowest=None)
    snapshot["total"]["streams"] = [display, game]
    history["streams"] = [{**history["scanouts"][0], "id": number} for number in (1, 2)]
    tids = {"game": 40, "loader": 41, "SUBMIT_3D": None}

    def hitch(at_ms, cause, culprit, streams, *steps):
        path, now = [], start + at_ms * MS
        for name, state, ms in steps:
            path.append({"tid": tids[name], "name": name, "state": state, "start_ns": now,
                         "duration_ns": ms * MS})
            now += ms * MS
        return {"start_ns": path[0]["start_ns"], "duration_ns": now - path[0]["start_ns"],
                "ended": True, "stream": "process", "streams": streams, "cause": cause,
                "process": {"pid": 40, "name": "game"}, "path": path,
                "gaps": [{"stream": stream, "start_ns": path[0]["start_ns"],
                          "duration_ns": now - path[0]["start_ns"]} for stream in streams],
                "task": culprit and {"pid": 40, "tid": tids[culprit], "name": culprit},
                "text": f"The cause was {cause}.", "advice": f"Mend the {cause}."}
    worst = [hitch(2000, "cpu", "loader", [2], ("game", "running", 40), ("loader", "running", 300),
                   ("SUBMIT_3D", "host", 40), ("game", "runnable", 20)),
             hitch(500, "io", "game", [2], ("game", "io", 200)),
             hitch(1200, "host", None, [2, 1], ("game", "running", 10), ("SUBMIT_3D", "host", 140))]
    worst[2]["gaps"][1]["duration_ns"] = 110 * MS  # the display moved again before the game
    snapshot["hitches"] = {"count": 3, "frozen_ns": 750 * MS, "worst": worst, "causes": [
        {"cause": it["cause"], "count": 1, "frozen_ns": it["duration_ns"]} for it in worst]}
    return snapshot


def frame(function, file="game", offset=0x1000, build_id=None):
    return {"function": function, "file": file, "offset": offset, "build_id": build_id}


LONG_NAME = "std::vector<" + "std::basic_string<char, std::char_traits<char> >, " * 3 + "int>::sort"


def explained_snapshot(vgpumon):
    """The same, with stacks for the worst hitch, still spells, and presses of which one is late."""
    snapshot = hitching_snapshot(vgpumon)
    start, total = snapshot["source"]["start_ns"], snapshot["total"]
    worst = snapshot["hitches"]["worst"]
    callers = [frame("load_level"), frame(None, "libc.so.6", 0x891f4, "c289da50")]
    worst[0]["stacks"] = [
        {"tid": tid, "name": name, "state": state, "samples": samples, "frames": frames}
        for tid, name, state, samples, frames in [
            (41, "loader", "running", 12, [frame(None, "libz.so.1", 0x9c40, "1f95d549"),
                                           frame("inflate", "libz.so.1"), *callers]),
            (41, "loader", "running", 5, [frame(LONG_NAME), *callers]),
            (41, "loader", "running", 3, [frame("inflate", "libz.so.1"), *callers]),
            (40, "game", "waiting", 1, [frame("pthread_mutex_lock", "libc.so.6"), frame("main")])]]
    total["streams"][1].update(
        time={"moving_ns": 1000 * MS, "frozen_ns": 750 * MS, "idle_ns": 400 * MS,
              "unexplained_ns": 150 * MS},
        stills=[{"start_ns": start + at_ms * MS, "duration_ns": ms * MS, "kind": kind,
                 "reason": reason}
                for at_ms, ms, kind, reason in [
                    (750, 400, "idle", "waiting for a timer"),
                    (1600, 150, "unexplained", "while events were lost")]])
    lags_ms = {100: 20, 300: 20, 700: None, 900: 20, 1500: 130}
    snapshot["presses"] = [{"time_ns": start + at_ms * MS, "lag_ns": ms and ms * MS,
                            "late": ms == 130} for at_ms, ms in lags_ms.items()]
    total["input"] = {"presses": 5, "answered": 4, "late": 1,
                      "lag_ns": dist(ms * MS for ms in lags_ms.values() if ms)}
    worst.append({**worst[1], "stream": "input", "streams": [], "gaps": [], "path": [],
                  "cause": "memory", "start_ns": start + 1500 * MS, "duration_ns": 130 * MS,
                  "text": "The cause was memory.", "advice": "Mend the memory."})
    return snapshot


def with_strings(value, replace, keep=("format",)):
    """A copy in which replace(key, string) has been applied to every string."""
    if isinstance(value, list):
        return [replace(None, item) if isinstance(item, str) else with_strings(item, replace)
                for item in value]
    if isinstance(value, dict):
        return {key: replace(key, item) if isinstance(item, str) and key not in keep
                else with_strings(item, replace) for key, item in value.items()}
    return value


def hostile_snapshot(vgpumon):
    """A hang in which every string, and a key that is shown, is an attack."""
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    explained = explained_snapshot(vgpumon)
    snapshot.update({key: explained[key] for key in ("hitches", "presses")})
    snapshot["total"].update({key: explained["total"][key] for key in ("streams", "input")})
    snapshot = with_strings(snapshot, lambda _, old: old + HOSTILE)
    snapshot["findings"][0]["evidence"][HOSTILE] = 1
    return snapshot


def wait_for(probe, describe=lambda: "it never happened"):
    """Polls until probe() gives something true. The limit only ends a test that has failed."""
    deadline = time.monotonic() + 180
    while not (result := probe()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return result
