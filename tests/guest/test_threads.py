"""All of the live monitor's threads at once, under ThreadSanitizer."""
import os
import subprocess
from pathlib import Path

from results import Run


def test_no_thread_races_with_another(guest, vgpumon_path):
    build = vgpumon_path.parent / "tsan"
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", Path(__file__).parents[2],
                    f"BUILD={build}", "SANITIZE=thread", "CFLAGS=-O1 -g"], check=True)
    job = guest("threads", "6.12")
    assert [path.read_text() for path in job.glob("races*")] == []
    for name in "text", "screen":
        assert Run(job, name).status == 0
        assert Run(job, name).queue()["answered"] > 60
