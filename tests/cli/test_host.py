"""--host-trace, on made-up runs whose every time is known, and on a real one."""
import gzip
import io
import json
import lzma
import re
import subprocess
import zipfile

import pytest
from host_model import PARTS, delay, frames, guest_text, host_log, in_iso_form
from pftrace import Trace
from viewing import FIXTURES, run

REAL = FIXTURES / "host"
FENCED = (0x207, 0x208, 0x103, 0x104)


@pytest.fixture
def join(vgpumon, tmp_path):
    """join(recording, log) gives the snapshot, with every command added under "commands"."""
    def save(name, content):
        if not isinstance(content, (str, bytes)):
            return content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def analyse(recording, log, *options, status=0):
        result = run(vgpumon, save("guest.txt", recording), "--host-trace", save("host.log", log),
                     "--json", "-", "--commands", tmp_path / "lines", *options, status=status)
        if status:
            assert not result.stdout
            return result.stderr
        lines = map(json.loads, (tmp_path / "lines").read_text().splitlines())
        return {**json.loads(result.stdout),
                "commands": sorted(lines, key=lambda line: (line["device"], line["time_ns"]))}
    return analyse


@pytest.fixture(scope="module")
def real_log():
    return lzma.decompress((REAL / "host.log.xz").read_bytes()).decode()


def assert_right(snapshot, commands, unmatched=0):
    """What the host alone measures is exact, and the rest is within the stated uncertainty."""
    slack = snapshot["host_trace"]["worst_uncertainty_ns"]
    assert slack < 300_000
    assert len(snapshot["commands"]) == len(commands)
    assert sum(not line["host"] for line in snapshot["commands"]) <= unmatched
    for line, command in zip(snapshot["commands"], commands):
        if line["host"] and None not in line["host"].values():
            assert sum(line["host"].values()) == line["latency_ns"]
            for key, true_ns in command.parts().items():
                allowed = slack if key in ("pickup_ns", "delivery_ns") else 1000
                assert abs(line["host"][key] - true_ns) <= allowed + true_ns / 1000, (key, line)


def problems(snapshot):
    return [finding["rule"] for finding in snapshot["findings"] if finding["severity"] == "error"]


@pytest.mark.parametrize("seqnos", [True, False])
@pytest.mark.parametrize("types", [(0x105, 0x103, 0x104), FENCED])
@pytest.mark.parametrize("guest, host", [(slice(None), slice(None)), (slice(240, 600), slice(None)),
                                         (slice(None), slice(240, 600)),
                                         (slice(360, None), slice(0, 600))])
def test_either_side_may_start_and_end_first(join, seqnos, types, guest, host):
    commands = frames(300, types=types)
    snapshot = join(guest_text(commands[guest], seqnos=seqnos), host_log(commands[host]))
    shared = {command.seqno for command in commands[guest]} & {c.seqno for c in commands[host]}
    assert snapshot["host_trace"]["matched"] == len(shared)
    assert_right(snapshot, commands[guest], unmatched=len(commands[guest]) - len(shared))


@pytest.mark.parametrize("ppm", [-900, -40, 0, 300])
def test_drift_is_followed_and_stated(join, ppm):
    commands = frames(1000)
    snapshot = join(guest_text(commands), host_log(commands, clock=lambda t: t * (1 + ppm / 1e6)))
    assert_right(snapshot, commands)
    stated = snapshot["host_trace"]
    assert abs(stated["drift_ppm"] - ppm) <= stated["drift_uncertainty_ppm"] < 30
    assert stated["clock_steps"] == 0


@pytest.mark.parametrize("step", [-3_000_000, 20_000, 60_000_000])
def test_a_clock_may_be_set_or_stopped(join, step):
    commands = frames(300)
    when = commands[450].times[0]
    snapshot = join(guest_text(commands), host_log(commands, clock=lambda t: t + step * (t > when)))
    assert_right(snapshot, commands)
    assert snapshot["host_trace"]["clock_steps"] == 1


@pytest.mark.parametrize("seqnos", [True, False])
def test_either_side_may_lack_a_stretch(join, seqnos):
    commands = frames(400)
    seen = commands[:200] + commands[290:]
    snapshot = join(guest_text(seen, seqnos=seqnos), host_log(commands[:600] + commands[750:]))
    assert_right(snapshot, seen, unmatched=150)
    assert snapshot["host_trace"]["clock_steps"] == 0


