"""The Perfetto export, decoded by pftrace.py and held against trace-cmd's reading."""
import functools
import itertools
import json
import re
import subprocess
from collections import Counter, defaultdict

import pytest
import reference
from pftrace import Trace
from viewing import FIXTURES, LOADER, ODD_NAMES, injected, need, recording, run

RECORDINGS = sorted(path.stem for path in FIXTURES.glob("*.dat"))
# TASK_REPORT's bits from Linux 4.14 on, as Perfetto reads them.
STATE_LETTERS = {0: "R", 1: "S", 2: "D", 4: "T", 0x10: "X", 0x80: "I", 0x100: "R+"}


def export(vgpumon, *arguments, text=None):
    return Trace(subprocess.run([vgpumon, "--perfetto", "-", *arguments], input=text, check=True,
                                stdout=subprocess.PIPE, timeout=120).stdout)


@functools.cache
def exported(vgpumon, name):
    return export(vgpumon, recording(name))


@functools.cache
def reported(name):
    """trace-cmd's events by name, each as (time, CPU, text)."""
    report = subprocess.check_output([need("trace-cmd"), "report", "-R", "-t", recording(name)])
    events = defaultdict(list)
    for line in report.decode(errors="replace").split("\n"):
        if match := reference.EVENT.fullmatch(line):
            events[match[5]].append((int(match[3] + match[4]), int(match[2]), match[6]))
    return events


def rows(trace, queue):
    return trace.slices[f"GPU {queue['device']} {queue['queue']} commands"], \
        trace.slices[f"GPU {queue['device']} {queue['queue']} unanswered"]


def switch_line(microseconds, state, cpu=0, prio=120):
    return (f"a-7 (5) [{cpu:03}] d..2. 1.{microseconds:06}: sched_switch: prev_comm=a prev_pid=7 "
            f"prev_prio={prio} prev_state={state} ==> next_comm=b next_pid=8 next_prio=120\n")


@pytest.mark.parametrize("name", RECORDINGS)
def test_commands_are_slices_of_the_right_length(vgpumon, name):
    trace = exported(vgpumon, name)
    for queue in reference.expected(recording(name))["queues"]:
        answered, unanswered = rows(trace, queue)
        lengths = defaultdict(list)
        for command in answered:
            lengths[command.name, "fence" in command.arguments].append(command.length_ns)
        assert [{"type": name, "fenced": fenced, "latency_ns": reference.distribution(values)}
                for (name, fenced), values in sorted(lengths.items())] == queue["commands"]
        assert len(answered) + len(unanswered) == queue["queued"]
        assert sum(command.arguments["reply"].startswith("ERR_")
                   for command in answered) == queue["errors"]


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_switch_is_there(vgpumon, name):
    keys = ("prev_pid", "prev_prio", "next_pid", "next_prio")
    expected = [(time_ns, cpu, *map(reference.numbers(text).get, keys))
                for time_ns, cpu, text in reported(name)["sched_switch"]]
    assert expected
    assert sorted(tuple(map(switch.get, ("time_ns", "cpu", *keys)))
                  for switch in exported(vgpumon, name).ftrace["switch"]) == sorted(expected)


@pytest.mark.parametrize("kind, names", [("waking", ["sched_waking", "sched_wakeup_new"]),
                                         ("newtask", ["task_newtask"]),
                                         ("rename", ["task_rename"])])
def test_task_events_are_there(vgpumon, kind, names):
    expected = [(time_ns, cpu, int(re.search(r"\bpid=(\d+)", text)[1]))
                for name in names for time_ns, cpu, text in reported("flip-6.12")[name]]
    assert expected
    assert sorted((event["time_ns"], event["cpu"], event["pid"])
                  for event in exported(vgpumon, "flip-6.12").ftrace[kind]) == sorted(expected)


def test_a_waking_says_if_it_came_from_an_interrupt(vgpumon):
    """The third flag in the kernel's text of the same run is h or H for hard, and s for soft."""
    letters = re.findall(r"\] ..(.)\S* +[\d.]+: sched_wak(?:ing|eup_new):",
                         (FIXTURES / "flip-6.12.txt").read_text())
    expected = Counter({"h": 0x08, "H": 0x08, "s": 0x10, ".": 0}[letter] for letter in letters)
    assert len(expected) == 3
    assert Counter(waking["flags"]
                   for waking in exported(vgpumon, "flip-6.12").ftrace["waking"]) == expected


