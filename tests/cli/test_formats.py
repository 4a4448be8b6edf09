"""What people script against: it is documented, and none of it goes away."""
import copy
import json
import lzma
import re
import subprocess

import pytest

from viewing import FIXTURES, ROOT, analysed, recording, run, save

SAMPLE = FIXTURES / "formats/snapshot-v1.json"
LIVE_SAMPLE = json.loads(lzma.decompress((FIXTURES / "formats/live-v1.json.xz").read_bytes()))
LIVE_METRICS = lzma.decompress((FIXTURES / "formats/live-v1.prom.xz").read_bytes()).decode()
# The keys of the first release that neither sample has.
RARE_KEYS = """source.notes total.slowest.behind.process total.slowest.behind.seqno
    total.slowest.behind.type""".split() + [f"findings.evidence.{name}" for name in """blocked_ns
    deep_ns from_task held_by_task_ns lost_events pause_ns reply resource waited_ns
    waits""".split()]
FLAGS = """live compare list-rules help version interval window duration snapshot json html perfetto
    commands prometheus record flight plain quiet browse rules fail-on top no-probe no-sched
    no-uring buffer tolerance metatrace""".split()
RULES = """host-stall.after error-response object-lifetime queue-backlog.depth queue-backlog.for
    vm-pause.after vm-pause.late guest-delay.frame guest-delay.waits guest-delay.long
    fence-overdue.after ring-full.after slow-present.frame slow-present.share resource-leak.count
    resource-leak.for events-lost fence-polling.share sync-readback.rate sync-readback.share
    resource-churn.rate unpaced-frames.refresh""".split()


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
    snapshots.append(analysed(vgpumon, "formats/recording-v1"))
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


def test_no_key_of_version_1_has_gone(todays_keys):
    """Only a live run has health.self, so tests/guest/test_watching.py checks that."""
    keys = key_paths([json.loads(SAMPLE.read_text()), LIVE_SAMPLE])
    keys |= {tuple(key.split(".")) for key in RARE_KEYS}
    assert not {key for key in keys - {()} - todays_keys if key[:2] != ("health", "self")}


@pytest.mark.parametrize("sample", [json.loads(SAMPLE.read_text()), LIVE_SAMPLE],
                         ids=["file", "live"])
def test_version_1_opens_whole(vgpumon, tmp_path, sample):
    path = save(sample, tmp_path / "sample.json")
    assert sample["version"] == 1
    assert json.loads(run(vgpumon, "--json", "-", path).stdout) == sample
    for form in ["--brief"], ["--full"], ["--html", "-"], ["--prometheus", "-"]:
        assert "host-stall" in run(vgpumon, *form, path).stdout
    run(vgpumon, "--compare", path, path)
    run(vgpumon, "--fail-on", "error", path, status=3)


def test_no_metric_label_or_bucket_has_gone(vgpumon, tmp_path):
    def series(text):
        return {line if line[0] == "#" else line.rpartition(" ")[0]
                for line in text.splitlines() if not line.startswith("# HELP")}

    sample = copy.deepcopy(LIVE_SAMPLE)
    sample["total"]["sched"]["cpus"][0]["steal_ns"] = 1  # an emulated guest has no steal time
    today = series(run(vgpumon, "--prometheus", "-", save(sample, tmp_path / "live.json")).stdout)
    assert series(LIVE_METRICS) | {'vgpumon_cpu_steal_seconds_total{cpu="0"}'} <= today


@pytest.mark.parametrize("flag", FLAGS)
def test_no_flag_has_gone(vgpumon, flag):
    assert re.search(rf"--{flag}\b", run(vgpumon, "--help").stdout)
    assert run(vgpumon, "--help", f"--{flag}", status=None).stderr in \
        ("", f"vgpumon: --{flag} needs a value (see vgpumon --help)\n")


def test_no_rule_or_setting_has_gone(vgpumon):
    items = [f"{name}=1" if "." in name else name for name in RULES]
    assert run(vgpumon, "--list-rules", "--rules", ",".join(items)).stdout


def test_a_recording_of_version_1_opens_whole(vgpumon):
    """Made by --record on Linux 6.1: `load flip`, the GPU hung, then the VM frozen for 1.5 s."""
    path = FIXTURES / "formats/recording-v1.dat"
    snapshot = json.loads(run(vgpumon, "--json", "-", path).stdout)
    listed = subprocess.check_output(["trace-cmd", "report", path], text=True).splitlines()[1:]
    assert snapshot["source"]["complete"] and snapshot["health"]["events"] == len(listed)
    assert snapshot["health"]["skipped_events"] == 0
    assert {"host-stall", "ring-full", "vm-pause"} <= {it["rule"] for it in snapshot["findings"]}
    owner = snapshot["total"]["queues"][0]["processes"][0]
    assert (owner["name"], owner["inferred"]) == ("load", True)
