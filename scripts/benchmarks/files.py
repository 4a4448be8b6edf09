"""Analysing files: against trace-cmd, and as the input grows."""
import json
import subprocess
import time
from functools import partial
from pathlib import Path

from scripts.benchmarks.measure import (BUILD, MB, VGPUMON, WORK, Figures, interleave, table,
                                        target)

# How much dearer an event may get and still count as nearly flat.
NEARLY_FLAT = 1.5
BUSY_GUEST = """trace-cmd record -C mono -b 65536 -o /tmp/busy.dat -e sched_switch -e sched_waking \
    -e task_newtask -e task_rename -e sched_process_exit -e virtio_gpu \
    sh -c 'load flip 0 & pingpong 250000; kill $!' >/dev/null 2>&1 && cp /tmp/busy.dat /job"""


def record_busy_guest() -> Path:
    path = WORK / "busy.dat"
    if not path.exists():
        print("Recording flips beside a storm of context switches in a guest, once...", flush=True)
        subprocess.run(["scripts/guest", "-t", "900", "-j", WORK, "sh", "-c", BUSY_GUEST],
                       check=True, stdin=subprocess.DEVNULL)
    return path


def run(*command: str | Path, expected: int = 0) -> Figures:
    # Python's own child would start with Python's memory, so time(1) measures.
    peak = WORK / "peak"
    start = time.perf_counter()
    status = subprocess.call(["/usr/bin/time", "-q", "-f", "%M", "-o", peak, *command],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if status != expected:
        raise SystemExit(f"bench: {' '.join(map(str, command))} exited with {status}")
    return {"seconds": time.perf_counter() - start, "mb": int(peak.read_text()) * 1024 / MB}


def count_events(path: Path) -> int:
    output = subprocess.check_output([VGPUMON, "--json", "-", path])
    return int(json.loads(output)["health"]["events"])


def against_trace_cmd(path: Path, rounds: int) -> None:
    text = WORK / "busy.txt"
    with open(text, "wb") as output:
        subprocess.run(["trace-cmd", "report", path], check=True, stdout=output)
    results = interleave(rounds, {
        "vgpumon": partial(run, VGPUMON, path),
        f"vgpumon, on {text.stat().st_size / MB:.0f} MB of text": partial(run, VGPUMON, text),
        "trace-cmd report --profile": partial(run, "trace-cmd", "report", "--profile", path),
        "trace-cmd report": partial(run, "trace-cmd", "report", path),
    })
    ours, on_text, *_ = results.values()
    table(f"Analysing {path.name}, {count_events(path):,} events", ["seconds", "ratio", "MB"], {
        name: [f"{it['seconds']:.3f}", f"{it['seconds'] / ours['seconds']:.1f}", f"{it['mb']:.1f}"]
        for name, it in results.items()
    })
    target("time, over trace-cmd --profile's",
           ours["seconds"] / results["trace-cmd report --profile"]["seconds"], 1 / 10)
    target("time for text, over that for the trace.dat", on_text["seconds"] / ours["seconds"], 4)
    target("memory for a file, MB", ours["mb"], 16)


def generated(events: int, cpus: int, threads: int, in_flight: int) -> Path:
    path = WORK / f"generated-{events}-{cpus}-{threads}-{in_flight}.dat"
    if not path.exists():
        partial_path = path.with_suffix(".part")
        subprocess.run([BUILD / "tests/generate", partial_path,
                        *map(str, (events, cpus, threads, in_flight))], check=True)
        partial_path.rename(path)
    return path


def scaling(rounds: int) -> None:
    # Each is long enough to fill the rolling window, which is where memory stops growing.
    inputs = {
        "100 threads": (6_000_000, 2, 100, 0),
        "100 threads, 10 times the events": (60_000_000, 2, 100, 0),
        "50,000 threads": (6_000_000, 2, 50_000, 0),
        "2 CPUs, 512 threads": (6_000_000, 2, 512, 0),
        "256 CPUs, 512 threads": (6_000_000, 256, 512, 0),
        "1 command in flight": (6_000_000, 2, 100, 1),
        "512 commands in flight": (6_000_000, 2, 100, 512),
    }
    cases = {name: partial(run, VGPUMON, generated(*shape)) for name, shape in inputs.items()}
    with_json = "50,000 threads, with --json"
    inputs[with_json] = inputs["50,000 threads"]
    cases[with_json] = partial(run, VGPUMON, "--json", "-", generated(*inputs[with_json]))
    results = interleave(rounds, cases)
    table("Generated input", ["ns an event", "MB"], {
        name: [f"{it['seconds'] * 1e9 / inputs[name][0]:.0f}", f"{it['mb']:.1f}"]
        for name, it in results.items()
    })

    def ratio(key: str, larger: str, smaller: str) -> float:
        return results[larger][key] / results[smaller][key]
    longer = "100 threads, 10 times the events"
    target("time for 10 times the events", ratio("seconds", longer, "100 threads"), 11)
    target("memory for 10 times the events", ratio("mb", longer, "100 threads"), 1.1)
    target("cost with 256 CPUs", ratio("seconds", "256 CPUs, 512 threads", "2 CPUs, 512 threads"),
           NEARLY_FLAT)
    target("cost with 50,000 threads", ratio("seconds", "50,000 threads", "100 threads"),
           NEARLY_FLAT)
    target("memory with 50,000 threads, MB", results["50,000 threads"]["mb"], 64)
    target("cost with 512 commands in flight",
           ratio("seconds", "512 commands in flight", "1 command in flight"), NEARLY_FLAT)


def hostile(rounds: int) -> None:
    """Small files that are made to cost much."""
    cpus, snapshot = WORK / "cpus.txt", WORK / "dense.json"
    cpus.write_text("".join(
        f"a-{n % 4096 + 1} [{n % 4096:03}] d..2. {100 + n}.000000: sched_switch: prev_comm=a "
        f"prev_pid={n % 4096 + 1} prev_prio=120 prev_state=R ==> next_comm=a "
        f"next_pid={n % 4096 + 1} next_prio=120\n" for n in range(20_000)))
    dense = json.loads(Path("tests/fixtures/formats/snapshot-v1.json").read_text())
    dense["findings"] = [{}] * 1_500_000
    snapshot.write_text(json.dumps(dense))
    results = interleave(rounds, {
        f"{cpus.stat().st_size / MB:.0f} MB of text, 4096 CPUs": partial(run, VGPUMON, cpus),
        f"a dense snapshot of {snapshot.stat().st_size / MB:.0f} MB, refused":
            partial(run, VGPUMON, snapshot, expected=1),
    })
    table("Hostile input", ["seconds", "MB"], {
        name: [f"{it['seconds']:.3f}", f"{it['mb']:.1f}"] for name, it in results.items()})
    target("seconds for either", max(it["seconds"] for it in results.values()), 1)
