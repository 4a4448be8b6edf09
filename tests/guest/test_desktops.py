"""Hitches, and the lack of them, on sway, Xorg, GNOME Shell and KWin."""
import pytest
from desktops import on, play
from frame_logs import frames_during
from injected import (MS, SOFTWARE_FAULTS, assert_blames, assert_explained, entry,
                      hitches_between_faults, hitches_during)
from results import analyse

with_faults = on("faults", "faults-at-60")


@pytest.fixture
def scene(guest, playing, vgpumon_path):
    return play(guest, playing, vgpumon_path)


@with_faults
@pytest.mark.parametrize("what", SOFTWARE_FAULTS)
def test_a_software_clients_fault_is_named_while_another_window_moves(scene, what):
    fault = entry(scene.log, what)
    assert frames_during(scene.frames["clock"], fault) >= 2
    # The second window may really be late meanwhile, for a reason of its own.
    during = hitches_during(scene.snapshot, fault)
    others = [hitch for hitch in during if (hitch["process"] or {}).get("pid") != fault["victim"]]
    assert scene.unconfirmed(others, ["clock"]) == []
    own = [hitch for hitch in during if hitch not in others]
    hitch = assert_explained({"hitches": {"worst": own}}, fault)
    assert hitch["process"] == {"pid": fault["victim"], "name": "game"}


@with_faults
def test_an_idle_spell_is_no_hitch(scene):
    idle = entry(scene.log, "idle")
    found = hitches_during(scene.snapshot, idle)
    assert [hitch for hitch in found if 2 * hitch["duration_ns"] > idle["ms"] * MS] == []


@with_faults
def test_any_other_hitch_is_real(scene):
    assert scene.false_alarms(hitches_between_faults(scene.snapshot, scene.log)) == []


@on("faults", "deadlock", "mixed")
def test_a_replay_has_the_live_runs_hitches(scene, vgpumon):
    assert analyse(vgpumon, scene.job / f"{scene.name}.dat")[1]["hitches"] == (
        scene.snapshot["hitches"])


@on("deadlock")
def test_a_deadlock_is_an_error_while_it_lasts(scene):
    fault, = scene.log
    hitch, = (hitch for hitch in scene.snapshot["hitches"]["worst"] if not hitch["ended"])
    assert (hitch["cause"], hitch["process"]["pid"]) == ("blocked", fault["victim"])
    assert abs(hitch["start_ns"] - fault["start_ns"]) < 400 * MS
    finding, = scene.findings("deadlock")
    assert (finding["severity"], finding["ongoing"]) == ("error", True)


@on("mixed")
def test_healthy_use_has_no_hitch_that_the_programs_do_not_confirm(scene):
    snapshot = scene.snapshot
    assert snapshot["total"]["duration_ns"] >= 300e9
    assert snapshot["hitches"]["count"] == len(snapshot["hitches"]["worst"])
    assert scene.unconfirmed(snapshot["hitches"]["worst"], rests=scene.log) == []


@on("mixed")
def test_the_video_did_play_and_pause(scene):
    times = scene.frames["mpv"]
    pauses = [line for line in scene.log if line["what"] == "mpv-rests"]
    assert len(times) > 1000 and len(pauses) >= 9
    for pause in pauses:
        seconds = (pause["end_ns"] - pause["start_ns"]) / 1e9
        assert frames_during(times, pause) < 12 * seconds


@on("firefox", "firefox-unpaced")
def test_each_block_of_a_page_is_a_hitch_of_firefox(scene):
    snapshot, epoch_ns = scene.snapshot, int(scene.text("epoch"))
    blocks = [line.split()[1:] for line in scene.text("page").splitlines() if line[:6] == "block "]
    faults = [{"what": "cpu", "ms": int(ms), "task": None, "start_ns": int(at) * MS - epoch_ns,
               "end_ns": (int(at) + int(ms)) * MS - epoch_ns} for at, ms in blocks]
    # A stream needs some frames before it has a pace.
    faults = [fault for fault in faults if snapshot["source"]["start_ns"] + 2e9 < fault["start_ns"]
              and fault["end_ns"] < snapshot["source"]["end_ns"] - 1e9]
    assert len(faults) >= 6
    for fault in faults:
        found = hitches_during(snapshot, fault)
        assert len(found) == 1, f"{fault} gave {found}"
        assert_blames(found[0], fault)
        assert found[0]["task"]["name"] == "file:// Content"
        assert "firefox" in found[0]["text"].lower()
