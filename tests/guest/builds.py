"""Builds what only some guests need."""
import functools
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def make(*command):
    subprocess.run(command, cwd=ROOT, check=True)


def build_for(machine, vgpumon_path):
    """Returns the folder whose programs run on that machine."""
    if machine == "amd64":
        return vgpumon_path.parent
    make(ROOT / "scripts/cross-make", "arm64", "all", "static", "helpers")
    return ROOT / "build/arm64"
