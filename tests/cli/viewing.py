"""What the tests of the views share."""
import copy
import functools
import json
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
                "task": culprit and {"pid": 40, "tid": tids[culprit], "name": culprit},
                "text": f"The cause was {cause}.", "advice": f"Mend the {cause}."}
    worst = [hitch(2000, "cpu", "loader", [2], ("game", "running", 40), ("loader", "running", 300),
                   ("SUBMIT_3D", "host", 40), ("game", "runnable", 20)),
             hitch(500, "io", "game", [2], ("game", "io", 200)),
             hitch(1200, "host", None, [2, 1], ("game", "running", 10), ("SUBMIT_3D", "host", 140))]
    snapshot["hitches"] = {"count": 3, "frozen_ns": 750 * MS, "worst": worst, "causes": [
        {"cause": it["cause"], "count": 1, "frozen_ns": it["duration_ns"]} for it in worst]}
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
    snapshot["hitches"] = hitching_snapshot(vgpumon)["hitches"]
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