def test_sched_wakeup_does_not_double_a_waking(vgpumon):
    text = "".join(f"a-7 [000] d..2. 1.00000{i}: {name}: comm=b pid=8 prio=120 target_cpu=000\n"
                   for i, name in enumerate(["sched_waking", "sched_wakeup"]))
    wakings = export(vgpumon, "-", text=text.encode()).ftrace["waking"]
    assert [waking["time_ns"] for waking in wakings] == [10**9]


def test_states_are_the_kernels_own(vgpumon):
    trace = exported(vgpumon, "flip-6.12")
    letters = re.findall(r"prev_state=(\S+)", (FIXTURES / "flip-6.12.txt").read_text())
    assert trace.release.startswith("6.12.")
    assert Counter(STATE_LETTERS[switch["prev_state"]] for switch in trace.ftrace["switch"]) == \
        Counter(letter.replace("Z", "X") for letter in letters)


def test_an_unknown_kernel_is_declared_as_one_with_todays_states(vgpumon):
    states = ["R", "R+", "S", "D|K", "t", "D|N", "x"]
    trace = export(vgpumon, "-", text="".join(map(switch_line, range(9), states)).encode())
    assert (trace.release, trace.version) == ("4.14.0-vgpumon", "")
    assert [STATE_LETTERS[switch["prev_state"]] for switch in trace.ftrace["switch"]] == \
        ["R", "R+", "S", "D", "T", "I", "X"]


def test_thread_groups_and_negative_priorities_survive(vgpumon):
    trace = export(vgpumon, "-", text=switch_line(1, "S", prio=-1).encode())
    assert trace.tgids == {7: 5}
    assert [switch["prev_prio"] for switch in trace.ftrace["switch"]] == [-1]


def test_cpus_that_perfetto_would_refuse_are_left_out(vgpumon):
    text = switch_line(1, "S", cpu=1023) + switch_line(2, "S", cpu=1024)
    switches = export(vgpumon, "-", text=text.encode()).ftrace["switch"]
    assert [switch["cpu"] for switch in switches] == [1023]


@pytest.mark.parametrize("name", ["backlog-6.12", "kmscube-6.1", "gpu-hang-6.12"])
def test_there_are_no_more_lanes_than_commands_open_at_once(vgpumon, name):
    commands = exported(vgpumon, name).slices["GPU 0 control commands"]
    edges = sorted([(command.begin_ns, 1) for command in commands] +
                   [(command.begin_ns + command.length_ns, -1) for command in commands])
    deepest = max(itertools.accumulate(step for _, step in edges))
    assert len({command.lane for command in commands}) == deepest > 1


def test_arguments_say_whose_command_it_was_and_where_the_time_went(vgpumon):
    commands = exported(vgpumon, "transfers-6.12").slices["GPU 0 control commands"]
    queued = {time_ns: reference.numbers(text)
              for time_ns, _, text in reported("transfers-6.12")["virtio_gpu_cmd_queue"]}
    for command in commands:
        fields, arguments = queued[command.begin_ns], command.arguments
        assert [arguments.get(key, 0) for key in ("seqno", "context", "fence")] == \
            [fields[key] for key in ("seqno", "ctx_id", "fence_id")]
        assert sum(map(arguments.get, ("host_ns", "worker_ns", "handling_ns"))) == command.length_ns
    assert [(command.arguments["process"], command.arguments["bytes"]) for command in commands
            if command.name == "TRANSFER_FROM_HOST_3D"] == [("load", 4 << 20)] * 25


@pytest.mark.parametrize("device", [0, 1])
def test_counters_follow_each_devices_own_events(vgpumon, device):
    trace, events = exported(vgpumon, "two-gpus-6.12"), reported("two-gpus-6.12")
    steps = sorted((time_ns, step, fields["num_free"])
                   for name, step in (("queue", 1), ("response", -1))
                   for time_ns, _, text in events[f"virtio_gpu_cmd_{name}"]
                   if (fields := reference.numbers(text))["dev"] == device and fields["vq"] == 0)
    times, changes, free = zip(*steps)
    prefix = f"GPU {device} control"
    assert trace.counters[f"{prefix} free descriptors"] == list(zip(times, free))
    assert trace.counters[f"{prefix} latency"] == sorted(
        (command.begin_ns + command.length_ns, command.length_ns)
        for command in trace.slices[f"{prefix} commands"] if "fence" not in command.arguments)
    # The ring can show that commands have come back before their replies are handled.
    sampled, depths = zip(*trace.counters[f"{prefix} in flight"])
    assert sampled == times and max(depths) > 1 and depths[-1] == 0
    assert all(depth <= most for depth, most in zip(depths, itertools.accumulate(changes)))


