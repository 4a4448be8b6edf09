"""Recorded desktops, against the programs' own logs. tests/guest checks the same scenes live."""
import pytest
from injected import SOFTWARE_FAULTS, assert_explained, entry, hitches_during
from typed import assert_deadlock_reported, assert_lag_explained, keys_read, lags_of
from viewing import ROOT, analysed, injected

FAULTS = "desktops/sway-faults-6.1"
typing = pytest.mark.parametrize("name", ["desktops/weston-typing-6.1", "desktops/xorg-typing-6.1"])


@pytest.mark.parametrize("what", SOFTWARE_FAULTS)
def test_a_software_clients_fault_is_named_while_another_window_moves(vgpumon, what):
    hitch = assert_explained(analysed(vgpumon, FAULTS), entry(injected(FAULTS), what))
    assert hitch["process"]["name"] == "game"


def test_a_software_clients_idle_spell_is_no_hitch(vgpumon):
    assert not hitches_during(analysed(vgpumon, FAULTS), entry(injected(FAULTS), "idle"))


@typing
def test_only_the_late_keys_are_late(vgpumon, name):
    snapshot, log = analysed(vgpumon, name), injected(name)
    assert snapshot["total"]["input"]["presses"] == len(keys_read(snapshot, log, *"ctdanbk"))
    for key in "ctd":
        assert_lag_explained(snapshot, *keys_read(snapshot, log, key))
    assert not any(lags_of(snapshot, line) for line in keys_read(snapshot, log, *"anb"))


@typing
def test_a_deadlocked_editor_is_a_freeze(vgpumon, name):
    snapshot = analysed(vgpumon, name)
    assert_deadlock_reported(snapshot, *keys_read(snapshot, injected(name), "k"))


def test_the_readme_shows_what_its_recording_gives(vgpumon):
    """tests/stacks/stage.c has the thread and the functions."""
    text = analysed(vgpumon, "hitches/level-6.12")["total"]["verdict"]["text"]
    assert "asset-loader, which was computing in inflate (libz), called from load_level" in text
    assert text in " ".join((ROOT / "README.md").read_text().split())
