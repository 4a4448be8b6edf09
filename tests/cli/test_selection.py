"""--from, --to and --process, held against trace-cmd's reading and the known workloads."""
import json

import pytest

from pftrace import Trace
from test_perfetto import reported
from viewing import LOADER, analysed, control_queue, injected, recording, run


def part(vgpumon, name, *options):
    return json.loads(run(vgpumon, "--json", "-", *options, recording(name)).stdout)


def times(name, event, text=""):
    return sorted(time_ns for time_ns, _, fields in reported(name)[event] if text in fields)


def rules(snapshot):
    return {finding["rule"] for finding in snapshot["findings"] if finding["severity"] != "advice"}


@pytest.mark.parametrize("name", ["flip-6.12", "kmscube-6.1"])
@pytest.mark.parametrize("limit", [("--to", 2), ("--duration", 0.75)])
def test_only_the_part_is_counted(vgpumon, name, limit):
    snapshot = part(vgpumon, name, "--from", 1.25, *limit, "--window", "50ms")
    start_ns = snapshot["source"]["start_ns"]
    assert start_ns == analysed(vgpumon, name)["source"]["start_ns"]
    inside = range(start_ns + 1250 * 10**6, start_ns + 2000 * 10**6 + 1)

    def count(event, text=""):
        return sum(time_ns in inside for time_ns in times(name, event, text))

    total, queue = snapshot["total"], control_queue(snapshot)
    assert total["start_ns"] == snapshot["history"]["whole"]["start_ns"] == inside.start
    assert total["sched"]["switches"] == count("sched_switch") > 0
    assert queue["queued"] == count("virtio_gpu_cmd_queue", "vq=0") > 0
    assert sum(snapshot["history"]["whole"]["queues"][0]["queued"]) == queue["queued"]
    assert (queue["answered"], queue["unpaired"]) == (count("virtio_gpu_cmd_response", "vq=0"), 0)
    assert all(command["time_ns"] + command["latency_ns"] in inside for command in total["slowest"])
    assert all(cpu["observed_ns"] <= total["duration_ns"] for cpu in total["sched"]["cpus"])


def test_a_hang_counts_only_in_a_part_that_it_touches(vgpumon):
    replies = times("gpu-hang-6.12", "virtio_gpu_cmd_response")
    start_ns = analysed(vgpumon, "gpu-hang-6.12")["source"]["start_ns"]
    begin, end = ((time_ns - start_ns) / 1e9 for time_ns in
                  max(zip(replies, replies[1:]), key=lambda pair: pair[1] - pair[0]))
    assert not rules(part(vgpumon, "gpu-hang-6.12", "--to", begin))
    during = part(vgpumon, "gpu-hang-6.12", "--from", end - 0.5, "--to", end + 0.3)
    assert "host-stall" in rules(during)
    assert control_queue(during)["unfenced_ns"]["max"] >= (end - begin - 0.1) * 1e9
    run(vgpumon, "--from", end + 0.5, "--fail-on", "warning", recording("gpu-hang-6.12"))


def test_a_part_has_the_hitches_that_it_touches(vgpumon):
    start_ns = analysed(vgpumon, LOADER)["source"]["start_ns"]
    middles = [((fault["start_ns"] + fault["end_ns"]) / 2 - start_ns) / 1e9
               for fault in injected(LOADER)]
    snapshot = part(vgpumon, LOADER, "--from", middles[1], "--to", middles[3] - 1)
    assert [hitch["task"]["name"] for hitch in snapshot["hitches"]["worst"]] == ["asset-loader"] * 2
    assert [it["count"] for it in snapshot["findings"] if it["rule"] == "hitch"] == [2]
    assert [stream["hitches"] for stream in snapshot["total"]["streams"]
            if stream["process"] == "game"] == [2]
    run(vgpumon, "--rules=-all,hitch", "--fail-on", "warning", "--from", middles[1],
        recording(LOADER), status=3)
    run(vgpumon, "--rules=-all,hitch", "--fail-on", "warning", "--from", middles[1] + 1,
        "--to", middles[2] - 1, recording(LOADER))


