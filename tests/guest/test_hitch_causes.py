"""Each cause of a hitch, injected into a live guest: on a bare 2D screen, and under weston."""
import pytest
from injected import (FAULTS, MS, assert_explained, assert_software_rendering_is_named,
                      assert_still_frozen, entry, hitches_between_faults, hitches_during,
                      read_log)
from results import Run, analyse
from scenes import boot, on
from slow_host import ANY_BLAME, unexcused


@pytest.fixture
def job(guest, setting):
    return boot(guest, setting)


@on("console", "desktop")
@pytest.mark.parametrize("what", FAULTS)
def test_a_fault_is_one_hitch_with_its_cause_and_culprit(job, what):
    assert_explained(Run(job, "causes").snapshot, entry(read_log(job / "causes.jsonl"), what))


@on("console", "desktop")
def test_an_idle_spell_is_no_hitch(job):
    idle = entry(read_log(job / "causes.jsonl"), "idle")
    found = hitches_during(Run(job, "causes").snapshot, idle)
    assert [hitch for hitch in found if 2 * hitch["duration_ns"] > idle["ms"] * MS] == []


@on("console", "desktop")
def test_any_other_hitch_is_a_real_stall_of_the_host(job):
    snapshot = Run(job, "causes").snapshot
    others = hitches_between_faults(snapshot, read_log(job / "causes.jsonl"))
    assert unexcused(job, snapshot, others, ANY_BLAME) == []


@on("desktop")
def test_a_client_is_seen_to_freeze_while_the_screen_moves(job):
    fault = entry(read_log(job / "causes.jsonl"), "cpu@thread")
    hitch = assert_explained(Run(job, "causes").snapshot, fault)
    assert hitch["stream"] == "process"
    assert hitch["process"] == {"pid": fault["victim"], "name": "game"}


@on("console", "desktop")
def test_the_path_goes_through_every_lock_and_pipe(job):
    fault = entry(read_log(job / "causes.jsonl"), "cpu@chain")
    path = assert_explained(Run(job, "causes").snapshot, fault)["path"]
    steps = iter(step["name"] for step in path)
    assert all(name in steps for name in ["decoder", "asset-server", "asset-loader", "game"]), path


@on("console")
def test_short_pauses_of_the_vm_are_hitches(job):
    pauses = read_log(job / "pauses.jsonl")
    assert len(pauses) == 3
    for pause in pauses:
        assert_explained(Run(job, "pauses").snapshot, pause)


@on("console", "desktop")
def test_a_hitch_fires_fail_on_and_the_flight_recorder(job, vgpumon):
    assert Run(job, "causes").status == 3
    first = read_log(job / "causes.jsonl")[0]
    saved = [analyse(vgpumon, path)[1] for path in job.glob("flight/**/*.dat")]
    holding = [snapshot for snapshot in saved if hitches_during(snapshot, first)]
    assert holding, f"none of {len(saved)} flight recordings has {first}"
    assert_explained(holding[0], first)


@on("console", "desktop")
@pytest.mark.parametrize("name", ["causes", "frozen", "frozen-before"])
def test_a_replay_has_the_live_runs_hitches(job, vgpumon, name):
    live = Run(job, name).snapshot["hitches"]
    assert live["count"]
    assert analyse(vgpumon, job / f"{name}.dat")[1]["hitches"] == live


@on("console", "desktop")
def test_a_freeze_is_reported_within_two_seconds_while_it_lasts(job):
    stop, = read_log(job / "frozen.jsonl")
    hitch = assert_still_frozen(Run(job, "frozen-early").snapshot, stop)
    assert abs(hitch["start_ns"] - stop["start_ns"]) < 400 * MS
    assert "warning: hitch" in Run(job, "frozen").text("err")


@on("console", "desktop")
def test_a_freeze_from_before_the_start_is_reported(job):
    stop, = read_log(job / "frozen-before.jsonl")
    assert_still_frozen(Run(job, "frozen-before").snapshot, stop)


@on("console")
def test_software_rendering_is_a_low_frame_rate(job):
    line, = read_log(job / "software.jsonl")
    assert_software_rendering_is_named(Run(job, "software").snapshot, line)