def test_what_an_old_kernel_cannot_tell_is_absent(vgpumon):
    trace = exported(vgpumon, "flip-6.1")
    assert not [name for name in trace.counters if "free" in name or "cursor" in name]
    assert [command.length_ns for command in trace.slices["GPU 0 cursor unanswered"]] == \
        [None] * 102


def test_a_command_that_is_never_answered_lasts_to_the_end(vgpumon):
    lines = (FIXTURES / "flip-6.12.txt").read_text().splitlines(keepends=True)
    queue = next(line for line in lines if "virtio_gpu_cmd_queue" in line and "vq=0" in line)
    text = re.sub(r" \d+\.\d+: ", " 1.000100: ", queue) + switch_line(900, "S")
    command, = export(vgpumon, "-", text=text.encode()).slices["GPU 0 control unanswered"]
    assert (command.begin_ns, command.length_ns) == (1_000_100_000, 800_000)


def test_each_device_has_its_frames(vgpumon):
    trace = exported(vgpumon, "two-gpus-6.12")
    for device, flips in enumerate((60, 40)):
        ends = [sorted(item.begin_ns + (item.length_ns or 0) for item in items) for items in (
            trace.slices[f"GPU {device} frames"],
            [command for command in trace.slices[f"GPU {device} control commands"]
             if command.name == "RESOURCE_FLUSH"])]
        assert ends[0] == ends[1] and len(ends[0]) == flips + 2


def test_a_finding_is_marked_where_it_begins_and_ends(vgpumon):
    trace = exported(vgpumon, "gpu-hang-6.12")
    longest = max(trace.slices["GPU 0 control commands"], key=lambda command: command.length_ns)
    begun, ended = (next(finding for finding in trace.slices["Findings"] if finding.name == name)
                    for name in ("host-stall", "host-stall ended"))
    assert longest.begin_ns < begun.begin_ns < longest.begin_ns + longest.length_ns < ended.begin_ns
    assert begun.length_ns is None and begun.arguments["severity"] == "error"
    assert "did not answer" in begun.arguments["message"]
    assert not exported(vgpumon, "flip-6.12").slices["Findings"]


def test_each_hitch_is_a_slice_with_its_path(vgpumon):
    trace = exported(vgpumon, LOADER)
    for fault in injected(LOADER):
        middle_ns = (fault["start_ns"] + fault["end_ns"]) // 2
        hitch, = (it for it in trace.slices["Hitches"] if it.arguments["process"] == "game"
                  and 0 <= middle_ns - it.begin_ns <= it.length_ns)
        assert (hitch.name, hitch.arguments["culprit_tid"]) == ("hitch: cpu", fault["task"]["tid"])
        steps = [step for step in trace.slices["Hitch paths"]
                 if step.arguments["hitch"] == hitch.arguments["hitch"]]
        assert sum(step.length_ns for step in steps) == pytest.approx(hitch.length_ns, rel=0.02)
        assert sum(step.length_ns for step in steps if step.name == "asset-loader: running") > \
            0.7e6 * fault["ms"]
    assert not exported(vgpumon, "flip-6.12").slices["Hitches"]


def with_lines(name, additions):
    """The recording as text, with each (time, event) added on a CPU of its own."""
    report = subprocess.check_output([need("trace-cmd"), "report", "-R", "-t", "-l",
                                      recording(name)], text=True)
    lines = report.splitlines()[1:] + [
        f"<idle>-0 9-0x0 {time_ns // 10**9}.{time_ns % 10**9:09}: {event}"
        for time_ns, event in additions]
    lines.sort(key=lambda line: float(re.search(r" (\d+\.\d+): ", line)[1]))
    return "\n".join([*lines, ""]).encode()


def test_stacks_that_come_late_are_a_flame_graph_under_their_hitch(vgpumon):
    fault = injected(LOADER)[0]
    start, end, tid = fault["start_ns"], fault["end_ns"], fault["task"]["tid"]
    facts = [f"vgpumon_stacks: gap_ns={start} from_ns={start} until_ns={end} comm=asset-loader "
             f"tid={tid} waiter={tid} waiting=0 failure=0"]
    for depth, function, samples in ((0, "main", 0), (1, "load", 5), (2, "inflate", 25),
                                     (1, "<\x1b>", 10)):
        facts += [f"vgpumon_stack_text: text={function} which=0 at=0",
                  f"vgpumon_stack_frame: offset={100 + depth} samples={samples} depth={depth}"]
    trace = export(vgpumon, "-", text=with_lines(LOADER, [(end + 8_000_000_000, fact)
                                                          for fact in facts]))
    root, *frames = trace.slices["Hitch stacks"]
    hitch, = (it for it in trace.slices["Hitches"]
              if it.arguments["hitch"] == root.arguments["hitch"])
    assert (root.name, root.arguments["samples"]) == ("asset-loader: running", 40)
    assert (root.begin_ns, root.length_ns) == (hitch.begin_ns, hitch.length_ns)
    assert hitch.begin_ns < (start + end) / 2 < hitch.begin_ns + hitch.length_ns
    assert "inflate" in hitch.arguments["message"]
    assert {(*it.callers[1:], it.name): round(40 * it.length_ns / root.length_ns)
            for it in frames} == {("main",): 40, ("main", "load"): 30,
                                  ("main", "load", "inflate"): 25, ("main", "<\\x1b>"): 10}


