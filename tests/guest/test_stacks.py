"""The function behind each hitch, and deadlocks. tests/stacks has the programs."""
import json
import re
import subprocess
from pathlib import Path

import pytest
from results import Run, analyse, report_lines

ROOT = Path(__file__).resolve().parents[2]
GRIND = "computing in grind (libgrind), called from load_level"
INFLATE = "computing in inflate (libz), called from load_level"
SECRET = b"Tr0ub4dor&3-hunt"
MATRIX = [("5.10", "amd64"), ("7", "amd64"), ("6.1", "arm64"), ("7", "arm64-16k")]


@pytest.fixture(scope="session", ids="-".join, params=[
    ("6.1", "amd64"), *(pytest.param(cell, marks=pytest.mark.matrix) for cell in MATRIX)])
def platform(request):
    return request.param


@pytest.fixture(scope="session")
def build(platform, vgpumon_path):
    if platform[1] == "amd64":
        return vgpumon_path.parent
    subprocess.run([ROOT / "scripts/cross-make", "arm64", "all", "static", "helpers"], check=True)
    return ROOT / "build/arm64"


@pytest.fixture(scope="session")
def job(guest, platform, build):
    return guest("stacks", platform[0], machine=platform[1], build=build)


@pytest.fixture(scope="session")
def live(job):
    return Run(job, "live").snapshot


def hitch_during(snapshot, start_ns, end_ns):
    """The one that covers most of that time."""
    def overlap_ns(hitch):
        return min(end_ns, hitch["start_ns"] + hitch["duration_ns"]) - \
            max(start_ns, hitch["start_ns"])
    hitch = max(snapshot["hitches"]["worst"], key=overlap_ns)
    assert overlap_ns(hitch) > 0
    return hitch


def hitch_of(job, snapshot, order):
    times = re.search(rf"^{re.escape(order)} (\d+) ?(\d*)", (job / "orders.log").read_text(), re.M)
    return hitch_during(snapshot, int(times[1]), int(times[2] or snapshot["source"]["end_ns"]))


def functions(stack):
    return [frame["function"] for frame in stack["frames"]]


def user_frames(stack):
    return [frame for frame in stack["frames"] if frame["file"] != "[kernel]"]


@pytest.mark.parametrize("order, words", [
    ("level", "its thread asset-loader, which was " + INFLATE),
    ("revived", INFLATE),
    ("nap", "await_server"),
    ("exits", GRIND),
    ("huge", GRIND),
    ("deleted", GRIND),
    ("namespace", GRIND),
    ("kernel", "computing in read (libc), called from gather_entropy"),
])
def test_the_sentence_names_the_function(job, live, order, words):
    assert words in hitch_of(job, live, order)["text"]


def test_cxx_and_a_program_of_debians_are_named(job, live, platform):
    if platform[1] != "amd64":
        assert "xz" not in (job / "orders.log").read_text()
        return
    assert "in physics::Solver<int>::relax, called from physics::step_world" in \
        hitch_of(job, live, "c++")["text"]
    assert "in lzma_code (liblzma)" in hitch_of(job, live, "xz")["text"]


def test_each_injected_cause_has_its_function_in_a_stripped_library(job):
    snapshot = Run(job, "injected").snapshot
    faults = [json.loads(line) for line in (job / "injected.jsonl").read_text().splitlines()]
    assert {fault["what"] for fault in faults} == {"cpu", "cpu@thread", "cpu@process", "hog"}
    for fault in faults:
        hitch = hitch_during(snapshot, fault["start_ns"], fault["end_ns"])
        assert "fault_spin_until" in hitch["text"], fault
        assert hitch["stacks"][0]["name"] == fault["task"]["name"]


@pytest.mark.parametrize("name", ["live", "injected"])
def test_a_replay_says_the_same(job, vgpumon_path, name):
    snapshot, (_, replay) = Run(job, name).snapshot, analyse(vgpumon_path, job / f"{name}.dat")
    assert replay["source"]["stacks"] is True
    assert replay["hitches"] == snapshot["hitches"] and replay["findings"] == snapshot["findings"]


def test_the_log_and_the_flight_recordings_have_the_function(job, vgpumon_path):
    assert INFLATE in Run(job, "live").text("err")
    flight = analyse(vgpumon_path, min(job.glob("flight/*.dat")))[1]
    assert "fault_spin_until" in json.dumps(flight["findings"])


