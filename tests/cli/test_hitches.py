"""Recorded hitches, against the injector's log. tests/guest checks the same scenes live."""
import json
import subprocess

import pytest
from injected import FAULTS, assert_explained, entry, hitches_during
from viewing import analysed, injected, need, recording, run

CAUSES = "hitches/causes-6.1"


@pytest.mark.parametrize("what", FAULTS)
def test_a_fault_is_one_hitch_with_its_cause_and_culprit(vgpumon, what):
    assert_explained(analysed(vgpumon, CAUSES), entry(injected(CAUSES), what))


def test_text_with_no_flags_gives_the_right_culprit_or_none(vgpumon, tmp_path):
    with open(tmp_path / "text", "w") as text:
        subprocess.run([need("trace-cmd"), "report", recording(CAUSES)], stdout=text, check=True)
    snapshot = json.loads(run(vgpumon, "--json", "-", tmp_path / "text").stdout)
    explained = [what for what in FAULTS
                 if any(hitch["cause"] != "unknown"
                        for hitch in hitches_during(snapshot, entry(injected(CAUSES), what)))]
    assert "cpu@thread" in explained
    for what in explained:
        assert_explained(snapshot, entry(injected(CAUSES), what))


def test_an_idle_spell_is_no_hitch(vgpumon):
    assert not hitches_during(analysed(vgpumon, CAUSES), entry(injected(CAUSES), "idle"))


def test_healthy_scenes_are_healthy(vgpumon):
    snapshot = analysed(vgpumon, "hitches/calm-6.1")
    assert (snapshot["total"]["verdict"]["status"], snapshot["hitches"]["count"]) == ("healthy", 0)
