"""The full-screen view, in tmux."""
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from tmux import Terminal
from viewing import (LOADER, ODD_NAMES, explained_snapshot, hitching_snapshot, hostile_snapshot,
                     injected, recording, save, snapshot_of, wait_for, with_strings)

COLOUR = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")


@pytest.fixture
def terminal(tmp_path_factory):
    # Not tmp_path, which can be too long for a socket's name.
    shell = Terminal(tmp_path_factory.mktemp("tui"))
    yield shell
    shell.close()


@pytest.fixture
def browse(vgpumon, terminal):
    def start(source, environment=""):
        path = recording(source) if isinstance(source, str) else source
        terminal.type(f"{environment} " + shlex.join([str(vgpumon), "--browse", str(path)]))
        return painted(terminal, "[Hitches]")
    return start


def painted(terminal, *texts):
    """The whole of a screen that shows texts.

    The keys at the foot are painted last, so when they are back from the help, all the rest is.
    """
    terminal.expect(*texts)
    terminal.keys("?")
    terminal.expect("? Back  q Quit")
    terminal.keys("?")
    return terminal.expect("? Help  q Quit")


def expect_restored(terminal, modes):
    terminal.until(lambda screen: screen.rstrip().endswith("prompt>") and "Quit" not in screen)
    assert terminal.modes() == modes
    assert [terminal.state(name) for name in ("alternate_on", "cursor_flag", "keypad_flag")] == [
        "0", "1", "0"]


def table_rows(screen):
    """The rows of the table that has the selection."""
    return re.split(r"\n\n|\n[^\n]*──", screen)[0].splitlines()[3:]


def test_the_first_screen_of_a_healthy_run_fits_80x24(browse):
    screen = browse("flip-6.12")
    for part in "HEALTHY", r"frame time, typically [\d.]+ ms, [\d.]+/s", "ms┌", "0└.*[▁-█]":
        assert re.search(part, screen), screen
    assert "Quit" in screen.splitlines()[23] and "more lines" not in screen


@pytest.mark.parametrize("name, words", [("gpu-hang-6.12",
                                          ["ERROR", "did not answer", "ring-full"]),
                                         ("cpu-hog-6.12", ["WARNING", "hog"]),
                                         ("two-gpus-6.12", ["virtio0", "virtio1"])])
def test_the_first_screen_says_why(browse, name, words):
    screen = browse(name)
    assert all(word in screen for word in words) and "more lines" not in screen, screen


def marks(screen, stream, label="hitches", pattern=r"\^+|\*+"):
    """The marks under a stream's graph, as (character, seconds at its start by the time axis)."""
    line = re.search(rf"^{stream} [^\n]*frame time.*?^({label} .*?)$", screen, re.M | re.S)[1]
    axis = re.search(r"^ +[┴+]0 .*", screen, re.M)[0]
    zero, two = axis.index("0 ") - 1, axis.index("2 s") - 1
    return [(run[0][0], pytest.approx(2 * (run.start() - zero) / (two - zero), abs=0.15))
            for run in re.finditer(pattern, line)]


@pytest.mark.parametrize("environment", ["", "LC_ALL=C TERM=vt220"])
def test_hitches_are_marked_and_lead_to_their_paths(vgpumon, browse, terminal, tmp_path,
                                                    environment):
    screen = browse(save(hitching_snapshot(vgpumon), tmp_path / "hitches.json"), environment)
    assert screen.isascii() == bool(environment)
    assert marks(screen, "display") == [("^", 1.2)] and re.search("^ 110 ms", screen, re.M)
    assert marks(screen, "game") == [("^", 0.5), ("^", 1.2), ("*", 2.0)]
    terminal.keys("Enter")
    assert re.search(r"loader \(41\) .* 300 ms computing", painted(terminal, "Mend the cpu."))
    terminal.keys("n")
    terminal.expect("Mend the io.")
    terminal.keys("Enter")
    assert marks(painted(terminal, "2 of 3"), "game") == [("*", 0.5), ("^", 1.2), ("^", 2.0)]
    terminal.keys("j", "Enter")
    terminal.expect("Mend the host.")
    terminal.keys("Escape")
    terminal.expect("3 of 3")


def test_presses_still_spells_and_stacks_are_shown(vgpumon, browse, terminal, tmp_path):
    screen = browse(save(explained_snapshot(vgpumon), tmp_path / "explained.json"))
    assert re.search(r"^Input +5 presses, .* worst 130 ms, 1 late$", screen, re.M), screen
    assert "game (40) was still for 400 ms at 0.750 s, waiting for a timer" in screen
    assert marks(screen, "game", pattern=r"~+|\?+") == [("~", 0.75), ("?", 1.6)]
    assert marks(screen, "game", "presses", r"\|+|\^+") == [
        ("|", 0.1), ("|", 0.3), ("|", 0.7), ("|", 0.9), ("^", 1.5)]
    terminal.keys("Enter")
    terminal.expect("75%  inflate (libz.so.1)", "100%  load_level (game)")
    terminal.keys("Escape")
    terminal.expect("[Hitches]")
    terminal.keys("T")
    terminal.expect("[Input]", "Lag  p50 20.0 ms")