def test_a_function_with_no_symbol_gets_the_command_that_names_it(job, live, build):
    hitch = hitch_of(job, live, "hidden")
    frame = user_frames(hitch["stacks"][0])[0]
    unstripped = build / "tests/libgrind.so.full"
    assert (frame["function"], frame["file"]) == (None, "libgrind.so")
    assert f"Build ID: {frame['build_id']}\n" in \
        subprocess.check_output(["readelf", "-n", unstripped], text=True)
    command = re.search(r"addr2line \S+ libgrind.so 0x\w+", hitch["advice"])[0]
    answer = subprocess.check_output(command.replace("libgrind.so", str(unstripped)).split()[:3] +
                                     ["-i", command.split()[3]], text=True)
    assert answer.splitlines()[-2] == "hidden"


def test_kernel_frames_have_names_and_no_addresses(job, live):
    stack = hitch_of(job, live, "kernel")["stacks"][0]
    assert "vfs_read" in functions(stack)
    assert {frame["offset"] for frame in stack["frames"] if frame["file"] == "[kernel]"} == {0}
    offsets = re.findall(r"vgpumon_stack_frame: +offset=(\d+)",
                         "\n".join(report_lines(job / "live.dat")))
    assert offsets and max(map(int, offsets)) < 2**26


def test_a_damaged_file_or_a_killed_helper_costs_only_stacks(job, live):
    damaged, killed = (hitch_of(job, live, order) for order in ("damaged", "killed"))
    assert damaged["cause"] == killed["cause"] == "cpu"
    assert "not valid ELF" in damaged["advice"]
    # The helper may have had another hitch's samples in hand.
    assert any("vgpumon_stacks" in line and "failure=4" in line
               for line in report_lines(job / "live.dat"))
    assert "was killed" in killed["advice"] or INFLATE in killed["text"]
    assert Run(job, "live").status == 0 and live["health"]["lost_events"] == 0


def test_the_helper_has_no_privileges(job):
    status = dict(re.findall(r"^(\w+):\s*(.*?)\s*$", (job / "helper.status").read_text(), re.M))
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65534"}
    assert int(status["CapPrm"], 16) == 0 and status["NoNewPrivs"] == "1"


def test_a_secret_on_a_sampled_stack_is_in_no_output(job, live, vgpumon_path):
    assert "hold_secret" in functions(hitch_of(job, live, "secret")["stacks"][0])
    subprocess.run([vgpumon_path, "--html", "live.html", "--perfetto", "live.pftrace",
                    "--prometheus", "live.prom", "live.dat"], cwd=job, check=True)
    outputs = [path for path in job.rglob("*") if path.is_file()]
    assert {".dat", ".json", ".html", ".pftrace", ".prom", ".err"} <= {it.suffix for it in outputs}
    texts = [path.read_bytes() for path in outputs]
    # A recording is compressed.
    texts += [subprocess.check_output(["trace-cmd", "report", "-R", path])
              for path in outputs if path.suffix == ".dat"]
    for start in range(len(SECRET)):
        word = (2 * SECRET)[start:start + 8]
        number = int.from_bytes(word, "little")
        for form in word, b"%x" % number, b"%d" % number:
            assert not any(form in text for text in texts)


def test_a_low_frame_rate_names_its_function(job):
    assert INFLATE in Run(job, "live").finding("low-frame-rate")["message"]


@pytest.mark.parametrize("name", ["live", "late", "forbidden"])
def test_a_deadlock_has_both_threads_and_both_stacks(job, name):
    """The last two began after it. The subject's idle threads are there all the while."""
    run = Run(job, name)
    finding, = run.findings("deadlock")
    assert finding["severity"] == "error" and finding["active"]
    assert finding["message"] == "game is deadlocked: save_game waits for a lock held by its " \
        "thread asset-loader, whose flush_cache waits for one held by its main thread"
    hitch = hitch_of(job, run.snapshot, "deadlock")
    waits = {stack["name"]: functions(stack) for stack in hitch["stacks"]
             if stack["state"] == "waiting"}
    assert hitch["cause"] == "blocked" and not hitch["ended"]
    assert "save_game" in waits["game"] and "flush_cache" in waits["asset-loader"]


def test_where_sampling_is_forbidden_the_report_says_so(job):
    source = Run(job, "forbidden").snapshot["source"]
    assert source["stacks"] is False and any("CAP_SYS_ADMIN" in note for note in source["notes"])
