"""Reads what a scenario left of one run of vgpumon."""
import json
import subprocess

from slow_host import excuses_finding

# The kernels whose events have a sequence number, which came with Linux 6.3.
WITH_SEQNO = {"6.12", "7"}


class Run:
    def __init__(self, job, name):
        self.job, self.name = job, name

    def text(self, suffix):
        return (self.job / f"{self.name}.{suffix}").read_text(errors="replace")

    @property
    def status(self):
        return int(self.text("status"))

    @property
    def snapshot(self):
        return json.loads(self.text("json"))

    def findings(self, rule):
        return [finding for finding in self.snapshot["findings"] if finding["rule"] == rule]

    def finding(self, rule):
        found = self.findings(rule)
        assert found, f"no {rule} among {self.snapshot['findings']}"
        return found[0]

    def problems(self):
        """The rules of its errors and warnings, less those that a slow host accounts for."""
        snapshot = self.snapshot
        return {finding["rule"] for finding in snapshot["findings"]
                if finding["severity"] != "advice"
                and not excuses_finding(self.job, snapshot, finding)}

    def queue(self, name="control"):
        queues = [queue for queue in self.snapshot["total"]["queues"] if queue["queue"] == name]
        return queues[0] if queues else {"queued": 0, "answered": 0, "commands": []}

    def answered(self, kind):
        return sum(command["latency_ns"]["count"] for command in self.queue()["commands"]
                   if command["type"] == kind)


def analyse(vgpumon, path):
    """Returns the exit status and the snapshot."""
    done = subprocess.run([vgpumon, "--json", "-", path], capture_output=True)
    return done.returncode, json.loads(done.stdout)


def report_lines(path):
    """Every event of a trace.dat, as trace-cmd lists them."""
    text = subprocess.check_output(["trace-cmd", "report", path]).decode(errors="replace")
    return [line for line in text.splitlines() if ": " in line and "] " in line]


def assert_counts_match(run, witness, since=None):
    for index, name in enumerate(["control", "cursor"]):
        before = since.queue(name) if since else {"queued": 0, "answered": 0}
        assert run.queue(name)["queued"] - before["queued"] == witness.queued(vq=index), name
        assert run.queue(name)["answered"] - before["answered"] == witness.answered(vq=index), name


def assert_tracefs_unchanged(job):
    assert (job / "after.txt").read_text() == (job / "before.txt").read_text()
