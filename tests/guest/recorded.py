"""The events and facts of a scenario's recording, as trace-cmd reads them."""
import re
import subprocess
from types import SimpleNamespace

from results import Run
from witness import Witness

END_BLOCKED, END_STOPPED = 3, 5
LINE = re.compile(r".*-(\d+) +\[\d+\] +(\d+)\.(\d{9}): (\w+): +(.*)")


def events(job, monitor, name, **wanted):
    assert Run(job, monitor).status == 0
    report = subprocess.check_output(["trace-cmd", "report", "-t", job / f"{monitor}.dat"],
                                     text=True, errors="replace")
    found = [{"ns": int(match[2] + match[3]), "task": int(match[1]),
              **{key: int(value) if value.isdigit() else value
                 for key, value in re.findall(r"(\w+)=([^ ,]*)", match[5])}}
             for match in map(LINE.fullmatch, report.split("\n")) if match and match[4] == name]
    return [SimpleNamespace(**event) for event in found if wanted.items() <= event.items()]


def marks_ns(job):
    marks = Witness(job / "witness.txt").select("tracing_mark_write")
    return {mark.text: round(mark.seconds * 1e9) for mark in marks}
