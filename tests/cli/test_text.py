"""The text report."""
import contextlib
import os
import re
import subprocess
import termios

import pytest

from viewing import (CAUSES, FIXTURES, LONG_NAME, MS, ODD_NAMES, control_queue, explained_snapshot,
                     frame, hitching_snapshot, hostile_snapshot, recording, run, save, snapshot_of)


def section(report, title):
    """The lines under the heading that starts with title."""
    return re.search(rf"^{title} .*[─-]{{3}}\n((?:.+\n)+)", report, re.M)[1].splitlines()


def on_terminal(vgpumon, *arguments, **environment):
    """The report as written to a terminal of 80 columns in the C locale."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    output = b""
    with subprocess.Popen([vgpumon, *arguments], stdout=theirs,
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
        command["behind"] = {"type": "SET_SCANOUT", "seqno": 7, "process": "load"}
        command["blame"]["worker_ns"] = int(command["latency_ns"] * worker_share)
    rows = section(run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout, "Slowest answered")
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
    _verdict, *lines = on_terminal(vgpumon, path, "--full", NO_COLOR="1").splitlines()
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


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.dat")), ids=lambda path: path.stem)
def test_the_brief_report_fits_one_screen(vgpumon, path):
    lines = on_terminal(vgpumon, path, "--brief", NO_COLOR="").splitlines()
    assert len(lines) < 24 and "--full" in lines[-1]
    assert max(len(re.sub(r"\x1b.*?m", "", line)) for line in lines) <= 80


def test_the_brief_report_gives_up_detail_but_not_the_advice(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["total"]["streams"] *= 20
    snapshot["findings"] = snapshot_of(vgpumon, "gpu-hang-6.12")["findings"][:1] * 30
    report = run(vgpumon, "--brief", save(snapshot, tmp_path / "crowded.json")).stdout
    assert len(report.splitlines()) < 24
    assert re.search(r"^Frames +\d of 40.*^loader .*^Findings +\d of 30.*^  Try", report,
                     re.M | re.S)


@pytest.mark.parametrize("form", ["--brief", "--full"])
def test_the_worst_hitch_has_a_lane_for_each_thread(vgpumon, tmp_path, form):
    report = run(vgpumon, form, save(hitching_snapshot(vgpumon), tmp_path / "saved.json")).stdout
    game, loader, host = (line for line in section(report, "Worst hitch") if "█" in line)
    assert game.startswith("game (40)") and host.startswith("host")
    assert re.fullmatch(r"loader \(41\) .* 300 ms computing", loader)
    # It ran from 40 ms to 340 ms, of 400.
    bar = loader.split()[2]
    assert (bar.index("█") / len(bar), bar.count("█") / len(bar)) == pytest.approx((0.1, 0.75),
                                                                                   abs=0.04)


def test_a_finding_late_in_a_long_run_keeps_its_length(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    start = snapshot["source"]["start_ns"] + 7_203_000 * MS
    snapshot["findings"][0].update(time_ns=start, last_ns=start + 3200 * MS, ongoing=False)
    heading = section(run(vgpumon, save(snapshot, tmp_path / "late.json")).stdout, "Findings")[0]
    assert heading.endswith("from 2:00:03.000 to 2:00:06.200 (3.20 s)")


def test_a_list_that_is_cut_says_how_many_there_were(vgpumon):
    snapshot = snapshot_of(vgpumon, "transfers-6.12")
    count = sum(row["count"] for row in snapshot["total"]["transfers"]["summary"])
    assert f"Slowest transfers  10 of {count} " in run(vgpumon, recording("transfers-6.12")).stdout


@pytest.mark.parametrize("side, explained", [("guest", True), ("host", False)])
def test_a_verdict_against_the_latency_shares_is_explained(vgpumon, tmp_path, side, explained):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["total"]["verdict"]["blame"] = side
    control_queue(snapshot)["blame"]["host_ns"] = 60_000 * MS
    report = run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout
    assert ("The verdict blames" in report) == explained


def test_the_hosts_trace_splits_each_slow_command(vgpumon):
    report = run(vgpumon, recording("host/upload"), "--host-trace",
                 FIXTURES / "host/host.log.xz").stdout
    heading, *rows = section(report, "Slowest commands inside the host")
    assert heading.split()[-5:] == ["Pickup", "Queued", "Work", "Fence", "Delivery"]
    assert re.search(r"the host spent .* on TRANSFER_TO_HOST_.D #\d+ of uploader", "".join(rows))
    assert "inside the host" not in run(vgpumon, recording("host/upload")).stdout


def test_each_device_has_its_own_rows(vgpumon):
    report = run(vgpumon, recording("two-gpus-6.12")).stdout
    for title in "Transfer summary", "Resources created":
        assert re.findall(r"virtio\d", "".join(section(report, title))) == ["virtio0", "virtio1"]
    assert "Device" not in section(run(vgpumon, recording("flip-6.12")).stdout,
                                   "Transfer summary")[0]


def test_a_hang_that_has_not_ended_lists_the_stuck_commands_first(vgpumon):
    report = run(vgpumon, "--to", "3", recording("gpu-hang-6.12")).stdout
    oldest = section(report, "Unanswered commands")[1]
    assert re.search(r"TRANSFER_TO_HOST_2D .* 1\.\d\d s$", oldest)
    assert report.index("Unanswered commands") < report.index("Slowest answered commands")
    assert "not over" in report
    assert "not over" not in run(vgpumon, recording("gpu-hang-6.12")).stdout


def test_a_3d_device_shows_its_features_and_the_kinds_of_its_contexts(vgpumon):
    report = run(vgpumon, recording("hitches/asset-loader-7")).stdout
    assert re.match(r"virtio0 +virgl, edid.* virgl, virgl2", section(report, "Devices")[1])
    assert any(re.search(r" game +virgl", row) for row in section(report, "Commands by context"))


def test_a_freeze_that_has_not_ended_is_the_worst_frame(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"][0]["ended"] = False
    report = run(vgpumon, "--brief", save(snapshot, tmp_path / "frozen.json")).stdout
    _heading, display, game = section(report, "Frames")
    assert " 400 ms " in game and " 400 ms " not in display and "still frozen" in report


@pytest.mark.parametrize("form", ["--brief", "--full"])
def test_the_first_screen_has_the_presses_and_the_longest_still_spell(vgpumon, tmp_path, form):
    report = run(vgpumon, form, save(explained_snapshot(vgpumon), tmp_path / "saved.json")).stdout
    assert report.splitlines()[2].split(None, 1) == [
        "Input", "5 presses, 4 answered, typical lag 20.0 ms, worst 130 ms, 1 late"]
    game, still = section(report, "Frames")[2:]
    assert game.startswith("game")
    assert still.strip() == "still for 400 ms at 0.750 s, waiting for a timer"
    assert "inflate < load_level" in report or form == "--full"
    assert "Input" not in run(vgpumon, form, recording("flip-6.12")).stdout


def test_a_stack_has_each_frames_share_and_a_way_to_name_the_rest(vgpumon, tmp_path):
    report = run(vgpumon, save(explained_snapshot(vgpumon), tmp_path / "saved.json")).stdout
    running, waiting = (" ".join(stack.split())
                        for stack in re.findall(r"^Stack((?:.+\n)+)", report, re.M))
    assert running.startswith(
        "loader (41), running: 20 samples 60% libz.so.1+0x9c40 75% inflate (libz.so.1) "
        f"100% load_level (game) 100% libc.so.6+0x891f4 The rest {LONG_NAME} 25%, inflate 15% ")
    assert "addr2line -Cfe libz.so.1 0x9c40 # build id 1f95d549" in running
    assert waiting == "game (40), waiting pthread_mutex_lock (libc.so.6) main (game)"
    assert "input to game (40)  waiting for memory" in report


def test_memory_and_blocked_have_colours_of_their_own(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    hitch = snapshot["hitches"]["worst"][1]
    snapshot["hitches"]["worst"] = [
        {**hitch, "cause": cause, "path": [{**hitch["path"][0], "cause": cause, "state": None}]}
        for cause in CAUSES[:-1]]
    report = on_terminal(vgpumon, "--full", save(snapshot, tmp_path / "causes.json"), NO_COLOR="")
    colours = dict(zip(CAUSES, re.findall(r"game \(40\)\x1b\[0m \x1b\[([\d;]+)m#", report)))
    assert [list(colours.values()).count(colours[it]) for it in ("memory", "blocked")] == [1, 1]


def test_a_wait_for_a_lock_names_its_holder_and_the_programs_own_frames(vgpumon, tmp_path):
    snapshot = explained_snapshot(vgpumon)
    hitch = snapshot["hitches"]["worst"][0]
    hitch["path"][0].update(state="blocked", holder={"tid": 41, "name": "loader"})
    hitch["stacks"] = hitch["stacks"][-1:]
    hitch["stacks"][0]["frames"].insert(0, frame("futex_wait", "[kernel]", 0))
    path = save(snapshot, tmp_path / "saved.json")
    assert "waiting for a lock held by loader (41)" in run(vgpumon, path).stdout
    assert "\ngame in pthread_mutex_lock < main\n" in run(vgpumon, "--brief", path).stdout


@pytest.mark.parametrize("blame, culprit", [("host", "the host"), (None, "-")])
def test_the_host_is_the_culprit_only_if_it_is_blamed(vgpumon, tmp_path, blame, culprit):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"][2]["blame"] = blame
    report = run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout
    assert re.search(f"waiting for the host +{culprit}$", section(report, "Longest hitches")[3])


def test_the_host_holds_a_command_and_never_a_thread_that_polls(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"][2]["path"][0]["state"] = "host"
    report = run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout
    assert "holding SUBMIT_3D" in report and "holding game" not in report


def test_a_stream_that_froze_twice_in_one_hitch_shows_its_longer_gap(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    gaps = snapshot["hitches"]["worst"][2]["gaps"]
    gaps.insert(1, {**gaps[1], "duration_ns": 30 * MS})
    report = run(vgpumon, save(snapshot, tmp_path / "saved.json")).stdout
    assert re.search(r"^Also froze +display for 110 ms$", report, re.M)
