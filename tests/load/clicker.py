"""A GTK 3 program that fills the screen with a button, and computes on every other click.

    python3 clicker.py LOG MILLISECONDS

LOG is as editor.c's, with "click" for a key.
"""
import itertools
import json
import os
import sys
import time
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402 (The version must be chosen first.)

TASK = {"pid": os.getpid(), "tid": os.getpid(), "name": Path("/proc/self/comm").read_text().strip()}


def handle(button, turns):
    turn, start_ns = next(turns), time.monotonic_ns()
    late_ms = int(sys.argv[2]) * (turn % 2)
    with open(sys.argv[1], "a") as log:
        print(json.dumps({"key": "click", "read_ns": start_ns, "ms": late_ms, "task": TASK}),
              file=log)
    while time.monotonic_ns() < start_ns + late_ms * 1_000_000:
        pass
    button.set_label(str(turn))


def main():
    window, button = Gtk.Window(), Gtk.Button(label="ready")
    # "clicked" comes with the release, by when the button's new look has answered the press.
    button.connect("pressed", handle, itertools.count())
    window.add(button)
    window.fullscreen()
    window.show_all()
    GLib.idle_add(Path(sys.argv[1]).touch)
    Gtk.main()


main()