def test_a_pop_before_its_queue_event_costs_only_that_command(join):
    commands = frames(200)
    commands[302].times[0] = commands[302].times[5] - 1
    snapshot = join(guest_text(commands), host_log(commands))
    assert_right(snapshot, commands, unmatched=1)


def test_a_long_log_is_matched_whole(join):
    commands = frames(4000)
    assert_right(join(guest_text(commands[900:]), host_log(commands)), commands[900:])


def test_a_temporary_file_that_cannot_be_made_is_named(join, monkeypatch, tmp_path):
    commands = frames(30)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert "set TMPDIR" in join(guest_text(commands), host_log(commands), status=1)


def test_each_device_finds_its_own_queue(join):
    first, second = frames(100), frames(100, seed=2)
    for command in second:  # one thread serves both, so their batches cannot interleave
        command.times = [time + 3_000_000 for time in command.times]
    assert_right(join(guest_text(second, first), host_log(first, second)), second + first)


def test_a_disk_on_another_thread_is_not_taken_for_the_gpu(join):
    commands = frames(100)
    disk = [event for command in commands for event in (
        (command.times[2] - 1, f"virtqueue_pop vq 0x99 elem {command.seqno:#x} in_num 2 out_num 1"),
        (command.times[2] + 5, f"virtqueue_fill vq 0x99 elem {command.seqno:#x} len 513 idx 0"))]
    snapshot = join(guest_text(commands[6:]), in_iso_form(host_log(commands, more=disk[6:])))
    assert_right(snapshot, commands[6:])


def test_a_suspended_command_is_one_command(join):
    commands = frames(100)
    delay(commands, 151, "work_ns", 50_000)
    started = commands[151].times[2]
    again = [(started + 5, "virtio_gpu_cmd_res_unmap_blob res 0x3, mr 0x1, finish_unmapping 0"),
             (started + 6, "virtio_gpu_cmd_suspended cmd 0x103"),
             (started + 40_000, "virtio_gpu_cmd_set_scanout id 0, res 0x3, w 64, h 64, x 0, y 0")]
    assert_right(join(guest_text(commands), host_log(commands, more=again)), commands)


def test_commands_that_a_reset_dropped_do_not_shift_the_rest(join):
    commands = frames(200)
    dropped = [(commands[300].times[0] - 900,
                f"virtqueue_pop vq 0x7f0010 elem 0x{n} in_num 1 out_num 1") for n in (1, 2)]
    snapshot = join(guest_text(commands), host_log(commands, more=dropped))
    snapshot["commands"][300]["host"] = None  # a dropped one took the event of its start
    assert_right(snapshot, commands, unmatched=1)


def test_a_command_is_behind_the_work_that_held_it_up(join):
    commands = frames(100)
    delay(commands, 150, "work_ns", 300_000)
    lines = join(guest_text(commands), host_log(commands))["commands"]
    assert lines[150]["behind"] is None
    assert lines[152]["behind"] == {"type": "TRANSFER_TO_HOST_2D", "seqno": 151, "process": "app"}
    assert lines[152]["meanwhile"][0]["work_ns"] == commands[150].parts()["work_ns"]


def test_many_short_commands_outweigh_one_longer(join):
    commands = frames(20, types=[0x103] + [0x105] * 14 + [0x104])
    delay(commands, 160, "work_ns", 4000)
    for index in range(161, 175):
        delay(commands, index, "work_ns", 1000)
    line = join(guest_text(commands), host_log(commands))["commands"][175]
    assert line["behind"]["type"] == "TRANSFER_TO_HOST_2D"
    assert [(work["type"], work["count"]) for work in line["meanwhile"]] == \
        [("TRANSFER_TO_HOST_2D", 14), ("SET_SCANOUT", 1)]


def test_a_fence_can_be_behind_a_later_command(join):
    commands = frames(100, types=FENCED)
    delay(commands, 202, "work_ns", 300_000)
    assert join(guest_text(commands), host_log(commands))["commands"][200]["behind"]["seqno"] == 203


@pytest.mark.parametrize("ended", [True, False])
@pytest.mark.parametrize("part, rule, words", [
    ("delivery_ns", "lost-interrupt", "raised the interrupt"),
    ("work_ns", "host-stall", "QEMU worked on it for 2.00 s"),
    ("pickup_ns", "host-stall", "QEMU took 2.00 s to pick it up")])
def test_a_silence_is_told_by_where_the_command_was(join, ended, part, rule, words):
    commands = frames(100, types=[0x104])
    delay(commands, 80, part, 2_000_000)
    end = None if ended else commands[80].times[0] + 1_500_000
    snapshot = join(guest_text(commands, end=end), host_log(commands))
    assert problems(snapshot) == [rule]
    assert words in snapshot["findings"][0]["message"] + snapshot["findings"][0]["detail"]
    assert snapshot["findings"][0]["active"] != ended


