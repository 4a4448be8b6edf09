"""Live costs on this machine's kernel: under a storm of context switches, and idle."""
import json
import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from scripts.benchmarks.measure import (BUILD, MB, VGPUMON, WORK, Figures, interleave, table,
                                        target)
from scripts.benchmarks.tracers import (AS_VGPUMON, INSTANCES, LIFETIME_EVENTS, SCHED_EVENTS,
                                        Process, instance, kernel_count, running)

ALL_EVENTS = SCHED_EVENTS + LIFETIME_EVENTS
ROUND_TRIPS = 300_000
DRAIN_S = 0.5
IDLE_S = 20
RUN_QUEUE_HISTOGRAM = """
tracepoint:sched:sched_waking { @since[args->pid] = nsecs; }
tracepoint:sched:sched_switch {
    if (args->prev_state == 0) { @since[args->prev_pid] = nsecs; }
    $since = @since[args->next_pid];
    if ($since) { @wait = hist(nsecs - $since); delete(@since[args->next_pid]); }
}"""


def load() -> Figures:
    return {"seconds": float(subprocess.check_output([BUILD / "tests/pingpong", str(ROUND_TRIPS)]))}


def unread(events: Sequence[str], settings: Mapping[str, str]) -> Figures:
    with instance(events, settings):
        return load()


def beside(tool: Process) -> Figures:
    before_ns = tool.cpu_ns()
    figures = load()
    time.sleep(DRAIN_S)
    return figures | {"cpu_ns": tool.cpu_ns() - before_ns, "mb": tool.peak_mb()}


def reading(tool: Process, path: Path) -> Figures:
    before = kernel_count(path, "read events")
    figures = beside(tool)
    events = kernel_count(path, "read events") - before
    return figures | {"events": events, "ns": figures["cpu_ns"] / max(events, 1),
                      "lost": kernel_count(path, "overrun", "commit overrun", "dropped events")}


def vgpumon(*options: str, program: str | Path = VGPUMON) -> Figures:
    snapshot = WORK / "live.json"
    with running([program, "--live", "--json", snapshot, *options], 1.2) as tool:
        figures = reading(tool, INSTANCES / f"vgpumon_{tool.pid}")
    own = json.loads(snapshot.read_text())["health"]["self"]
    return figures | {"calls": own["read_calls"], "buffer_mb": own["buffer_bytes"] / MB}


def cat() -> Figures:
    with instance(ALL_EVENTS, AS_VGPUMON) as path, \
            running(["cat", path / "trace_pipe"], 0.2) as tool:
        return reading(tool, path)


def peer(settle_s: float, *command: str | Path) -> Figures:
    with running(command, settle_s) as tool:
        return beside(tool)


