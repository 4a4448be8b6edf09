"""What people script against: it is documented, and none of it goes away."""
import json
import re
import subprocess

import pytest

from viewing import FIXTURES, ROOT, analysed, recording, run

SAMPLE = FIXTURES / "formats/snapshot-v1.json"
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
    for name, seconds in ("gpu-hang-6.12", 3.5), ("kmscube-6.12", 2):
        snapshots.append(json.loads(run(vgpumon, "--json", "-", "--metatrace", "all", "--duration",
                                        seconds, recording(name)).stdout))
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
    assert not key_paths(json.loads(SAMPLE.read_text())) - {()} - todays_keys


def test_version_1_opens_whole(vgpumon):
    sample = json.loads(SAMPLE.read_text())
    assert sample["version"] == 1
    assert json.loads(run(vgpumon, "--json", "-", SAMPLE).stdout) == sample
    for form in [], ["--html", "-"], ["--prometheus", "-"]:
        assert "host-stall" in run(vgpumon, *form, SAMPLE).stdout
    run(vgpumon, "--compare", SAMPLE, SAMPLE)
    run(vgpumon, "--fail-on", "error", SAMPLE, status=3)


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
