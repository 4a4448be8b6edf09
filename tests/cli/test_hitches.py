"""Recorded hitches, against the injector's log. tests/guest checks the same scenes live."""
import pytest
from injected import FAULTS, assert_explained, entry, hitches_during
from viewing import analysed, injected

CAUSES = "hitches/causes-6.1"


@pytest.mark.parametrize("what", FAULTS)
def test_a_fault_is_one_hitch_with_its_cause_and_culprit(vgpumon, what):
    assert_explained(analysed(vgpumon, CAUSES), entry(injected(CAUSES), what))


def test_an_idle_spell_is_no_hitch(vgpumon):
    assert not hitches_during(analysed(vgpumon, CAUSES), entry(injected(CAUSES), "idle"))


def test_healthy_scenes_are_healthy(vgpumon):
    snapshot = analysed(vgpumon, "hitches/calm-6.1")
    assert (snapshot["total"]["verdict"]["status"], snapshot["hitches"]["count"]) == ("healthy", 0)