def test_a_process_has_its_own_hitches(vgpumon):
    assert part(vgpumon, LOADER, "--process", "game")["hitches"]["count"] == len(injected(LOADER))
    assert part(vgpumon, LOADER, "--process", "vgpumon")["hitches"]["count"] == 0


def test_a_process_has_the_hitches_that_it_caused(vgpumon):
    caused = part(vgpumon, "hitches/causes-6.1", "--process", "hog")["hitches"]["worst"]
    assert [hitch["cause"] for hitch in caused] == ["cpu-wait"]


def test_a_part_may_begin_in_a_long_silence(vgpumon, tmp_path):
    (tmp_path / "trace").write_text("".join(
        f"a-{old} [000] d..2. {seconds}.000000: sched_switch: prev_comm=a prev_pid={old} "
        f"prev_prio=120 prev_state=S ==> next_comm=a next_pid={new} next_prio=120\n"
        for seconds, old, new in [(100, 7, 8), (900, 8, 7)]))
    snapshot = json.loads(run(vgpumon, "--json", "-", "--from", 300, tmp_path / "trace").stdout)
    assert [task["run_ns"] for task in snapshot["total"]["sched"]["tasks"]] == [500 * 10**9]


def test_the_streamed_outputs_cover_the_part(vgpumon, tmp_path):
    snapshot = part(vgpumon, "flip-6.12", "--from", 1.25, "--commands", tmp_path / "commands",
                    "--perfetto", tmp_path / "trace")
    commands = list(map(json.loads, (tmp_path / "commands").read_text().splitlines()))
    assert len(commands) == sum(queue["answered"] for queue in snapshot["total"]["queues"])
    trace = Trace((tmp_path / "trace").read_bytes())
    assert len(trace.ftrace["switch"]) == snapshot["total"]["sched"]["switches"]
    assert commands[0]["owner"]["pid"] in trace.tgids


def test_a_process_is_chosen_by_name_or_pid(vgpumon):
    whole = control_queue(analysed(vgpumon, "two-gpus-6.12"))["processes"]
    pid = next(process["pid"] for process in whole if process["name"] == "load")
    for choice, flips in ("load", [60, 40]), (pid, [60]):
        total = part(vgpumon, "two-gpus-6.12", "--process", choice)["total"]
        # It moves the cursor once for each flip, and also shows it and hides it.
        assert [queue["queued"] - 2 for queue in total["queues"]
                if queue["queue"] == "cursor" and queue["queued"]] == flips
        assert [process["name"] for process in total["sched"]["processes"]] == \
            ["load"] * len(flips)
        assert {command["owner"]["name"] for command in total["slowest"]} == {"load"}


def test_another_programs_errors_are_left_out_but_not_its_harm(vgpumon):
    assert "error-response" in rules(part(vgpumon, "errors-6.12", "--process", "load"))
    other = part(vgpumon, "errors-6.12", "--process", "trace-cmd")
    assert "error-response" not in rules(other)
    assert other["total"]["verdict"]["status"] != "healthy"
    assert "hog" in part(vgpumon, "cpu-hog-6.12", "--process", "load")["total"]["verdict"]["text"]


@pytest.mark.parametrize("options, complaint", [(["--from", "1h"], "before --from"),
                                                (["--process", "nobody"], "matches --process")])
def test_an_empty_selection_fails_and_writes_nothing(vgpumon, tmp_path, options, complaint):
    result = run(vgpumon, *options, "--json", tmp_path / "out", recording("flip-6.12"), status=1)
    assert complaint in result.stderr and not result.stdout and not list(tmp_path.iterdir())


def test_the_report_says_that_it_is_a_part(vgpumon):
    text = run(vgpumon, "--from", 1, "--process", "load", recording("flip-6.12")).stdout
    assert "starting at 1.000 s, only process load" in text
