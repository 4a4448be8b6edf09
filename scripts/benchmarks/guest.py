"""What the monitor does to a program's frame times, in an emulated guest."""
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from scripts.benchmarks.measure import table, target

MONITORS = {"none": "no monitor", "text": "text reports", "screen": "the full-screen view"}


def percentiles_ms(path: Path) -> list[float]:
    times = map(int, path.read_text().split())
    return statistics.quantiles([(end - start) / 1e6 for start, end in pairwise(times)], n=100)


def frame_times(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as job:
        subprocess.run(["scripts/guest", "-t", "0", "-j", job, "bash",
                        "/src/tests/guest/scenarios/frame-times.sh", str(rounds)],
                       check=True, stdin=subprocess.DEVNULL)
        runs = {key: [percentiles_ms(path) for path in Path(job).glob(f"{key}-*.times")]
                for key in MONITORS}
    p50, p99 = ({key: statistics.median(run[index] for run in runs[key]) for key in MONITORS}
                for index in (49, 98))
    table("Frame times at 60 a second, in a guest", ["median, ms", "p99, ms", "ratio"], {
        name: [f"{p50[key]:.2f}", f"{p99[key]:.2f}", f"{p99[key] / p99['none']:.3f}"]
        for key, name in MONITORS.items()})
    for key in "text", "screen":
        target(f"p99 with {MONITORS[key]}, over that with none", p99[key] / p99["none"], 1.05)
