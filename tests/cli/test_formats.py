"""What people script against: it is documented, and none of it goes away."""
import copy
import json
import lzma
import re
import subprocess

import pytest

from viewing import FIXTURES, LOADER, ROOT, analysed, recording, run, save


def sample(name):
    path = FIXTURES / "formats" / name
    return (lzma.decompress(path.read_bytes()) if path.suffix == ".xz"
            else path.read_bytes()).decode()


# What each release saved: its snapshot, and the metrics that went with it.
SNAPSHOTS = {name: json.loads(sample(name)) for name in
             ("snapshot-v1.json", "live-v1.json.xz", "snapshot-98a8c58.json.xz")}
METRICS = {"live-v1.json.xz": sample("live-v1.prom.xz"),
           "snapshot-98a8c58.json.xz": sample("snapshot-98a8c58.prom.xz")}
# The keys of the first release that no sample has.
RARE_KEYS = """source.notes total.slowest.behind.process total.slowest.behind.seqno
    total.slowest.behind.type""".split() + [f"findings.evidence.{name}" for name in """blocked_ns
    deep_ns from_task held_by_task_ns lost_events pause_ns reply resource waited_ns
    waits""".split()]
FLAGS = """live compare list-rules help version interval window duration snapshot json html perfetto
    commands prometheus record flight plain quiet browse rules fail-on top no-probe no-sched
    no-uring buffer tolerance metatrace from to process brief full host-trace""".split()
RULES = """host-stall.after error-response object-lifetime queue-backlog.depth queue-backlog.for
    vm-pause.after vm-pause.late guest-delay.frame guest-delay.waits guest-delay.long
    fence-overdue.after ring-full.after slow-present.frame slow-present.share resource-leak.count
    resource-leak.for events-lost fence-polling.share sync-readback.rate sync-readback.share
    resource-churn.rate unpaced-frames.refresh guest-stall.after lost-interrupt.after
    scanout-off.for vm-pause.min hitch.min hitch.ratio low-frame-rate.rate""".split()


def key_paths(value, path=()):
    if isinstance(value, list):
        return set().union(*(key_paths(item, path) for item in value))
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, path + (key,)) for key, item in value.items()))
    return {path}


@pytest.fixture(scope="module")
def todays_keys(vgpumon):
    """With every kind of row: a run that ends in a hang has open commands and live objects."""
    snapshots = [analysed(vgpumon, path.stem) for path in FIXTURES.glob("*.dat")]
    snapshots += [analysed(vgpumon, name) for name in ("formats/recording-v1", LOADER)]
    for name, seconds in ("gpu-hang-6.12", 3.5), ("kmscube-6.12", 2):
        snapshots.append(json.loads(run(vgpumon, "--json", "-", "--metatrace", "all", "--duration",
                                        seconds, recording(name)).stdout))
    snapshots.append(json.loads(run(vgpumon, "--json", "-", "--top", 1000,
                                    recording("transfers-6.12")).stdout))
    for view in (snapshots[-1][name] for name in ("total", "window")):
        view["transfers"]["top"] += view["slowest"]  # both list commands, and few are `behind`
    return key_paths(snapshots) - {()}


def test_every_key_is_documented(todays_keys):
    def words(page):
        code = re.findall(r"`([^`]+)`", (ROOT / "docs" / page).read_text())
        return set(re.findall(r"\w+", " ".join(code)))

    pages = {"evidence": words("rules.md"), "counters": words("definitions.md")}
    general = words("snapshot.md")
    assert not {path for path in todays_keys
                if path[-1] not in pages.get("".join(path[-2:-1]), general)}


def test_no_key_has_gone(todays_keys):
    """Only a live run has health.self, so tests/guest/test_watching.py checks that."""
    keys = key_paths(list(SNAPSHOTS.values()))
    keys |= {tuple(key.split(".")) for key in RARE_KEYS}
    assert not {key for key in keys - {()} - todays_keys if key[:2] != ("health", "self")}