def test_a_log_that_ends_in_a_command_says_so(join):
    commands = frames(100, types=[0x104])
    delay(commands, 99, "work_ns", 3_000_000)
    log = "".join(host_log(commands).splitlines(keepends=True)[:-2])
    snapshot = join(guest_text(commands, end=commands[99].times[3] - 1), log)
    assert "QEMU started on it and never finished" in snapshot["findings"][0]["message"]
    assert [key for key in PARTS if snapshot["commands"][99]["host"][key] is None] == PARTS[2:]


@pytest.mark.parametrize("length, alive, found", [
    (800_000, True, ["lost-interrupt"]), (800_000, False, []),
    (2_000_000, False, ["lost-interrupt"])])
def test_a_guest_that_may_not_have_run_gets_longer_to_hear(join, length, alive, found):
    commands = frames(100, types=[0x104])
    delay(commands, 80, "delivery_ns", length)
    snapshot = join(guest_text(commands, alive=alive), host_log(commands))
    assert problems(snapshot) == found
    assert not any(one["blame"] for one in snapshot["findings"])
    assert all("paused would look the same" in one["detail"] for one in snapshot["findings"]
               if one["rule"] == "lost-interrupt")


def test_an_answer_that_waits_for_qemus_lock_is_no_lost_interrupt(join):
    commands = frames(100)
    commands[150].times[5] = commands[151].times[3]
    delay(commands, 151, "work_ns", 800_000)
    snapshot = join(guest_text(commands), host_log(commands))
    assert snapshot["commands"][150]["host"]["delivery_ns"] > 800_000_000
    assert problems(snapshot) == []


@pytest.mark.parametrize("types", [(0x105, 0x103, 0x104), FENCED])
@pytest.mark.parametrize("seed", range(2, 6))
def test_another_run_of_the_same_program_is_refused(join, types, seed):
    assert "from another run" in join(guest_text(frames(300, types=types)),
                                      host_log(frames(300, seed, types)), status=1)


@pytest.mark.parametrize("first_unheard", [120, 450, 720])
def test_a_stall_does_not_make_another_run_fit(join, first_unheard):
    commands = frames(300)
    for command in commands[first_unheard:first_unheard + 180]:
        command.times[5] = commands[first_unheard + 179].times[5]
    assert "another run" in join(guest_text(commands), host_log(frames(300, seed=2)), status=1)
    assert join(guest_text(commands), host_log(commands))["host_trace"]["matched"] == 900


@pytest.mark.parametrize("name", ["flip-6.1", "flip-6.12", "gpu-hang-6.12", "cpu-hog-6.12"])
def test_a_real_log_is_refused_for_other_recordings_of_its_program(join, real_log, name):
    assert "another run" in join(FIXTURES / f"{name}.dat", real_log, status=1)


def test_work_that_fits_anywhere_is_refused(join):
    commands = frames(300, jitter=0)
    assert "several places" in join(guest_text(commands[300:600]), host_log(commands), status=1)


def zipped(log):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("host.log", log)
    return archive.getvalue()


@pytest.mark.parametrize("spoil, words", [
    (lambda log: re.sub(r"(?m)^[^:]*:", "", log), "-msg timestamp=on, and record"),
    (lambda log: log.replace("virtqueue_pop", "other"), "no virtqueue_pop events"),
    (lambda log: log.replace("virtqueue_fill", "other"), "no virtqueue_fill events"),
    (lambda log: log.replace("virtio_gpu", "other"), "no virtio_gpu_cmd_* events"),
    (lambda log: "", "-trace 'virtio_gpu_*'"),
    (lambda log: "", "qemu-trace-stap"),
    (zipped, "unzip -p FILE | vgpumon RECORDING --host-trace -"),
    (lambda log: REAL / "upload.dat", "a binary file"),
    (lambda log: REAL / "absent.log", "No such file")])
def test_a_useless_log_is_refused_with_the_remedy(join, spoil, words):
    commands = frames(30)
    assert words in join(guest_text(commands), spoil(host_log(commands)), status=1)


def test_a_recording_without_replies_is_refused_for_that(join):
    commands = frames(30)
    queued = re.sub(r"(?m)^.*cmd_response.*\n", "", guest_text(commands))
    assert "too few promptly answered" in join(queued, host_log(commands), status=1)


