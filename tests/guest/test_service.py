"""The installed service, under a real systemd, can do all that the command can."""
import json
import shutil

import pytest
from clone import Clone
from results import Run

pytestmark = pytest.mark.matrix


@pytest.fixture(scope="module")
def job(guest, tmp_path_factory, vgpumon_path):
    staged = tmp_path_factory.mktemp("service")
    Clone(tmp_path_factory.mktemp("clone")).make("install", f"DESTDIR={staged}")
    shutil.copytree(vgpumon_path.parent / "tests", staged / "tests",
                    ignore=shutil.ignore_patterns("unit"))
    shutil.copy(staged / "usr/local/bin/vgpumon", staged)
    return guest("service", "7", gpu="3d", system="full", input="virtio", build=staged, timeout=600)


@pytest.mark.parametrize("rule, words", [
    ("hitch", "read (libc), called from gather_entropy"),
    ("host-stall", ""),
    ("deadlock", "whose flush_cache waits"),
    ("input-lag", "reflow_paragraph"),
])
def test_the_journal_has_the_finding_and_a_snapshot_its_function(job, rule, words):
    """The journal waits only 2 s for a function, which an emulated desktop can exceed."""
    assert f": {rule}: " in (job / "journal.txt").read_text()
    snapshot = Run(job, "service").snapshot
    assert words in json.dumps([snapshot["hitches"], snapshot["findings"]])


def test_its_confinement_hides_nothing(job):
    snapshot = Run(job, "service").snapshot
    assert snapshot["devices"][0]["capsets"]
    assert '"vfs_read"' in json.dumps(snapshot["hitches"])
    assert ["vgpumon-timer", "FF"] in map(str.split, (job / "threads.txt").read_text().splitlines())
    assert (job / "result.txt").read_text() == "success\n"