def test_each_press_is_on_its_track(vgpumon, tmp_path):
    times = [fault["start_ns"] for fault in injected(LOADER)]
    text = with_lines(LOADER, [(time_ns, "input: type=1 value=1") for time_ns in times])
    slices = export(vgpumon, "--json", tmp_path / "json", "-", text=text).slices["Presses"]
    presses = json.loads((tmp_path / "json").read_text())["presses"]
    assert [it.begin_ns for it in slices] == times
    assert [it.length_ns for it in slices] == [press.get("lag_ns") for press in presses]


def test_a_work_items_address_does_not_say_where_the_kernel_is(vgpumon):
    text = b"a-7 [000] 1.000000: workqueue_queue_work: work struct=0xffff8a60fd531788 function=f\n"
    *_, event = export(vgpumon, "-", text=text).generic
    assert [field.one(5) for field in event.messages(2)] == [0x131788]


def test_an_export_that_starts_late_has_the_facts_that_still_hold(vgpumon):
    names = {event.one(1) for event in export(
        vgpumon, "--from", "1", recording("formats/recording-98a8c58")).generic}
    assert {"vgpumon_start", "vgpumon_probe", "vgpumon_master", "vgpumon_thread"} <= names


def test_a_freeze_is_exported_once(vgpumon):
    for name in "gpu-hang-6.12", "formats/recording-v1", "hitches/causes-6.1":
        serials = [it.arguments["hitch"] for it in exported(vgpumon, name).slices["Hitches"]]
        count = json.loads(run(vgpumon, "--json", "-", recording(name)).stdout)["hitches"]["count"]
        assert len(serials) == len(set(serials)) == count > 0


def test_loss_is_marked(vgpumon):
    trace = exported(vgpumon, "lost-events-6.12")
    losses = [loss.arguments for loss in trace.slices["Lost events"]]
    assert sum(loss.get("events", 0) for loss in losses) == \
        reference.expected(recording("lost-events-6.12"))["lost_events"] > 0
    assert trace.lossy_cpus == {loss["cpu"] for loss in losses}
    assert not exported(vgpumon, "flip-6.12").lossy_cpus


def test_a_loss_with_no_end_is_an_instant(vgpumon):
    text = switch_line(1, "S") + switch_line(2, "S") + "CPU:0 [LOST 9 EVENTS]\n"
    loss, = export(vgpumon, "-", text=text.encode()).slices["Lost events"]
    assert (loss.length_ns, loss.arguments["events"]) == (None, 9)


def test_hostile_names_stay_text(vgpumon):
    trace = exported(vgpumon, ODD_NAMES)
    from_kernel = {value for events in trace.ftrace.values() for event in events
                   for value in event.values() if isinstance(value, str)}
    from_commands = {command.arguments.get("process", "")
                     for command in trace.slices["GPU 0 cursor commands"]}
    for names in (from_kernel, from_commands):
        assert all(name.isprintable() for name in names)
        assert any(name.startswith('<b>"flip"\\x1b') for name in names)


def test_the_metatrace_has_tracks(vgpumon, tmp_path):
    run(vgpumon, "--metatrace", "trackers,rules", "--perfetto", tmp_path / "trace", "--json",
        tmp_path / "json", recording("flip-6.12"))
    trace = Trace((tmp_path / "trace").read_bytes())
    stages = json.loads((tmp_path / "json").read_text())["health"]["metatrace"]["stages"]
    assert {name: sum(span.length_ns for span in spans) for name, spans in trace.slices.items()
            if name.startswith("vgpumon")} == \
        {f"vgpumon {stage['name']}": stage["sum"] for stage in stages if stage["count"]}
    tick, batches = trace.slices["vgpumon rules"][0], trace.slices["vgpumon track"]
    assert any(0 <= tick.begin_ns - batch.begin_ns <= batch.length_ns - tick.length_ns
               for batch in batches)
