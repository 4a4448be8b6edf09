"""Reads a Perfetto trace with none of vgpumon's code, and insists on what Perfetto does.

The numbers are the fields of Perfetto's protos/perfetto/trace/.
"""
import struct
from collections import defaultdict
from dataclasses import dataclass

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
GENERIC = 327
FTRACE = {
    4: ("switch", "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"),
    20: ("waking", "comm pid prio success target_cpu"),
    235: ("newtask", "pid comm clone_flags"),
    236: ("rename", "pid oldcomm newcomm"),
    468: ("queue", "ctx_id dev fence_id flags name num_free seqno type vq"),
    469: ("response", "ctx_id dev fence_id flags name num_free seqno type vq"),
}


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


class Message(dict):
    """Each field's values: int for a varint, float for 64 fixed bits, or else bytes."""

    def __init__(self, data):
        at = 0
        while at < len(data):
            tag, at = varint(data, at)
            if tag & 7 == 1:
                (value,), at = struct.unpack_from("<d", data, at), at + 8
            else:
                value, at = varint(data, at)
                assert tag & 7 in (0, 2) and value < 2 ** 64
                if tag & 7 == 2:
                    value, at = data[at:at + value], at + value
            self.setdefault(tag >> 3, []).append(value)
        assert at == len(data), "a field runs past the end of its message"

    def one(self, field):
        """A number or a string, or None if the field is absent."""
        value, = self.get(field, [None])
        if isinstance(value, bytes):
            return value.decode()
        return value - 2 ** 64 if isinstance(value, int) and value >= 2 ** 63 else value

    def messages(self, field):
        return [Message(value) for value in self.get(field, [])]


@dataclass
class Slice:
    name: str
    begin_ns: int
    length_ns: int | None  # None for an instant
    arguments: dict
    lane: int
    callers: tuple  # the names of the slices that it is nested in, the outermost first


class Trace:
    def __init__(self, data: bytes):
        self.release = self.version = None
        self.ftrace = defaultdict(list)
        self.generic = []
        self.lossy_cpus = set()
        self.tgids = {}
        self.slices = defaultdict(list)
        self.counters = defaultdict(list)
        self.tracks = {}
        events = []
        trace = Message(data)
        assert list(trace) == [1]
        for packet in trace.messages(1):
            self.read_kernel(packet)
            for descriptor in packet.messages(60):
                assert descriptor.one(1) not in self.tracks
                assert descriptor.one(5) in (None, *self.tracks)
                self.tracks[descriptor.one(1)] = descriptor
            for event in packet.messages(11):
                assert packet.one(10), "Perfetto drops a track event that has no sequence"
                events.append((packet.one(8), event))
        self.read_track_events(events)

    def read_kernel(self, packet):
        for info in packet.messages(45):
            utsname, = info.messages(1)
            assert utsname.one(1) == "Linux"
            self.version, self.release = utsname.one(2), utsname.one(3)
        for tree in packet.messages(2):
            self.tgids.update((thread.one(1), thread.one(3)) for thread in tree.messages(2))
        for bundle in packet.messages(1):
            cpu = bundle.one(1)
            assert cpu in range(1024)
            if bundle.one(3):
                self.lossy_cpus.add(cpu)
            for event in bundle.messages(2):
                field, = set(event) - {1, 2, 5}
                if field == GENERIC:
                    self.generic.append(event.messages(field)[0])
                    continue
                (kind, names), (body,) = FTRACE[field], event.messages(field)
                values = {name: body.one(i) for i, name in enumerate(names.split(), 1)}
                self.ftrace[kind].append(
                    {"time_ns": event.one(1), "cpu": cpu, "flags": event.one(5), **values})

    def read_track_events(self, events):
        """As Perfetto does: by time, and else in the file's order."""
        open_slices = defaultdict(list)
        for time_ns, event in sorted(events, key=lambda pair: pair[0]):
            kind, uuid = event.one(9), event.one(11)
            track, around = self.tracks[uuid], open_slices[uuid]
            assert (kind == COUNTER) == (8 in track)
            if kind == COUNTER:
                self.counters[track.one(2)].append((time_ns, event.one(30)))
            elif kind == END:
                ended = around.pop()
                ended.length_ns = time_ns - ended.begin_ns
            else:
                assert not around or track.one(2) == "Hitch stacks", \
                    f"slices overlap on a track of {track.one(2)}"
                arguments = {note.one(10): note.one(*set(note) - {10})
                             for note in event.messages(4)}
                self.slices[track.one(2)].append(Slice(event.one(23), time_ns, None, arguments,
                                                       uuid, tuple(it.name for it in around)))
                if kind != INSTANT:
                    around.append(self.slices[track.one(2)][-1])
        assert not any(open_slices.values())


def encode(message):
    """The inverse of Message, for one that holds no float."""
    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)
    return b"".join(number(field << 3) + number(value) if isinstance(value, int) else
                    number(field << 3 | 2) + number(len(value)) + value
                    for field, values in message.items() for value in values)


def as_perfetto_records(export):
    """An export with only what Perfetto's own recorder has: no facts, bodies or flags."""
    packets = []
    for packet in Message(export).messages(1):
        for bundle in packet.messages(1):
            bundle[2] = [encode({field: values for field, values in event.items() if field != 5})
                         for event in bundle.messages(2) if GENERIC not in event]
            packet[1] = [encode(bundle)]
        if 11 not in packet:
            packets.append(encode({**packet, 10: [2]}))
    return encode({1: packets})
