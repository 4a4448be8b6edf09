"""Input lag, with keys and clicks that come from outside the guest."""
import pytest
from desktops import on, play
from injected import MS, VERDICTS, entry, overlap_ns
from results import analyse
from slow_host import ANY_BLAME, unexcused
from typed import assert_deadlock_reported, assert_lag_explained, keys_read, lags, lags_of

typing = on("typing", "long-typing")


@pytest.fixture
def scene(guest, playing, vgpumon_path):
    return play(guest, playing, vgpumon_path)


@on("typing", "long-typing", "held-up", "harmless", "clicks")
def test_every_press_is_counted(scene):
    assert scene.snapshot["total"]["input"]["presses"] == int(scene.text("presses"))


@typing
@pytest.mark.parametrize("key", "ctd")
def test_a_late_key_has_its_cause_and_culprit(scene, key):
    for line in keys_read(scene.snapshot, scene.log, key):
        assert_lag_explained(scene.snapshot, line)
    assert scene.finding("input-lag")["severity"] == "warning"


@typing
def test_no_other_key_is_late(scene):
    snapshot = scene.snapshot
    assert {line["key"] for line in keys_read(snapshot, scene.log, *"anb")} == set("anb")
    expected = [hitch for line in keys_read(snapshot, scene.log, *"ctdk")
                for hitch in lags_of(snapshot, line)]
    assert scene.false_alarms([hitch for hitch in lags(snapshot) if hitch not in expected]) == []


@typing
def test_a_deadlocked_editor_is_a_freeze(scene):
    line, = keys_read(scene.snapshot, scene.log, "k")
    assert_deadlock_reported(scene.snapshot, line)


@typing
def test_a_replay_has_the_live_runs_lags(scene, vgpumon):
    replay = analyse(vgpumon, scene.job / f"{scene.name}.dat")[1]
    assert replay["total"]["input"] == scene.snapshot["total"]["input"]
    assert lags(replay) == lags(scene.snapshot)


@on("held-up")
@pytest.mark.parametrize("what", ["host", "hog"])
def test_lag_from_outside_the_program_has_its_cause(scene, what):
    fault = entry(scene.log, what)
    found = [hitch for hitch in lags(scene.snapshot) if overlap_ns(hitch, fault) > 300 * MS]
    assert {(hitch["cause"], hitch["blame"]) for hitch in found} == {VERDICTS[what]}, found
    assert what != "hog" or {hitch["task"]["name"] for hitch in found} == {"hog"}


@on("harmless")
def test_a_shell_that_keeps_up_has_no_lag(scene):
    assert [line["what"] for line in scene.log] == ["fast", "held", "modifiers", "make", "shortcut"]
    assert scene.snapshot["total"]["input"]["answered"] >= 20
    assert scene.false_alarms(lags(scene.snapshot)) == []


@on("clicks")
def test_a_gtk_handler_that_blocks_is_named(scene):
    snapshot = scene.snapshot
    lines = keys_read(snapshot, scene.log, "click")
    assert len(lines) == 6
    for line in lines:
        if line["ms"]:
            assert_lag_explained(snapshot, line)
    prompt = [hitch for line in lines if not line["ms"] for hitch in lags_of(snapshot, line)]
    assert unexcused(scene.job, snapshot, prompt, ANY_BLAME) == []
