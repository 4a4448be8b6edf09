"""What a recording holds, worked out from trace-cmd's report with none of vgpumon's code.

    python3 tests/reference.py FILE.dat

Percentiles are exact nearest ranks. A task's run_ns leaves out slices cut by either end of the
recording or by lost events. Transfers count answered commands of known size, so they need the
cmd_body probe. Pairing without seqno is only right for recordings that lost nothing.
"""
import functools
import json
import re
import struct
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

# From the virtio specification, which numbers each group consecutively.
GROUPS = {
    0x100: """GET_DISPLAY_INFO RESOURCE_CREATE_2D RESOURCE_UNREF SET_SCANOUT RESOURCE_FLUSH
        TRANSFER_TO_HOST_2D RESOURCE_ATTACH_BACKING RESOURCE_DETACH_BACKING GET_CAPSET_INFO
        GET_CAPSET GET_EDID RESOURCE_ASSIGN_UUID RESOURCE_CREATE_BLOB SET_SCANOUT_BLOB""",
    0x200: """CTX_CREATE CTX_DESTROY CTX_ATTACH_RESOURCE CTX_DETACH_RESOURCE RESOURCE_CREATE_3D
        TRANSFER_TO_HOST_3D TRANSFER_FROM_HOST_3D SUBMIT_3D RESOURCE_MAP_BLOB
        RESOURCE_UNMAP_BLOB""",
    0x300: "UPDATE_CURSOR MOVE_CURSOR",
}
COMMANDS = {
    code: name for first, names in GROUPS.items() for code, name in enumerate(names.split(), first)
}
FIRST_ERROR = 0x1200
FLAG_FENCE = 1
BUFFER_TARGET = 0
# The virgl formats that the recordings use: B8G8R8A8_UNORM and B8G8R8X8_UNORM.
PIXEL_BYTES = {1: 4, 2: 4}

EVENT = re.compile(r".*?-(\d+) +\[(\d+)\] +(\d+)\.(\d{9}): (\w+): +(.*)")
DROPPED = re.compile(r"(?:\S+: +)?CPU:(\d+) \[(\d*) ?EVENTS DROPPED\]")
SWITCH = re.compile(r".* prev_pid=(\d+) .* next_pid=(\d+) next_prio=-?\d+")


@dataclass
class Command:
    type: str
    fenced: bool
    queued_ns: int
    bytes: int | None


@dataclass
class Queue:
    queued: int = 0
    errors: int = 0
    # Commands by what a reply can identify them with, oldest first.
    open: dict = field(default_factory=lambda: defaultdict(list))
    latencies: dict = field(default_factory=lambda: defaultdict(list))


def distribution(values):
    values = sorted(values)
    ranks = {"p50": 500, "p90": 900, "p99": 990, "p999": 999}
    return {
        "count": len(values), "sum": sum(values), "min": values[0], "max": values[-1],
        **{name: values[(len(values) * rank - 1) // 1000] for name, rank in ranks.items()},
    }


def numbers(text):
    return {key: int(value, 0) for key, value in re.findall(r"(\w+)=(0x[\da-f]+|\d+)\b", text)
            if key not in ("name", "__probe_ip")}


def identity(fields):
    if "seqno" in fields:
        return fields["seqno"]
    return fields["fence_id"] if fields["flags"] & FLAG_FENCE else "unfenced"


class Recording:
    def __init__(self):
        self.lost = self.switches = 0
        self.running = {}
        self.run_ns = Counter()
        self.bodies = {}
        self.unit_bytes = {}
        self.queues = defaultdict(Queue)
        self.transfers = defaultdict(list)

    def read(self, line):
        if match := DROPPED.fullmatch(line):
            self.lost += int(match[2] or 0)
            self.running.pop(int(match[1]), None)
        elif match := EVENT.fullmatch(line):
            tid, cpu, now_ns = int(match[1]), int(match[2]), int(match[3] + match[4])
            name, text = match[5], match[6]
            if name == "sched_switch":
                self.switch(cpu, now_ns, *map(int, SWITCH.fullmatch(text).groups()))
            elif name == "cmd_body":
                body = bytes.fromhex(re.search(r"ARRAY\[(.*)\]", text)[1].replace(",", ""))
                self.bodies[tid] = numbers(text)["type"], struct.unpack_from("<12I", body)
            elif name == "virtio_gpu_cmd_queue":
                self.queue(tid, now_ns, numbers(text))
            elif name == "virtio_gpu_cmd_response":
                self.respond(now_ns, numbers(text))

    def switch(self, cpu, now_ns, leaving, entering):
        self.switches += 1
        tid, since_ns = self.running.get(cpu, (None, 0))
        if leaving and tid == leaving:
            self.run_ns[tid] += now_ns - since_ns
        self.running[cpu] = entering, now_ns

    def size(self, device, name, body):
        if name == "RESOURCE_CREATE_3D":
            resource, target, pixel_format = body[:3]
            self.unit_bytes[device, resource] = (
                1 if target == BUFFER_TARGET else PIXEL_BYTES.get(pixel_format))
        elif name == "TRANSFER_TO_HOST_2D":
            return body[2] * body[3] * 4
        elif name.startswith("TRANSFER") and (unit := self.unit_bytes.get((device, body[8]))):
            return body[3] * body[4] * body[5] * unit
        return None

    def queue(self, tid, now_ns, fields):
        name = COMMANDS.get(fields["type"], hex(fields["type"]))
        probed_type, body = self.bodies.pop(tid, (None, None))
        size = self.size(fields["dev"], name, body) if probed_type == fields["type"] else None
        queue = self.queues[fields["dev"], fields["vq"]]
        queue.queued += 1
        queue.open[identity(fields)].append(
            Command(name, bool(fields["flags"] & FLAG_FENCE), now_ns, size))

    def respond(self, now_ns, fields):
        queue = self.queues[fields["dev"], fields["vq"]]
        if candidates := queue.open[identity(fields)]:
            command = candidates.pop(0)
            queue.errors += fields["type"] >= FIRST_ERROR
            queue.latencies[command.type, command.fenced].append(now_ns - command.queued_ns)
            if command.bytes is not None:
                self.transfers[command.type].append(command.bytes)

    def summary(self):
        return {
            "lost_events": self.lost,
            "switches": self.switches,
            "busiest_tasks": [{"tid": tid, "run_ns": ns} for tid, ns in self.run_ns.most_common(3)],
            "queues": [{
                "device": device, "queue": ("control", "cursor")[index], "queued": queue.queued,
                "answered": sum(map(len, queue.latencies.values())), "errors": queue.errors,
                "commands": [{"type": name, "fenced": fenced, "latency_ns": distribution(values)}
                             for (name, fenced), values in sorted(queue.latencies.items())],
            } for (device, index), queue in sorted(self.queues.items())],
            "transfers": [{"type": name, "count": len(sizes), "bytes": sum(sizes)}
                          for name, sizes in sorted(self.transfers.items())],
        }


@functools.cache
def expected(path: Path) -> dict:
    """The figures for one trace.dat. The result is shared between callers: do not change it."""
    report = subprocess.run(["trace-cmd", "report", "-R", "-t", path], check=True,
                            stdout=subprocess.PIPE).stdout
    recording = Recording()
    for line in report.decode(errors="replace").split("\n"):
        recording.read(line)
    return recording.summary()


if __name__ == "__main__":
    print(json.dumps(expected(Path(sys.argv[1])), indent=1))
