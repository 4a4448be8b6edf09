"""scripts/run, and the live view on a serial console, in a real terminal."""
import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from tmux import Terminal

ROOT = Path(__file__).resolve().parents[2]
BOOT_PATIENCE_S = 150
FUNCTION = "inflate (libz), called from load_level"
FLIPS = re.compile(r"display +frame time, typically [1-9]")


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.close()


def await_figures(terminal):
    deadline = time.monotonic() + BOOT_PATIENCE_S
    while not FLIPS.search(screen := terminal.screen()):
        assert time.monotonic() < deadline, screen
        time.sleep(0.5)
    return screen


def stays_for_three_intervals(terminal, screen):
    time.sleep(1.5)
    return terminal.screen() == screen


def test_a_new_user_sees_a_real_hitch_explained(terminal, tmp_path):
    terminal.type(f"{ROOT}/scripts/run --interval 0.5 --json end.json; echo status $?")
    assert not await_figures(terminal).isascii()

    terminal.keys("p")
    terminal.expect("PAUSED")
    terminal.until(lambda screen: stays_for_three_intervals(terminal, screen))
    terminal.keys("p", "d")
    terminal.until(lambda screen: "PAUSED" not in screen and any(tmp_path.glob("vgpumon-*.json")))
    terminal.expect("asset-loader")

    terminal.keys("q")
    assert "asset-loader" in terminal.expect("status 0")
    snapshot = json.loads((tmp_path / "end.json").read_text())
    assert any(FUNCTION in finding["message"] for finding in snapshot["findings"])
    control = snapshot["total"]["queues"][0]
    assert control["answered"] > 0 and control["processes"][0]["name"] == "game"


@pytest.mark.matrix
def test_without_a_terminal_it_ends_with_a_hitch_explained(tmp_path):
    report = subprocess.check_output([ROOT / "scripts/run"], cwd=tmp_path, text=True,
                                     stdin=subprocess.DEVNULL, timeout=2 * BOOT_PATIENCE_S)
    assert "game" in report and "asset-loader" in report and FUNCTION in " ".join(report.split())


def test_a_serial_console_gets_plain_ascii(terminal, vgpumon_path):
    terminal.type(f"{ROOT}/scripts/guest -i -k 6.1 -b {vgpumon_path.parent} "
                  "sh -c 'setsid load flip 0 & exec vgpumon --live'; echo status $?")
    screen = await_figures(terminal)
    assert "1 Frames" in screen and screen.isascii()
    terminal.keys("C-c")
    terminal.expect("status 0")
