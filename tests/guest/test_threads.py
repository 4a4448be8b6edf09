"""All of the live monitor's threads at once, under ThreadSanitizer."""
import os
import subprocess
from pathlib import Path

import pytest
from results import Run

pytestmark = pytest.mark.matrix


def test_no_thread_races_with_another(guest, vgpumon_path):
    root, build = Path(__file__).resolve().parents[2], vgpumon_path.parent / "tsan"
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", root,
                    f"BUILD={os.path.relpath(build, root)}", "SANITIZE=thread", "CFLAGS=-O1 -g"],
                   check=True)
    job = guest("threads", "6.12")
    assert [path.read_text() for path in job.glob("races*")] == []
    for name in "text", "screen":
        assert Run(job, name).status == 0
        assert Run(job, name).queue()["answered"] > 60