def holds(new, old):
    """Whether new is old, with at most some keys added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], item) for key, item in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_an_old_snapshot_opens_whole(vgpumon, tmp_path, name):
    old = SNAPSHOTS[name]
    path = save(old, tmp_path / "old.json")
    assert holds(json.loads(run(vgpumon, "--json", "-", path).stdout), old)
    for form in ["--brief"], ["--full"], ["--html", "-"], ["--prometheus", "-"]:
        report = run(vgpumon, *form, path).stdout
        assert old["findings"][0]["rule"] in report and "frame" in report.lower()
    run(vgpumon, "--compare", path, path)
    run(vgpumon, "--fail-on", "warning", path, status=3)


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_an_old_snapshot_gets_todays_keys_and_no_made_up_figure(vgpumon, tmp_path, name):
    """A key that this misses needs a row in analyzer/snapshot/migrate.c."""
    def parts(snapshot):
        view = snapshot["total"]
        return [snapshot, snapshot["source"], snapshot["findings"][0], snapshot["hitches"], view,
                view["verdict"], view["transfers"], view["streams"][0],
                *snapshot["hitches"]["worst"][:1]]

    old = json.loads(run(vgpumon, "--json", "-", save(SNAPSHOTS[name], tmp_path / "old")).stdout)
    assert [key for was, now in zip(parts(old), parts(analysed(vgpumon, LOADER)))
            for key in now if key not in was] == []
    stream = old["total"]["streams"][0]
    assert (old["total"]["input"], old["presses"], stream["time"], stream["stills"]) == (
        None, [], None, [])
    assert old["total"]["verdict"]["finding"] == 0


def test_loading_adds_nothing_to_todays_snapshot(vgpumon, tmp_path):
    today = analysed(vgpumon, LOADER)
    assert json.loads(run(vgpumon, "--json", "-", save(today, tmp_path / "s")).stdout) == today


@pytest.mark.parametrize("name", METRICS)
def test_no_metric_label_or_bucket_has_gone(vgpumon, tmp_path, name):
    def series(text):
        return {line if line[0] == "#" else line.rpartition(" ")[0]
                for line in text.splitlines() if not line.startswith("# HELP")}

    old = copy.deepcopy(SNAPSHOTS[name])
    old["total"]["sched"]["cpus"][0]["steal_ns"] = 1  # an emulated guest has no steal time
    today = series(run(vgpumon, "--prometheus", "-", save(old, tmp_path / "old.json")).stdout)
    assert series(METRICS[name]) | {'vgpumon_cpu_steal_seconds_total{cpu="0"}'} <= today


@pytest.mark.parametrize("flag", FLAGS)
def test_no_flag_has_gone(vgpumon, flag):
    assert re.search(rf"--{flag}\b", run(vgpumon, "--help").stdout)
    assert run(vgpumon, "--help", f"--{flag}", status=None).stderr in \
        ("", f"vgpumon: --{flag} needs a value (see vgpumon --help)\n")


def test_no_rule_or_setting_has_gone(vgpumon):
    items = [f"{name}=1" if "." in name else name for name in RULES]
    assert run(vgpumon, "--list-rules", "--rules", ",".join(items)).stdout


def whole_recording(vgpumon, name):
    snapshot = analysed(vgpumon, f"formats/{name}")
    listed = subprocess.check_output(["trace-cmd", "report", recording(f"formats/{name}")],
                                     text=True).splitlines()[1:]
    assert snapshot["source"]["complete"] and snapshot["health"]["events"] == len(listed)
    assert snapshot["health"]["skipped_events"] == 0
    return snapshot


def test_a_recording_of_98a8c58_opens_whole(vgpumon):
    """Made by --record on Linux 6.1, while these causes of a hitch were injected."""
    hitches = whole_recording(vgpumon, "recording-98a8c58")["hitches"]["worst"]
    assert {"cpu", "cpu-wait", "io", "throttled", "stopped", "host", "vm-pause"} <= {
        hitch["cause"] for hitch in hitches}


def test_a_recording_of_d8a9e87_opens_whole(vgpumon):
    """Made by --record on Linux 6.1: `load flip`, the GPU hung, then the VM frozen for 1.5 s."""
    snapshot = whole_recording(vgpumon, "recording-v1")
    assert {"host-stall", "ring-full", "vm-pause"} <= {it["rule"] for it in snapshot["findings"]}
    owner = snapshot["total"]["queues"][0]["processes"][0]
    assert (owner["name"], owner["inferred"]) == ("load", True)
