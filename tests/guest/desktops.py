"""The boots of scenarios/desktops.sh. Between them, a few cover each desktop, device, kernel,
machine and keyboard. Every test file that asks for one of a boot's scenes shares that boot.
"""
from collections import namedtuple

import pytest
from builds import build_for
from frame_logs import as_shown, read_frames, unconfirmed
from injected import read_log
from results import Run
from slow_host import ANY_BLAME, unexcused

Boot = namedtuple("Boot", "kernel machine gpu input system plan")
USUAL = [
    Boot("7", "amd64", "3d", "virtio", "light", "sway:faults,typing xorg:faults"),
    Boot("6.1", "amd64", "2d", "ps2", "light", "sway:faults weston:typing xorg:faults,typing"),
]
IN_THE_MATRIX = [
    Boot("6.1", "amd64", "3d", "usb", "light",
         "weston:long-typing sway:deadlock,held-up xorg:long-typing,harmless"),
    Boot("7", "amd64", "2d", "usb", "light",
         "sway:long-typing,harmless,faults-at-60 xorg:deadlock,held-up,faults-at-60"),
    Boot("7", "arm64-16k", "2d", "virtio", "light", "weston:typing sway:typing,faults xorg:typing"),
    Boot("7", "amd64", "3d", "virtio", "full", "sway:mixed,firefox"),
    Boot("6.1", "amd64", "3d", "usb", "full", "xorg:mixed,firefox,firefox-unpaced"),
    Boot("7", "amd64", "2d", "usb", "full", "sway:clicks xorg:clicks"),
    Boot("7", "amd64", "3d", "virtio", "full", "gnome:mixed,faults,typing"),
    Boot("6.12", "amd64", "3d", "virtio", "full", "kwin:mixed,faults,typing"),
]


class Scene(Run):
    """What one scene of desktop-scenes.sh left."""

    @property
    def log(self):
        return read_log(self.job / f"{self.name}.jsonl")

    @property
    def frames(self):
        return read_frames(self.job, self.name)

    def unconfirmed(self, hitches, programs=None, rests=()):
        """Those in which no program was late, either in drawing or on the display."""
        drawn = {name: self.frames[name] for name in programs or self.frames}
        hitches = unconfirmed(hitches, drawn, rests)
        recording = self.job / f"{self.name}.dat"
        return hitches and unconfirmed(hitches, as_shown(drawn, recording), rests)

    def false_alarms(self, hitches):
        """Those that neither the programs' frames nor a slow host bear out."""
        return unexcused(self.job, self.snapshot, self.unconfirmed(hitches), ANY_BLAME)


def on(*wanted):
    """Runs a test on each playing of these scenes. Its `scene` fixture is then `play`."""
    return pytest.mark.parametrize("playing", [
        pytest.param((boot, f"{desktop}-{scene}"), id="-".join([desktop, scene, *boot[:4]]),
                     marks=[] if boot in USUAL else [pytest.mark.matrix])
        for boot in USUAL + IN_THE_MATRIX
        for desktop, scenes in (word.split(":") for word in boot.plan.split())
        for scene in scenes.split(",") if scene in wanted])


def play(guest, playing, vgpumon_path):
    boot, name = playing
    job = guest("desktops", boot.kernel, boot.gpu, tuple(boot.plan.split()), machine=boot.machine,
                input=boot.input, system=boot.system, build=build_for(boot.machine, vgpumon_path),
                disk=100, timeout=1800 if boot.system == "full" else 600)
    return Scene(job, name)
