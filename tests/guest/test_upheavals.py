"""vgpumon while the guest changes under it."""
import re

import pytest
from results import Run, analyse, assert_counts_match, report_lines
from witness import Witness

pytestmark = pytest.mark.kernels("7")


@pytest.fixture
def job(guest, kernel):
    return guest("upheavals", kernel, cpus=4, online=2, no_driver=True, no_tracefs=True)


def assert_sees_all_again(job, name):
    run, before = Run(job, name), Run(job, f"{name}-before")
    witness = Witness(job / f"{name}.txt")
    assert witness.queued(vq=0) > 45
    assert_counts_match(run, witness, since=before)
    assert run.queue()["in_flight"] == 0

    def unsized(run):
        return sum(row["unsized"] for row in run.snapshot["total"]["transfers"]["summary"])
    assert unsized(run) == unsized(before), "the probe is not back"


def test_without_tracefs_or_a_gpu_it_monitors_the_scheduler(job):
    run = Run(job, "unmounted")
    assert run.status == 0 and "scheduler alone" in run.text("err")
    assert run.snapshot["total"]["sched"]["switches"] > 0
    assert run.snapshot["total"]["verdict"]["status"] != "healthy"
    assert (job / "mounts-before.txt").read_text() == "0\n"
    assert (job / "mounts-after.txt").read_text() == "0\n"


@pytest.mark.parametrize("name", ["loaded", "new-cpu", "returned-cpu", "rebound", "reloaded",
                                  "probe-deleted"])
def test_counts_are_exact_after_a_change(job, name):
    assert_sees_all_again(job, name)


def test_a_cpu_that_comes_late_gets_its_figures(job):
    def cpus(name):
        return [cpu["cpu"] for cpu in Run(job, name).snapshot["total"]["sched"]["cpus"]]
    assert (cpus("loaded"), cpus("new-cpu")) == ([0, 1], [0, 1, 2])


def test_unbinding_ends_a_hang_and_writes_its_commands_off(job):
    run = Run(job, "changes")
    stall = run.finding("host-stall")
    assert (stall["count"], stall["active"]) == (1, False)
    assert run.snapshot["health"]["counters"]["commands_written_off"] >= 6
    assert not run.findings("object-lifetime")


def test_a_recording_survives_renumbered_events(job, vgpumon):
    run = Run(job, "changes")
    status, replay = analyse(vgpumon, job / "changes.dat")
    assert status == 0
    for key in "queued", "answered":
        assert replay["total"]["queues"][0][key] == run.queue()[key]
    queued = [line for line in report_lines(job / "changes.dat") if "cmd_queue:" in line]
    assert len(queued) == run.queue()["queued"] + run.queue("cursor")["queued"]


def test_each_reset_is_noticed_repaired_and_no_hang(job, kernel):
    gaps = 0
    pages = ["other-pages"] if kernel in ("6.12", "7") else []
    for name in ["switched-off", "other-clock", "emptied", *pages, "trace-cmd"]:
        run = Run(job, name)
        assert_sees_all_again(job, name)
        assert run.snapshot["health"]["gaps"] > gaps, name
        gaps = run.snapshot["health"]["gaps"]
        assert run.snapshot["total"]["verdict"]["status"] != "healthy"
    run = Run(job, "resets")
    assert run.problems() == {"events-lost"}
    assert "unknown number" in run.finding("events-lost")["message"]


def test_an_overrun_is_counted_as_the_kernel_counts_it(job):
    run, stats = Run(job, "overrun"), (job / "overrun-stats.txt").read_text()
    lost = sum(map(int, re.findall(r"(?:overrun|dropped events): (\d+)", stats)))
    assert run.snapshot["health"]["lost_events"] == lost > 1000
    assert run.problems() <= {"events-lost", "guest-delay"}
    assert str(lost) in run.finding("events-lost")["message"]
    assert_sees_all_again(job, "after-overrun")


def test_the_evidence_survives_real_time_tasks_on_every_cpu(job):
    run = Run(job, "starved")
    assert_counts_match(run, Witness(job / "starved.txt"))
    assert run.snapshot["health"]["lost_events"] == 0
    assert run.finding("hitch")["task"]["name"] == "hog"
    assert not run.problems() & {"host-stall", "vm-pause"}


def test_a_fork_storm_stays_within_its_bound(job, kernel):
    snapshot = Run(job, "forks").snapshot
    exited = [task for task in snapshot["total"]["sched"]["tasks"] if task["exited"]]
    assert len(exited) == 1024
    assert 1201 <= len(exited) + snapshot["health"]["counters"]["tasks_evicted"] < 1230
    assert snapshot["health"]["lost_events"] == 0
    # kernel.io_uring_disabled came with Linux 6.6, and 5.10 has too little of io_uring.
    assert snapshot["health"]["self"]["reader"] == ("io_uring" if kernel == "6.1" else "read")


def test_nothing_is_left(job):
    after = (job / "after.txt").read_text()
    assert "== instances" in after and "vgpumon" not in after


def test_lockdown_is_named_and_nothing_is_overwritten(guest, kernel):
    job = guest("lockdown", kernel, append="lockdown=confidentiality")
    message, = Run(job, "lockdown").text("err").splitlines()
    assert "lockdown=integrity" in message and Run(job, "lockdown").status == 1
    assert (job / "out.json").read_text() == "precious\n"
