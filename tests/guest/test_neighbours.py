"""vgpumon beside other tracers, and with outputs that fail."""
import json

import pytest
from results import Run, analyse, assert_tracefs_unchanged, report_lines

pytestmark = pytest.mark.kernels("6.1")


@pytest.fixture
def job(guest, kernel):
    return guest("neighbours", kernel, gpus=2)


def cursor_commands(flips):
    return flips + 2  # the moves, and the cursor being set and unset


def test_a_new_run_removes_a_dead_runs_leavings_and_no_others(job):
    living, killed = (f"vgpumon_{pid}" for pid in (job / "pids.txt").read_text().split())
    before, after = ((job / f"after-{when}.txt").read_text() for when in ("kill", "restart"))
    for name in living, killed:
        assert f"\n{name}\n" in before and f"p:{name}/cmd_body" in before
    assert f"\n{living}\n" in after and f"p:{living}/cmd_body" in after
    assert killed not in after
    assert "p:theirs/cmd_body" in after


def test_a_killed_runs_recording_is_read_but_not_taken_for_whole(job, vgpumon):
    status, snapshot = analyse(vgpumon, job / "killed.dat")
    assert (status, snapshot["source"]["complete"]) == (1, False)
    assert snapshot["total"]["queues"][1]["queued"] == cursor_commands(10)
    assert len(report_lines(job / "killed.dat")) == snapshot["health"]["events"]


def test_three_tracers_see_the_same(job):
    theirs = [line for line in (job / "theirs.txt").read_text().splitlines()
              if "virtio_gpu_cmd_queue" in line and "vq=1" in line]
    assert len(theirs) == Run(job, "second").queue("cursor")["queued"] == cursor_commands(20)
    assert Run(job, "living").queue("cursor")["queued"] == cursor_commands(10) + cursor_commands(20)
    for name in "living", "second":
        assert Run(job, name).snapshot["health"]["gaps"] == 0


def test_two_devices_are_kept_apart(job):
    cursors = [queue for queue in Run(job, "two").snapshot["total"]["queues"]
               if queue["queue"] == "cursor"]
    assert [(queue["processes"][0]["name"], queue["queued"]) for queue in cursors] == [
        ("first", cursor_commands(20)), ("second", cursor_commands(30))]


def test_a_pid_namespace_is_named_and_counts_stay_right(job):
    run = Run(job, "contained")
    assert run.status == 0 and "PID namespace" in run.text("err")
    assert run.queue("cursor")["queued"] == cursor_commands(10)


def test_a_time_namespace_is_refused(job):
    run = Run(job, "shifted")
    assert run.status == 1 and "time namespace" in run.text("err")


def test_a_frozen_monitor_is_no_paused_vm(job):
    assert Run(job, "cold").snapshot["health"]["self"]["lag_max_ns"] > 0.9e9
    assert not Run(job, "cold").problems()


def test_a_limit_on_tasks_is_named_and_nothing_is_left(job):
    run = Run(job, "cramped")
    assert run.status == 1 and "pids.max" in run.text("err")
    assert (job / "after-cramped.txt").read_text() == (job / "before-cramped.txt").read_text()


def test_a_flood_of_signals_leaves_only_whole_snapshots(job):
    assert Run(job, "flood").status == 0
    seen = [*(job / "seen").iterdir(), job / "flood-latest.json"]
    assert len(seen) == 21
    for path in seen:
        assert json.loads(path.read_text())["format"] == "vgpumon-snapshot"
    last = Run(job, "flood-latest").snapshot
    assert last["source"]["end_ns"] == Run(job, "flood").snapshot["source"]["end_ns"]


def test_links_are_replaced_and_only_metrics_are_public(job):
    assert Run(job, "lost-directory").status == 0
    assert (job / "victim").read_text() == "precious\n"
    modes = (job / "modes.txt").read_text().splitlines()
    assert len(modes) == 4
    for line in modes:
        assert "regular" in line and line.endswith("644" if "metrics" in line else "600")


def test_a_full_disk_costs_only_what_could_not_be_written(job, vgpumon):
    run = Run(job, "full")
    assert run.status == 1 and "No space left" in run.text("err")
    assert run.queue("cursor")["queued"] == cursor_commands(10)
    assert (job / "kept-snapshot.json").read_text() == (job / "good-snapshot.json").read_text()
    assert (job / "small.txt").read_text().split() == ["full.dat", "snapshot.json"]
    status, replay = analyse(vgpumon, job / "full.dat")
    assert status == 1 and replay["health"]["gaps"] > 0
    assert len(report_lines(job / "full.dat")) == replay["health"]["events"]
    assert replay["health"]["events"] < run.snapshot["health"]["events"]


def test_a_disk_that_never_answers_is_given_up(job):
    run = Run(job, "hung-disk")
    assert run.status == 1
    assert "gave up waiting to write /tmp/hung/metrics.prom" in run.text("err")
    assert run.queue("cursor")["queued"] == cursor_commands(10)
    assert "About this report" in run.text("out"), "the final report is missing"


def test_a_pipe_that_nobody_reads_stops_nothing(job):
    assert Run(job, "unread").status == 0
    for name in "unread", "unread-signalled":
        assert Run(job, name).queue("cursor")["queued"] == cursor_commands(10)
    assert Run(job, "unread").snapshot["health"]["self"]["dropped_outputs"] > 0


def test_a_frozen_terminal_stops_nothing(job):
    run = Run(job, "frozen-terminal")
    assert (run.status, run.text("err")) == (0, "")
    assert Run(job, "frozen").snapshot["total"]["duration_ns"] > 1e9


def test_tracefs_is_as_it_was_with_their_probe(job):
    assert "p:theirs/cmd_body" in (job / "after.txt").read_text()
    assert_tracefs_unchanged(job)
