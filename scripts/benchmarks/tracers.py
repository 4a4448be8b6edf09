"""Starts tracers on this machine's kernel, each in a private instance, and reads their costs."""
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from scripts.benchmarks.measure import MB

INSTANCES = Path("/sys/kernel/tracing/instances")
SCHED_EVENTS = ["sched/sched_switch", "sched/sched_waking"]
LIFETIME_EVENTS = ["sched/sched_wakeup_new", "sched/sched_process_exec", "sched/sched_process_exit",
                   "task/task_newtask", "task/task_rename"]
AS_VGPUMON = {"trace_clock": "mono", "buffer_size_kb": "8192"}


@contextmanager
def instance(events: Sequence[str], settings: Mapping[str, str]) -> Iterator[Path]:
    path = INSTANCES / f"bench_{os.getpid()}"
    path.mkdir()
    try:
        for name, value in settings.items():
            (path / name).write_text(value)
        for event in events:
            (path / "events" / event / "enable").write_text("1")
        yield path
    finally:
        path.rmdir()


def kernel_count(path: Path, *labels: str) -> int:
    """Sums lines of an instance's per-CPU stats."""
    text = "".join(stats.read_text() for stats in path.glob("per_cpu/*/stats"))
    return sum(map(int, re.findall(rf"^(?:{'|'.join(labels)}): (\d+)", text, re.M)))


class Process:
    def __init__(self, pid: int):
        self.pid = pid

    def of_threads(self, name: str) -> list[str]:
        return [path.read_text() for path in Path(f"/proc/{self.pid}/task").glob(f"*/{name}")]

    def cpu_ns(self) -> int:
        return sum(int(text.split()[0]) for text in self.of_threads("schedstat"))

    def status(self, label: str) -> list[int]:
        return [int(re.findall(rf"^{label}:\s*(\d+)", text, re.M)[0])
                for text in self.of_threads("status")]

    def wakeups(self) -> int:
        return sum(self.status("voluntary_ctxt_switches"))

    def peak_mb(self) -> float:
        return self.status("VmHWM")[0] * 1024 / MB


@contextmanager
def running(command: Sequence[str | Path], settle_s: float,
            terminal: int = subprocess.DEVNULL) -> Iterator[Process]:
    child = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=subprocess.DEVNULL)
    try:
        time.sleep(settle_s)
        if child.poll() is not None:
            raise SystemExit(f"bench: {command[0]} does not run on this machine; try it by hand")
        yield Process(child.pid)
    finally:
        child.send_signal(signal.SIGTERM)
        child.wait()