def under_load(rounds: int, other: Path | None) -> None:
    others = {"the other vgpumon": partial(vgpumon, program=other)} if other else {}
    perf_data = WORK / "perf.data"
    results = interleave(rounds, {
        "no tracing": load,
        "events on, no reader": partial(unread, ALL_EVENTS, AS_VGPUMON),
        "vgpumon": vgpumon,
        **others,
        "vgpumon --no-uring": partial(vgpumon, "--no-uring"),
        "vgpumon --no-sched": partial(vgpumon, "--no-sched"),
        "cat trace_pipe": cat,
        "bpftrace": partial(peer, 2, "bpftrace", "-e", RUN_QUEUE_HISTOGRAM),
        "perf record": partial(peer, 1, "perf", "record", "-a", "-B", "-N", "-o", perf_data,
                               "-e", "sched:sched_switch,sched:sched_waking"),
    })
    for path in WORK.glob("perf.data*"):
        path.unlink()
    ours, plain = results["vgpumon"], results["vgpumon --no-uring"]
    del results["vgpumon --no-sched"]["ns"]

    def cell(figures: Figures, key: str, decimals: int = 0) -> str:
        return f"{figures[key]:.{decimals}f}" if key in figures else "-"
    table(f"Live, under pingpong: {ours['events'] / ours['seconds']:,.0f} events a second",
          ["load's time", "ns an event", "most lost", "MB", "read calls"], {
              name: [f"{it['seconds'] / results['no tracing']['seconds']:.2f}", cell(it, "ns"),
                     cell(it, "lost"), cell(it, "mb", 1), cell(it, "calls")]
              for name, it in results.items()
          })
    print(f"  The kernel's buffers take {ours['buffer_mb']:.1f} MB more. io_uring takes "
          f"{ours['calls'] / plain['calls']:.3f} of the calls of read(2), and "
          f"{ours['ns'] / plain['ns']:.2f} of the CPU.")
    target("CPU for an event, over cat's", ours["ns"] / results["cat trace_pipe"]["ns"], 1 / 45)
    for name in others:
        target(f"CPU for an event, over {name}'s", ours["ns"] / results[name]["ns"], 1)
    target("events lost", ours["lost"], 0)
    target("load's time, over that with no reader",
           ours["seconds"] / results["events on, no reader"]["seconds"], 1.05)
    for name in "cat trace_pipe", "bpftrace", "perf record":
        target(f"load's time, over that with {name}", ours["seconds"] / results[name]["seconds"], 1)
    target("live memory, MB", ours["mb"], 12)


def kernel_costs(rounds: int) -> None:
    """What each event and each setting of the instance costs the load, with no reader."""
    variants = {
        "sched_switch": (SCHED_EVENTS[:1], AS_VGPUMON),
        "and sched_waking": (SCHED_EVENTS, AS_VGPUMON),
        "and the lifetime events (vgpumon's)": (ALL_EVENTS, AS_VGPUMON),
        "those, and sched_wakeup": (ALL_EVENTS + ["sched/sched_wakeup"], AS_VGPUMON),
        "those, on the local clock": (ALL_EVENTS, AS_VGPUMON | {"trace_clock": "local"}),
        "those, with 1 MiB buffers": (ALL_EVENTS, AS_VGPUMON | {"buffer_size_kb": "1024"}),
    }
    results = interleave(rounds, {"no tracing": load} | {
        name: partial(unread, *variant) for name, variant in variants.items()})
    table("The kernel's part", ["load's time"], {
        name: [f"{it['seconds'] / results['no tracing']['seconds']:.2f}"]
        for name, it in results.items()
    })


def discard(fd: int) -> None:
    with suppress(OSError):
        while os.read(fd, 65536):
            pass


def idling(*options: str, on_terminal: bool = False) -> Figures:
    far, near = os.openpty()
    threading.Thread(target=discard, args=(far,), daemon=True).start()
    with running(["env", "TERM=xterm", VGPUMON, "--live", *options], 2,
                 near if on_terminal else subprocess.DEVNULL) as tool:
        cpu_ns, wakeups = tool.cpu_ns(), tool.wakeups()
        time.sleep(IDLE_S)
        figures = {"percent": (tool.cpu_ns() - cpu_ns) / IDLE_S / 1e7,
                   "wakeups": (tool.wakeups() - wakeups) / IDLE_S, "mb": tool.peak_mb()}
    os.close(near)
    return figures


def idle() -> None:
    results = {
        "text reports": idling(),
        "--quiet --prometheus --flight": idling("--quiet", "--prometheus", f"{WORK}/idle.prom",
                                                "--flight", f"{WORK}/flight"),
        "the full-screen view": idling(on_terminal=True),
    }
    table(f"Idle, over {IDLE_S} s", ["% of a core", "wake-ups/s", "MB"], {
        name: [f"{it['percent']:.3f}", f"{it['wakeups']:.1f}", f"{it['mb']:.1f}"]
        for name, it in results.items()
    })
    for name in "text reports", "the full-screen view":
        target(f"idle CPU with {name}, % of a core", results[name]["percent"], 0.12)
    target("idle wake-ups a second", max(it["wakeups"] for it in results.values()), 10)
