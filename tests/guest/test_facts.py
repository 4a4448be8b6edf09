"""The events and facts of a live run, read back from its recording by trace-cmd. Expected values
come from the injector's log, the kernel's own trace, and what the kernel says of the device.
"""
import json
import re
from types import SimpleNamespace

import pytest

from recorded import END_BLOCKED, END_STOPPED, events, marks_ns
from results import Run
from slow_host import host_was_slow
from witness import Witness

pytestmark = pytest.mark.kernels("7")
both_monitors = pytest.mark.parametrize("monitor", ["full", "lean"])


@pytest.fixture
def job(guest, kernel):
    return guest("facts", kernel, gpu="3d", disk=400)


def faults(job, what):
    logged = map(json.loads, (job / "log.jsonl").read_text().splitlines())
    found = [SimpleNamespace(**fault) for fault in logged if fault["what"] == what]
    assert found
    return found


def test_interrupts_fence_waits_and_vblanks_match_the_kernels_own_trace(job, kernel):
    marks, witness = marks_ns(job), Witness(job / "witness.txt")

    def ours(name):
        return [event for event in events(job, "full", name)
                if marks["begin"] < event.ns < marks["stop"]]

    def theirs(name):
        return [event for event in witness.select(name)
                if marks["begin"] < event.seconds * 1e9 < marks["stop"]]

    for name in "dma_fence_wait_start", "dma_fence_wait_end":
        assert [event.seqno for event in ours(name)] == [event["seqno"] for event in theirs(name)]
        assert ours(name)
    assert len(ours("block_rq_complete")) == len(theirs("block_rq_complete")) > 0
    # An event at the very edge may be stamped on either side of the mark in the two traces.
    assert len(ours("drm_vblank_event")) == pytest.approx(len(theirs("drm_vblank_event")), abs=2)
    assert bool(ours("drm_vblank_event")) == (kernel == "7")
    names = [event.name for event in ours("irq_handler_entry")]
    all_names = [event.text.split("name=")[1] for event in theirs("irq_handler_entry")]
    assert names.count("virtio0-control") == pytest.approx(all_names.count("virtio0-control"),
                                                           abs=2)
    assert "virtio0-control" in names and any("-req." in name for name in names)
    assert "ttyS0" in all_names and "ttyS0" not in names


def test_no_sched_leaves_out_the_interrupts(job):
    assert not events(job, "lean", "irq_handler_entry") + events(job, "lean", "block_rq_complete")


@both_monitors
def test_the_mode_and_the_features_are_the_kernels(job, monitor):
    hertz = int(re.search(r'mode: ".*": (\d+)', (job / "state").read_text())[1])
    [display] = events(job, monitor, "vgpumon_display")
    assert (display.device, display.scanout, round(display.refresh_mhz / 1000)) == (0, 0, hertz)
    capsets = re.findall(r"cap set \d+: id (\d+)", (job / "dmesg.txt").read_text())
    has_getparam = "context_init" in (job / "dmesg.txt").read_text()
    [features] = events(job, monitor, "vgpumon_features")
    assert features.bits == int((job / "features").read_text().strip()[:64][::-1], 2)
    assert capsets and features.capsets == has_getparam * sum(1 << int(id) for id in capsets)


@both_monitors
def test_a_master_that_was_stopped_before_the_start_is_found(job, monitor):
    pid = int((job / "early.pid").read_text())
    [start] = events(job, monitor, "vgpumon_start")
    first = events(job, monitor, "vgpumon_held", tid=pid)[0]
    assert (first.tgid, first.comm, first.state, first.master) == (pid, "early", END_STOPPED, 1)
    beats = [beat for beat in events(job, monitor, "vgpumon_heartbeat") if beat.ns < first.ns]
    assert first.since_ns >= start.ns and len(beats) <= 1
    assert events(job, monitor, "vgpumon_master")[0].tgid == pid


@both_monitors
def test_a_stopped_client_is_reported_at_each_heartbeat_until_it_continues(job, monitor):
    [stop] = faults(job, "stop")
    held = events(job, monitor, "vgpumon_held", tid=stop.victim, state=END_STOPPED)
    assert len({event.since_ns for event in held}) == 1
    assert stop.start_ns <= held[0].since_ns < held[0].ns <= held[-1].ns <= stop.end_ns
    assert [event.ns for event in held] == [
        beat.ns for beat in events(job, monitor, "vgpumon_heartbeat")
        if held[0].ns <= beat.ns <= held[-1].ns]


def test_a_blocked_client_is_reported_with_where_it_waits(job, kernel):
    [io] = faults(job, "io")
    held = [event for event in events(job, "full", "vgpumon_held", tid=io.victim,
                                      state=END_BLOCKED)
            if io.start_ns <= event.since_ns < event.ns <= io.end_ns]
    assert held and re.search("bio|blk", held[-1].function)


def test_a_stopped_process_without_the_device_is_blocked_and_not_held(job):
    tid = int((job / "bystander.pid").read_text())
    assert events(job, "full", "vgpumon_blocked", tid=tid, state=END_STOPPED)
    assert not events(job, "full", "vgpumon_held", tid=tid)
    assert not events(job, "lean", "vgpumon_held", tid=tid)


@both_monitors
def test_throttling_adds_up_to_the_cgroups_own_count(job, monitor):
    throttled = events(job, monitor, "vgpumon_throttled")
    total_us = int(re.search(r"throttled_usec (\d+)", (job / "cpu.stat").read_text())[1])
    assert {event.tgid for event in throttled} == {faults(job, "throttle")[0].victim}
    assert sum(event.throttled_ns for event in throttled) == total_us * 1000


def test_a_pause_of_100_ms_is_seen(job):
    """The host begins the pause some time after it is asked to."""
    [pause], stop_ns = faults(job, "pause"), marks_ns(job)["stop"]
    [found] = (finding for finding in Run(job, "full").snapshot["findings"]
               if finding["rule"] == "vm-pause")
    assert found["time_ns"] < stop_ns and found["last_ns"] > pause.start_ns


@both_monitors
def test_being_kept_off_a_cpu_or_stopped_is_no_pause(job, monitor):
    [hog], marks = faults(job, "hog"), marks_ns(job)
    for event in events(job, monitor, "vgpumon_late"):
        length_ns = event.until_ns - event.ns
        for start_ns, end_ns in (hog.start_ns, hog.end_ns), (marks["stop"], marks["continue"]):
            if event.ns < end_ns and start_ns < event.until_ns:
                assert host_was_slow(job, event.ns, event.until_ns, length_ns)