def test_a_real_hitch_is_explained_on_the_first_screen_and_one_key_away(browse, terminal):
    faults = injected(LOADER)
    screen = browse(LOADER)
    assert re.search(r"Culprit\n.* game \(\d+\) +computing +asset-loader", screen), screen
    terminal.keys("Enter")
    lane = re.search(r"asset-loader \(\d+\) .*█.* (\d+) ms computing", painted(terminal, "Try"))
    assert int(lane[1]) == pytest.approx(max(fault["ms"] for fault in faults), rel=0.2)
    terminal.keys("Enter", "t", "t", "Enter")
    terminal.expect("Slowest frame")


def test_a_freeze_with_no_end_is_a_block_and_its_stream_is_drawn(vgpumon, browse, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    streams = snapshot["total"]["streams"]
    streams[1:1] = [{**streams[0], "id": 10 + i} for i in range(8)]
    freeze = snapshot["hitches"]["worst"][0]
    freeze["ended"] = False
    freeze["duration_ns"] = freeze["gaps"][0]["duration_ns"] = 4 * 10**9
    screen = browse(save(snapshot, tmp_path / "frozen.json"))
    assert re.search(r"^game .*\n 4.00 s┌ +▇{20,}\n", screen, re.M), screen
    assert screen.count("frame time") + int(re.search(r"\+(\d) more", screen)[1]) == 10


@pytest.mark.parametrize("lines", [24, 60])
def test_each_queue_graph_begins_on_the_line_of_its_label(browse, terminal, lines):
    terminal.resize(80, lines)
    browse("flip-6.12")
    terminal.keys("7")
    screen = painted(terminal, "Busiest", "virtio0 control", "virtio0 cursor", "CPU 1")
    tops = re.findall(r"^(.*)[┌[].* \S+$", screen, re.M)
    assert [top.split()[0] for top in tops] == \
        ["rate", "depth", "unfenced", "fenced", "rate", "depth", "unfenced"]
    assert ("└" in screen) == (lines > 24) and "more lines" not in screen


def test_the_first_screen_counts_the_findings_that_it_has_no_room_for(
        vgpumon, browse, tmp_path):
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    snapshot["findings"] = [{"severity": "warning", "rule": "some-rule", "message": "m" * 99}] * 9
    snapshot["total"]["verdict"]["finding"] = None
    screen = browse(save(snapshot, tmp_path / "many.json"))
    left_out = int(re.search(r"(\d) more findings on page 5", screen)[1])
    assert screen.count("some-rule") + left_out == 9


def test_keys_reach_every_page(browse, terminal):
    browse("gpu-hang-6.12")
    for key, *texts in [("2", "[Types]", "p99", "Latency over time"), ("t", "[Slowest]", "Reply"),
                        ("Tab", "[Processes]", "Threads of"), ("t", "Wait for a CPU"),
                        ("Right", "TRANSFER_TO_HOST_2D", "includes queueing"),
                        ("5", "host-stall", "Try"), ("6", "Losses"), ("?", "Keys", "Terms"),
                        ("?", "Losses"), ("Tab", "Busiest"), ("Tab", "ERROR"), ("Left", "Busiest"),
                        ("w", "last ")]:
        terminal.keys(key)
        terminal.expect(*texts)
        terminal.until(lambda screen: "Quit" in screen.splitlines()[23])


def test_the_histogram_follows_the_selection(browse, terminal):
    browse("flip-6.12")
    terminal.keys("2")
    first, second, third, *_ = table_rows(painted(terminal, "[Types]"))
    for row in first, second, third:
        name = re.search("[A-Z][A-Z_23]{5,}", row)[0]
        terminal.expect(f"\n{name}  p50 ")
        terminal.keys("Down")


def test_the_selection_passes_rows_that_read_alike(vgpumon, browse, terminal, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.1")
    snapshot["total"]["slowest"] = snapshot["total"]["slowest"][:1] * 4
    browse(save(snapshot, tmp_path / "alike.json"))
    terminal.keys("2", "t", "j", "j", "j")
    assert "4 of 4" in painted(terminal, "[Slowest]")


def test_sorting_and_filtering(browse, terminal):
    def ids(screen):
        return [int(row.split()[0]) for row in table_rows(screen)]

    browse("cpu-hog-6.12")
    terminal.keys("3")
    assert "hog" in table_rows(painted(terminal, "CPU▼"))[0]
    terminal.keys("S", "S", "S")
    falling = ids(painted(terminal, "PID▼"))
    terminal.keys("r")
    rising = ids(painted(terminal, "PID▲"))
    assert len(rising) > 4 and rising == sorted(rising) and falling == sorted(falling)[::-1]
    terminal.keys("/", "H", "o", "q", "BSpace", "g", "Enter")
    rows = table_rows(painted(terminal, "Filter: Hog  (Esc"))
    assert {row.split()[1] for row in rows} == {"hog"}
    terminal.keys("Escape")
    terminal.until(lambda screen: "Filter: " not in screen)
    assert ids(painted(terminal)) == rising


def test_a_key_saves_a_snapshot(browse, terminal):
    browse("flip-6.12")
    terminal.keys("d")
    terminal.expect(".json")
    [path] = Path(terminal.state("pane_current_path")).glob("*.json")
    assert json.loads(path.read_text())["format"] == "vgpumon-snapshot"


def test_it_follows_resizes(browse, terminal):
    small = browse("flip-6.12")
    terminal.resize(140, 50)
    terminal.until(lambda screen: "Quit" in screen.splitlines()[-1])
    large = painted(terminal)
    assert max(map(len, large.splitlines())) == 140
    assert large.count("│") > small.count("│")
    terminal.resize(12, 3)
    terminal.until(lambda screen: "1-7" in screen.splitlines()[-1])
    terminal.resize(80, 24)
    terminal.until(lambda screen: screen == small)


@pytest.mark.parametrize("end", ["q", "C-c", signal.SIGTERM])
def test_every_exit_restores_the_terminal(browse, terminal, end):
    modes = terminal.modes()
    browse("flip-6.12")
    assert terminal.modes() != modes and terminal.state("cursor_flag") == "0"
    if isinstance(end, str):
        terminal.keys(end)
    else:
        os.kill(foreground_pid(terminal), end)
    expect_restored(terminal, modes)


def test_a_stopped_terminal_does_not_block_the_exit(browse, terminal):
    modes = terminal.modes()
    browse("flip-6.12")
    terminal.keys("C-s", "2")
    os.kill(foreground_pid(terminal), signal.SIGTERM)
    wait_for(lambda: terminal.modes() == modes and terminal.state("pane_current_command") == "dash")


def foreground_pid(terminal):
    status = Path(f"/proc/{terminal.state('pane_pid')}/stat").read_text()
    pid = int(status.rpartition(")")[2].split()[5])
    assert pid > 1
    return pid


def test_suspending_restores_the_terminal_and_resuming_redraws(browse, terminal):
    modes = terminal.modes()
    before = browse("flip-6.12")
    for _ in range(2):
        terminal.keys("C-z")
        expect_restored(terminal, modes)
        terminal.type("fg")
        terminal.until(lambda screen: screen == before)
    terminal.keys("Right")
    terminal.expect("[Types]")


def test_it_ends_when_the_terminal_goes(browse, terminal):
    terminal.type("trap '' HUP")
    browse("flip-6.12")
    command_line = Path(f"/proc/{foreground_pid(terminal)}/cmdline")
    terminal.tmux("new-window", "cat", ";", "kill-window", "-t", ":0")

    def has_ended():
        try:
            return not command_line.read_bytes()
        except OSError:
            return True
    wait_for(has_ended)


@pytest.mark.parametrize("environment, coloured", [("", True), ("NO_COLOR=1", False)])
def test_no_color(browse, terminal, environment, coloured):
    browse("gpu-hang-6.12", environment)
    assert bool(COLOUR.search(terminal.screen(styled=True))) == coloured


def test_with_no_terminfo_it_prints_text(vgpumon, terminal):
    terminal.type("TERM=no-such-terminal " +
                  shlex.join([str(vgpumon), "--browse", str(recording("flip-6.12"))]))
    terminal.expect("--full for every figure", "\nprompt>")


@pytest.mark.parametrize("locale, name", [("C.UTF-8", "画面"), ("C", "\\xe7\\x94\\xbb")])
def test_names_are_wide_or_ascii_by_the_locale(vgpumon, browse, terminal, tmp_path, locale, name):
    snapshot = with_strings(snapshot_of(vgpumon, "flip-6.12"),
                            lambda _, old: "画面" if old == "load" else old)
    screens = browse(save(snapshot, tmp_path / "wide.json"), f"LC_ALL={locale}")
    terminal.keys("2")
    screens += painted(terminal, "Latency over time")
    terminal.keys("3", "/", *"画", "Enter")
    screens += painted(terminal, name, "Esc clears")
    assert screens.isascii() == (locale == "C")
    if locale != "C":
        header, row = terminal.screen().splitlines()[2:4]
        assert len(row) + 2 == len(header)


def test_recorded_names_stay_text(browse, terminal):
    browse(ODD_NAMES)
    terminal.keys("3", "/", "r", "e", "d", "Enter")
    terminal.expect("\\x1b[31mred\\x1b[2J", "1 Frames")


def test_every_string_of_a_saved_snapshot_stays_text(vgpumon, browse, terminal, tmp_path):
    terminal.resize(200, 60)
    browse(save(hostile_snapshot(vgpumon), tmp_path / "hostile.json"))
    terminal.keys("5")
    terminal.expect("Evidence", "%n\\x1b[2J\\xc2\\x9b", "1 Frames", "Quit")