def test_a_snapshot_cannot_take_a_log(join):
    assert "--host-trace" in join(FIXTURES / "formats/snapshot-v1.json", "", status=1)


def test_a_real_masked_interrupt(join, real_log):
    snapshot = join(REAL / "masked.dat", real_log)
    assert all(line["host"] for line in snapshot["commands"])
    assert {line["queue"] for line in snapshot["commands"]} == {"control", "cursor"}
    assert problems(snapshot) == ["lost-interrupt"]
    slowest = snapshot["total"]["slowest"][0]
    assert slowest["host"]["delivery_ns"] > 1.4e9 and slowest["behind"] is None


def test_a_real_upload(join, real_log):
    snapshot = join(REAL / "upload.dat", real_log)
    assert "lost-interrupt" not in problems(snapshot)
    spans = re.findall(r"@([\d.]+):\w+_xfer_toh_3d.*?@([\d.]+):\w+_fence_ctrl", real_log, re.DOTALL)
    assert [line["host"]["work_ns"] for line in snapshot["commands"]
            if line["type"] == "TRANSFER_TO_HOST_3D"] == pytest.approx(
                [1e9 * (float(until) - float(since)) for since, until in spans], abs=2000)
    held_up = max((line for line in snapshot["commands"] if line["type"] == "RESOURCE_FLUSH"),
                  key=lambda line: line["latency_ns"])
    assert held_up["behind"]["process"] == "uploader"
    assert "TRANSFER_TO_HOST_3D from uploader" in snapshot["hitches"]["worst"][0]["text"]


def with_libvirts_lines(log):
    return ("2026-01-05 10:00:00.123+0000: starting up libvirt version: 9.0.0\n"
            "-device '{\"driver\":\"virtio-gpu-pci\"}' \\\n-trace 'virtqueue_pop' \\\n"
            + "x" * 200_000 + "\n" + log + "2026-01-05 10:09:00.000+0000: shutting down\n")


def in_stap_form(log, pid=77):
    return re.sub(r"(?m)^\d+@(\d+)\.(\d+):", rf"{pid}@\1\g<2>000 ", log)


def test_the_lines_of_two_qemus_are_kept_apart(join):
    ours, theirs = frames(100), frames(100, seed=2, types=FENCED)
    lines = (in_stap_form(host_log(ours)) + in_stap_form(host_log([], theirs), 78)).splitlines(True)
    lines.sort(key=lambda line: int(line.split()[0][3:]))
    assert_right(join(guest_text(ours), "".join(lines)), ours)


@pytest.mark.parametrize("rewrite", [
    in_stap_form, lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    in_iso_form, lambda log: in_iso_form(log, "virtio-vm qemu-system-x86_64: (77:main): "),
    with_libvirts_lines, lambda log: log.replace("\n", "\r\n"), lambda log: log[:-20],
    lambda log: gzip.compress(log.encode(), 1), lambda log: REAL / "host.log.xz"])
def test_every_form_of_a_log_reads_alike(join, real_log, rewrite):
    assert join(REAL / "upload.dat", rewrite(real_log))["commands"] == \
        join(REAL / "upload.dat", real_log)["commands"]


def test_the_recording_may_come_from_a_pipe(vgpumon):
    done = subprocess.run([vgpumon, "--json", "-", "--host-trace", REAL / "host.log.xz", "-"],
                          input=(REAL / "masked.dat").read_bytes(), capture_output=True, check=True)
    assert problems(json.loads(done.stdout)) == ["lost-interrupt"]


def test_the_log_changes_nothing_that_the_guest_measured(vgpumon, join, real_log):
    alone = json.loads(run(vgpumon, "--json", "-", REAL / "masked.dat").stdout)
    joined = join(REAL / "masked.dat", real_log)
    assert "host_trace" not in alone and "host" not in alone["total"]["slowest"][0]
    assert problems(alone) == ["host-stall"]
    assert joined["health"] == alone["health"]
    for key in "duration_ns", "queues", "sched":
        assert joined["total"][key] == alone["total"][key]


def test_the_export_has_the_hosts_tracks(join, tmp_path):
    commands = frames(50, types=FENCED)
    lines = join(guest_text(commands), host_log(commands),
                 "--perfetto", tmp_path / "out")["commands"]
    slices = Trace((tmp_path / "out").read_bytes()).slices
    for key in PARTS:
        assert {one.arguments["seqno"]: one.length_ns for one in slices[f"Host GPU 0 {key[:-3]}"]} \
            == {line["seqno"]: line["host"][key] for line in lines if line["host"][key]}
