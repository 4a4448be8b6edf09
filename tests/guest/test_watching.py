"""vgpumon --live on a 2D device: right counts, right culprits, and a tidy exit."""
import json

import pytest
from results import (WITH_SEQNO, Run, analyse, assert_counts_match, assert_tracefs_unchanged,
                     report_lines)
from witness import MOVE_CURSOR, Witness


@pytest.fixture
def job(guest, kernel):
    return guest("watching", kernel)


@pytest.mark.parametrize("name", ["flips", "flips-signalled", "plain"])
def test_counts_are_the_kernels_own(job, kernel, name):
    run, witness = Run(job, name), Witness(job / "flips.txt")
    assert witness.queued(type=MOVE_CURSOR) == 100
    assert_counts_match(run, witness)
    assert run.snapshot["source"]["kernel"].startswith(kernel + ".")
    assert run.snapshot["health"]["lost_events"] == 0
    pairings = [run.queue(name)["pairing"] for name in ("control", "cursor")]
    assert pairings == (["exact", "exact"] if kernel in WITH_SEQNO else ["inferred", "none"])


def test_switches_are_the_kernels_own(job):
    """The load lived and died within both traces."""
    task, = [task for task in Run(job, "flips").snapshot["total"]["sched"]["tasks"]
             if task["name"] == "load"]
    switches = Witness(job / "flips.txt").select("sched_switch", prev_pid=task["tid"])
    assert task["switches"] == len(switches) > 100
    assert task["exited"] and task["pid"] == task["tid"]


def test_healthy_flips_are_credited_to_the_program(job):
    for name, inferred in ("flips", False), ("older", True), ("plain", True):
        run = Run(job, name)
        assert not run.problems()
        owners = run.queue()["processes"]
        assert (owners[0]["name"], owners[0]["inferred"]) == ("load", inferred)
        assert not any("kworker" in (owner["name"] or "") for owner in owners)


def test_sizes_need_the_probe(job):
    sized, = Run(job, "flips").snapshot["total"]["transfers"]["summary"]
    cursor_image, frame = 64 * 64 * 4, 1280 * 800 * 4
    assert sized["bytes"] == cursor_image + (sized["count"] - 1) * frame
    plain = Run(job, "plain").snapshot
    assert plain["total"]["transfers"]["summary"][0]["bytes"] is None
    assert any("--no-probe" in note for note in plain["source"]["notes"])


def test_plain_reads_take_over_from_io_uring(job, kernel):
    assert Run(job, "flips").snapshot["health"]["self"]["reader"] == (
        "read" if kernel == "5.10" else "io_uring")
    assert Run(job, "plain").snapshot["health"]["self"]["reader"] == "read"
    assert "io_uring is not available" in Run(job, "plain").text("err")


def test_its_own_cost_agrees_with_the_scheduler_and_the_settings(job):
    snapshot = Run(job, "flips").snapshot
    own = snapshot["health"]["self"]
    traced_ns = max(process["run_ns"] for process in snapshot["total"]["sched"]["processes"]
                    if process["name"] == "vgpumon")
    assert set(own) >= set("""reader cpu_ns cpu_share rss_bytes peak_rss_bytes wakeups wakeup_rate
        read_calls lag_ns lag_max_ns repairs dropped_outputs buffer_bytes buffers""".split())
    assert 0 < own["cpu_ns"] < 3 * traced_ns
    assert own["buffer_bytes"] == 2 * 8 * 2**20
    assert sum(buffer["pages"] for buffer in own["buffers"]) < snapshot["health"]["pages"]
    assert all(0 < buffer["high_water_share"] < 0.5 for buffer in own["buffers"])


def test_reports_and_streams(job):
    run = Run(job, "flips")
    assert run.text("out").count("live, Linux") > 2
    assert "snapshot written to latest.json" in run.text("err")
    lines = [json.loads(line) for line in run.text("jsonl").splitlines()]
    assert len(lines) == Witness(job / "flips.txt").queued()
    assert "vgpumon_" in run.text("prom")
    assert b"RESOURCE_FLUSH" in (job / "flips.pftrace").read_bytes()


@pytest.mark.parametrize("name", ["flips", "hang"])
def test_a_replay_agrees_with_the_live_run(job, vgpumon, name):
    live = Run(job, name).snapshot
    status, replay = analyse(vgpumon, job / f"{name}.dat")
    assert status == 0
    assert len(report_lines(job / f"{name}.dat")) == live["health"]["events"]
    assert replay["health"]["events"] == live["health"]["events"]
    if live["health"]["late_events"]:
        # A replay puts these in their true order, which moves some times a little.
        def outline(snapshot):
            return ([(queue["queued"], queue["answered"]) for queue in snapshot["total"]["queues"]],
                    [finding["rule"] for finding in snapshot["findings"]])
        assert outline(replay) == outline(live)
    else:
        assert replay["total"] == live["total"]
        assert replay["findings"] == live["findings"]


