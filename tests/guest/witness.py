"""Reads the kernel's own text trace, as saved by witness_stop in lib.sh."""
import re
from dataclasses import dataclass
from pathlib import Path

# From the virtio specification.
RESOURCE_CREATE_2D = 0x101
RESOURCE_UNREF = 0x102
RESOURCE_FLUSH = 0x104
RESOURCE_CREATE_BLOB = 0x10c
RESOURCE_CREATE_3D = 0x204
TRANSFER_TO_HOST_3D = 0x205
TRANSFER_FROM_HOST_3D = 0x206
SUBMIT_3D = 0x207
MOVE_CURSOR = 0x301
ERR_OUT_OF_MEMORY = 0x1201

LINE = re.compile(r"\s*(.*?)-(\d+) +\[(\d+)\] \S+ +(\d+\.\d+): (\w+): (.*)")


@dataclass
class Event:
    task: str
    tid: int
    cpu: int
    seconds: float
    name: str
    text: str

    def __getitem__(self, field: str) -> int:
        return int(re.search(rf"\b{field}=(\w+)", self.text)[1], 0)


class Witness:
    def __init__(self, path: Path):
        text = path.read_text(errors="replace")
        kept, written = re.search(r"entries-written: (\d+)/(\d+)", text).groups()
        self.events = [
            Event(match[1], int(match[2]), int(match[3]), float(match[4]), match[5], match[6])
            for match in map(LINE.fullmatch, text.split("\n")) if match
        ]
        assert len(self.events) == int(kept) == int(written), f"{path} is incomplete"

    def select(self, name: str, **fields: int) -> list[Event]:
        return [
            event for event in self.events
            if event.name == name and all(event[key] == value for key, value in fields.items())
        ]

    def queued(self, **fields: int) -> int:
        """Counts commands, for example queued(vdev=0, vq=0) or queued(type=MOVE_CURSOR)."""
        return len(self.select("virtio_gpu_cmd_queue", **fields))

    def answered(self, **fields: int) -> int:
        return len(self.select("virtio_gpu_cmd_response", **fields))
