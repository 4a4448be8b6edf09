"""The text report."""
import contextlib
import os
import re
import subprocess
import termios

import pytest

from viewing import (FIXTURES, ODD_NAMES, control_queue, hostile_snapshot, recording, run, save,
                     snapshot_of)


def section(report, title):
    """The lines under the heading that starts with title."""
    return re.search(rf"^{title} .*[─-]{{3}}\n((?:.+\n)+)", report, re.M)[1].splitlines()


def on_terminal(vgpumon, path, **environment):
    """The report as written to a terminal of 80 columns in the C locale."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    output = b""
    with subprocess.Popen([vgpumon, path], stdout=theirs,
                          env={**os.environ, "LC_ALL": "C", "TERM": "xterm", **environment}) as it:
        os.close(theirs)
        # A terminal whose other side has closed reads as an error.
        with contextlib.suppress(OSError):
            while more := os.read(ours, 65536):
                output += more
    os.close(ours)
    assert it.returncode == 0
    return output.decode()


def test_a_healthy_run_says_so_and_what_was_checked(vgpumon):
    report = run(vgpumon, recording("flip-6.12")).stdout
    assert report.startswith("HEALTHY")
    assert re.search(r"^Checked .*host-stall", report, re.M)
    assert "Metatrace" not in report and "Live contexts" not in report


def test_a_hang_opens_with_the_finding_and_its_advice(vgpumon):
    report = run(vgpumon, recording("gpu-hang-6.12")).stdout
    finding = section(report, "Findings")
    advice = snapshot_of(vgpumon, "gpu-hang-6.12")["findings"][0]["advice"]
    assert report.startswith("ERROR: ") and report.index("Findings") < report.index("Queues")
    assert re.match(r"error +host-stall +host side", finding[0])
    assert "".join(advice.split()) in "".join("".join(finding).split())


@pytest.mark.parametrize("form", [[], ["--html", "-"]])
def test_a_finding_is_dated_if_the_start_is(vgpumon, tmp_path, monkeypatch, form):
    monkeypatch.setenv("TZ", "CET-1")
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    assert " CET" not in run(vgpumon, *form, save(snapshot, tmp_path / "undated.json")).stdout
    # 1700000000 is 2023-11-14 22:13:20 UTC.
    snapshot["source"].update(wall_start_ns=1_700_000_000_500_000_000, start_ns=10**9)
    snapshot["findings"][0].update(time_ns=3601 * 10**9, last_ns=3611 * 10**9)
    assert "2023-11-15 00:13:20 CET to 2023-11-15 00:13:30 CET" in run(
        vgpumon, *form, save(snapshot, tmp_path / "dated.json")).stdout


def test_a_histogram_holds_every_command(vgpumon):
    rows = section(run(vgpumon, recording("flip-6.12")).stdout, "Latency  virtio0 cursor, unfenced")
    cursor = snapshot_of(vgpumon, "flip-6.12")["total"]["queues"][1]
    assert sum(int(row.split()[5]) for row in rows[1:]) == cursor["answered"] >= 100
    assert any("██" in row for row in rows)


def test_slow_commands_say_what_held_them_up(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    for command, worker_share in zip(snapshot["total"]["slowest"], (0.5, 0.001)):
        command["cpu_holder"] = {"tid": 77, "name": "hog"}
        command["blame"]["worker_ns"] = int(command["latency_ns"] * worker_share)
    rows = section(run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout, "Slowest commands")
    assert rows[2].strip().startswith("hog (77) had the CPU")
    assert re.fullmatch(r" +behind [A-Z_2]+ #\d+ of load", rows[4])


def test_transfers_have_sizes_and_a_caveat(vgpumon):
    rows = section(run(vgpumon, recording("transfers-6.12")).stdout, "Transfer summary")
    assert any(re.match(r"TRANSFER_FROM_HOST_3D .* 25 +100 MiB", row) for row in rows)
    assert "includes queueing" in rows[-1]


def test_losses_are_shown(vgpumon):
    report = run(vgpumon, recording("lost-events-6.12")).stdout
    assert re.search(r"^Losses +lost events [1-9]", report, re.M)


def test_unknown_is_a_dash_and_not_zero(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    control_queue(snapshot).update(queued=None, rate=0, answered=123456)
    rows = section(run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout, "Queues")
    assert rows[1].split()[:5] == ["virtio0", "control", "-", "0/s", "123456"]


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.dat")), ids=lambda path: path.stem)
def test_it_fits_80_columns_in_plain_ascii(vgpumon, path):
    _verdict, *lines = on_terminal(vgpumon, path, NO_COLOR="1").splitlines()
    assert len(lines) > 20
    assert [line for line in lines if not re.fullmatch(r"([ -~]{0,79}[!-~])?", line)] == []


def test_a_terminal_gets_colour(vgpumon):
    assert on_terminal(vgpumon, recording("gpu-hang-6.12"), NO_COLOR="").startswith("\x1b[0;30;41m")


def test_recorded_names_stay_text(vgpumon):
    report = run(vgpumon, recording(ODD_NAMES)).stdout
    assert '<b>"flip"\\x1b[1m' in report
    assert report.replace("\n", "").isprintable()


def test_every_string_of_a_saved_snapshot_stays_text(vgpumon, tmp_path):
    path = save(hostile_snapshot(vgpumon), tmp_path / "hostile.json")
    for report in run(vgpumon, path).stdout, run(vgpumon, "--compare", path, path).stdout:
        assert "\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae\\x0a" in report
        assert report.replace("\n", "").isprintable()


def test_wide_characters_keep_the_columns_straight(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["total"]["sched"]["processes"][0]["name"] = "画面更新"
    path = save(snapshot, tmp_path / "wide.json")
    rows = section(run(vgpumon, path).stdout, "Processes")
    assert "画面更新" in rows[1] and len(rows[1]) + 4 == len(rows[0])
    assert "\\xe7\\x94\\xbb" in run(vgpumon, path, locale="C").stdout
