"""What stacks cost: the sampling on this machine's kernel, and the whole of it in a guest."""
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from scripts.benchmarks.measure import BUILD, Figures, table, target

PAIRS_IN_ROUND = 40
STILL_S = 5
FACT = re.compile(r"(\d+\.\d+): vgpumon_(stacks|heartbeat): "
                  r"(?:.*until_ns=(\d+) comm=asset-loader)?")


def sampling(rounds: int) -> None:
    lines = subprocess.check_output([BUILD / "tests/sampling-cost", str(PAIRS_IN_ROUND * rounds)])
    ratios = [int(sampled) / int(plain) for plain, sampled in map(bytes.split, lines.splitlines())]
    quartiles = statistics.quantiles(ratios)
    table(f"A CPU-bound program's time when sampled, over {len(ratios)} pairs",
          ["quartile 1", "median", "quartile 3"],
          {"ratio": [f"{ratio:.4f}" for ratio in quartiles]})
    target("its slowdown, %", 100 * (quartiles[1] - 1), 1)


def seconds_to_function(recording: Path, end_ns: int) -> float:
    """A fact is dated at the round before the one that reads it, which ends at a heartbeat."""
    report = subprocess.check_output(["trace-cmd", "report", recording], text=True)
    has_come = False
    for time, kind, until_ns in FACT.findall(report):
        if has_come and kind == "heartbeat":
            return float(time) - end_ns / 1e9
        has_come |= int(until_ns or 0) >= end_ns
    return float("inf")


def figures_of(job: Path, name: str, orders: dict[str, list[str]]) -> Figures:
    before, after = (list(map(int, line.split()))
                     for line in (job / f"{name}.still").read_text().splitlines())
    rings = re.findall(r"^(\w+)-(\w+)", (job / f"{name}.rings").read_text(), re.M)
    return {
        "work": int((job / f"{name}.work").read_text()) / 1e9,
        "timers": (after[0] - before[0]) / STILL_S,
        "wakeups": (after[1] - before[1]) / STILL_S,
        "rings": sum(int(end, 16) - int(start, 16) for start, end in rings) / 2**20,
        "lost": json.loads((job / f"{name}.json").read_text())["health"]["lost_events"],
        "delay": seconds_to_function(job / f"{name}.dat", int(orders[name][1])),
    }


def summary(runs: list[Figures]) -> Figures:
    """Medians; but the worst, where one bad round is what matters."""
    return {key: max(run[key] for run in runs) if key in ("lost", "delay")
            else statistics.median(run[key] for run in runs) for key in runs[0]}


def in_guest(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder)
        subprocess.run(["scripts/guest", "-t", "0", "-j", job, "bash",
                        "/src/tests/guest/scenarios/stacks-cost.sh", str(rounds)],
                       check=True, stdin=subprocess.DEVNULL)
        orders = {words[0]: words[1:]
                  for words in map(str.split, (job / "orders.log").read_text().splitlines()[1:])}
        runs = {mode: [figures_of(job, f"{mode}-{number}", orders) for number in range(rounds)]
                for mode in ("stacks", "no-stacks")}
        deadlock_s = float((job / "deadlock.said").read_text()) - int(orders["deadlock"][0]) / 1e9
    on, off = summary(runs["stacks"]), summary(runs["no-stacks"])
    columns = {"work": "CPU-bound, s", "timers": "still: timers/s", "wakeups": "wake-ups/s",
               "rings": "rings, MiB", "lost": "most lost"}
    table("Stacks in an emulated guest", list(columns.values()), {
        name: [f"{it[key]:.2f}" for key in columns]
        for name, it in (("vgpumon", on), ("vgpumon --no-stacks", off))})
    # Over 5 s, one tick more or less of either run's timers is within the count.
    target("more wake-ups a second on a still screen", on["wakeups"] - off["wakeups"], 0.5)
    target("rings, MiB", on["rings"], 32)
    target("events lost while unwinding", on["lost"], 0)
    target("longest time from a hitch's end to its function, s", on["delay"], 2)
    target("time from a deadlock to its line, s", deadlock_s, 3)