def test_no_sched_leaves_the_scheduler_unknown(job):
    run = Run(job, "unscheduled")
    snapshot = json.loads(run.text("out"))
    assert run.status == 0
    assert snapshot["total"]["sched"]["switches"] is None
    assert snapshot["total"]["queues"][0]["processes"][0]["name"] == "load"
    assert "guest-delay" in snapshot["total"]["verdict"]["unchecked"]


def test_a_cpu_hog_is_named(job):
    run = Run(job, "hog")
    # Its first turn may make a hitch, and its later ones then count under that.
    assert run.problems() in ({"guest-delay"}, {"hitch"})
    finding = run.finding(*run.problems())
    assert (finding["task"]["name"], finding["blame"]) == ("hog", "guest")


def test_a_hang_is_reported_while_it_lasts_and_when_it_ends(job):
    run = Run(job, "hang")
    stall = run.finding("host-stall")
    assert (stall["count"], stall["active"], stall["blame"]) == (1, False, "host")
    assert stall["task"]["name"] == "load"
    assert run.finding("ring-full")["task"]["name"] == "load"
    first = next(line for line in run.text("err").splitlines() if "error: host-stall" in line)
    assert " for 1." in first
    assert run.snapshot["total"]["verdict"]["blame"] == "host"


def test_a_hang_from_before_the_start_is_found(job):
    run = Run(job, "hung")
    assert run.status == 3
    assert run.finding("host-stall")["active"]
    assert run.finding("ring-full")["active"]


def test_the_flight_recorder_keeps_the_seconds_before_a_hang(job, vgpumon):
    stall = Run(job, "hang").finding("host-stall")
    found = []
    for recording in sorted((job / "flight").glob("*.dat")):
        assert recording.with_suffix(".json").exists()
        status, snapshot = analyse(vgpumon, recording)
        assert status == 0
        assert len(report_lines(recording)) == snapshot["health"]["events"]
        found += [(finding["time_ns"], snapshot["source"]["start_ns"])
                  for finding in snapshot["findings"] if finding["rule"] == "host-stall"]
    began_ns, start_ns = found[0]
    assert began_ns == stall["time_ns"] and began_ns - start_ns > 2e9


def test_a_frozen_vm_is_a_pause_and_not_a_second_hang(job):
    assert Run(job, "hang").finding("vm-pause")["evidence"]["pause_ns"] > 1.4e9


def test_a_leak_is_named_and_churn_is_not(job):
    leak, = Run(job, "objects").findings("resource-leak")
    assert leak["task"]["name"] == "leaker"
    holder = Run(job, "leaking").snapshot["objects"]["processes"][0]
    assert holder["name"] == "leaker" and holder["resources"] >= 100
    assert holder["bytes"] == holder["resources"] * 64 * 64 * 4
    assert Run(job, "objects").snapshot["objects"]["resources"] == 0


def test_a_refused_buffer_is_one_finding(job):
    run = Run(job, "objects")
    error, = run.findings("error-response")
    assert (error["command"], error["task"]["name"]) == ("RESOURCE_CREATE_2D", "load")
    assert (error["count"], error["folded"]) == (1, 2)
    assert "OUT_OF_MEMORY" in error["message"]
    assert not run.findings("object-lifetime")


def test_a_command_ends_the_run_and_keeps_off_the_json(job):
    run = Run(job, "command")
    cursor = json.loads(run.text("out"))["total"]["queues"][1]
    assert cursor["queued"] == 10 + 2  # the moves, and the cursor being set and unset
    assert "from the command" in run.text("err")


@pytest.mark.parametrize("name", ["flips", "plain", "hog", "older", "command", "piped"])
def test_every_way_of_stopping_is_a_success(job, name):
    assert Run(job, name).status == 0


@pytest.mark.parametrize("name, words", [("user", "sudo"), ("unwritable", "create its directory"),
                                         ("no-command", "cannot run no-such-program")])
def test_a_refusal_is_one_message(job, name, words):
    run = Run(job, name)
    message, = run.text("err").splitlines()
    assert words in message
    assert (run.status, run.text("out")) == (1, "")


def test_tracefs_is_as_it_was(job):
    assert_tracefs_unchanged(job)
