"""Chooses and runs the benchmarks. scripts/bench is the way in."""
import argparse
import os
import sys
from pathlib import Path

from scripts.benchmarks import files, guest, live, stacks
from scripts.benchmarks.measure import WORK, missed

PARTS = ["file", "scale", "hostile", "guest", "live", "events", "idle", "stacks"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--file", type=Path, help="in place of one recorded in a guest")
    parser.add_argument("--against", type=Path, help="another vgpumon, to measure live as well")
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    options = parser.parse_args()
    parts = options.parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if os.geteuid() and set(parts) & {"live", "events", "idle", "stacks"}:
        parser.error("live, events, idle and stacks need root; use sudo, or name the other parts")

    WORK.mkdir(parents=True, exist_ok=True)
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs; medians of {options.rounds} rounds")
    if "file" in parts:
        files.against_trace_cmd(options.file or files.record_busy_guest(), options.rounds)
    if "scale" in parts:
        files.scaling(options.rounds)
    if "hostile" in parts:
        files.hostile(options.rounds)
    if "guest" in parts:
        guest.frame_times(options.rounds)
    if "live" in parts:
        live.under_load(options.rounds, options.against)
    if "events" in parts:
        live.kernel_costs(options.rounds)
    if "idle" in parts:
        live.idle()
    if "stacks" in parts:
        stacks.sampling(options.rounds)
        stacks.in_guest(options.rounds)
    print("\nMissed: " + "; ".join(missed) if missed else "\nEvery target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
