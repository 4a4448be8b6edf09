"""Each fixture against trace-cmd's report of it, and against the workload that it recorded."""
import pytest

import reference
from viewing import FIXTURES, ODD_NAMES, analysed, control_queue, need, recording

NAMES = sorted(path.stem for path in FIXTURES.glob("*.dat"))
# Every error and warning, with the side and the task that it must name.
FAULTS = {
    "backlog-6.12": {("queue-backlog", "guest", "load"), ("ring-full", "host", "load")},
    "cpu-hog-6.12": {("guest-delay", "guest", "hog")},
    "errors-6.12": {("error-response", "host", "load")},
    "gpu-hang-6.12": {("host-stall", "host", "load"), ("ring-full", "host", "load")},
    "lost-events-6.12": {("events-lost", None, None)},
    "vm-pause-6.12": {("vm-pause", "host", None)},
}
MIB = 1 << 20


@pytest.fixture(params=NAMES)
def both(request, vgpumon):
    need("trace-cmd")
    return analysed(vgpumon, request.param), reference.expected(recording(request.param))


def test_commands_and_latencies(both):
    snapshot, expected = both
    assert len(snapshot["total"]["queues"]) == len(expected["queues"]) > 0
    for ours, theirs in zip(snapshot["total"]["queues"], expected["queues"]):
        for key in ("device", "queue", "queued", "answered", "errors"):
            assert ours[key] == theirs[key], key
        rows = {(row["type"], row["fenced"]): row["latency_ns"] for row in ours["commands"]}
        assert len(rows) == len(theirs["commands"])
        for row in theirs["commands"]:
            for key, value in row["latency_ns"].items():
                wanted = pytest.approx(value, rel=0.02) if key.startswith("p") else value
                assert rows[row["type"], row["fenced"]][key] == wanted, (row["type"], key)


def test_scheduler_and_losses(both):
    snapshot, expected = both
    sched = snapshot["total"]["sched"]
    assert snapshot["health"]["lost_events"] == expected["lost_events"]
    assert sched["switches"] == expected["switches"]
    for task in expected["busiest_tasks"]:
        run_ns = sum(row["run_ns"] for row in sched["tasks"] if row["tid"] == task["tid"])
        assert run_ns == pytest.approx(task["run_ns"], rel=0.05)


def test_transfers(both):
    snapshot, expected = both
    assert expected["transfers"] == sorted(
        ({"type": row["type"], "count": row["count"] - row["unsized"], "bytes": row["bytes"]}
         for row in snapshot["total"]["transfers"]["summary"] if row["bytes"] is not None),
        key=lambda row: row["type"])


@pytest.mark.parametrize("name", NAMES)
def test_the_fault_is_found_and_nothing_else(vgpumon, name):
    snapshot = analysed(vgpumon, name)
    found = {(finding["rule"], finding["blame"], (finding["task"] or {}).get("name"))
             for finding in snapshot["findings"] if finding["severity"] != "advice"}
    assert found == FAULTS.get(name, set())
    assert (snapshot["total"]["verdict"]["status"] == "healthy") == (name not in FAULTS)


@pytest.mark.parametrize("name", NAMES)
def test_the_parts_add_up_and_no_worker_owns_anything(vgpumon, name):
    for queue in analysed(vgpumon, name)["total"]["queues"]:
        latency_ns = queue["fenced_ns"]["sum"] + queue["unfenced_ns"]["sum"]
        parts = [queue["blame"][key] or 0 for key in ("host_ns", "worker_ns", "handling_ns")]
        assert sum(parts) == latency_ns
        assert sum(process["queued"] for process in queue["processes"]) == queue["queued"]
        assert not any("kworker" in (process["name"] or "") for process in queue["processes"])


@pytest.mark.parametrize("name, frames, process", [
    ("flip-6.12", [102], "load"), ("flip-6.1", [102], "load"), ("two-gpus-6.12", [62, 42], "load"),
    (ODD_NAMES, [12], '<b>"flip"\\x1b[1m'),
])
def test_frames(vgpumon, name, frames, process):
    scanouts = analysed(vgpumon, name)["total"]["scanouts"]
    assert [(row["frames"], row["process"]) for row in scanouts] == [(n, process) for n in frames]


def test_transfers_of_known_size_leave_no_object_alive(vgpumon):
    snapshot = analysed(vgpumon, "transfers-6.12")
    sizes = {row["type"]: row["bytes"] for row in snapshot["total"]["transfers"]["summary"]}
    assert (sizes["TRANSFER_TO_HOST_3D"], sizes["TRANSFER_FROM_HOST_3D"]) == (40 * MIB, 100 * MIB)
    assert snapshot["total"]["creations"]["resources"] >= 100
    assert (snapshot["objects"]["resources"], snapshot["objects"]["contexts"]) == (0, [])


def test_four_refusals_fold_their_eight_knock_on_errors(vgpumon):
    finding, = analysed(vgpumon, "errors-6.12")["findings"]
    assert (finding["command"], finding["count"], finding["folded"]) == ("RESOURCE_CREATE_2D", 4, 8)
    assert "OUT_OF_MEMORY" in finding["message"]


def test_a_hang_is_the_hosts_time_and_a_pause_has_its_length(vgpumon):
    assert control_queue(analysed(vgpumon, "gpu-hang-6.12"))["blame"]["host_share"] > 0.95
    pause = analysed(vgpumon, "vm-pause-6.12")["findings"][0]
    assert pause["evidence"]["pause_ns"] == pytest.approx(1.5e9, rel=0.05)


def test_qemus_fence_timer_is_only_advice(vgpumon):
    findings = analysed(vgpumon, "kmscube-6.12")["findings"]
    assert [(row["rule"], row["severity"]) for row in findings] == [("fence-polling", "advice")]
