"""A made-up run, written as a guest's ftrace text and as QEMU's log, with every time known."""
import random
import re
from dataclasses import dataclass
from datetime import datetime, timezone

# Times are whole microseconds on the guest's clock.
HOST_OFFSET = 1_790_000_000_000_000
PARTS = ["pickup_ns", "queued_ns", "work_ns", "fence_ns", "delivery_ns"]
EVENTS = {0x103: "set_scanout id 0, res 0x3, w 64, h 64, x 0, y 0",
          0x104: "res_flush res 0x3, w 64, h 64, x 0, y 0",
          0x105: "res_xfer_toh_2d res 0x3",
          0x207: "ctx_submit ctx 0x2, size 64",
          0x208: None}  # RESOURCE_MAP_BLOB has no event


@dataclass
class Command:
    seqno: int
    type: int
    fence: int
    times: list  # queued, popped, started, ended, answered, heard

    def parts(self):
        return {key: 1000 * (until - since)
                for key, since, until in zip(PARTS, self.times, self.times[1:])}


def frames(count, seed=1, types=(0x105, 0x103, 0x104), jitter=1):
    """Batches at about 60 a second, in which a SUBMIT_3D is fenced."""
    dice, commands, now = random.Random(seed), [], 5_000_000

    def about(least, spread):
        return least + dice.randrange(1 + spread * jitter)

    for _ in range(count):
        now += about(16_000, 3000)
        popped = free = now + about(50, 300)
        for place, kind in enumerate(types):
            started = free + 10 if EVENTS[kind] else free
            free = started + about(20, 800)
            answered = free + about(4000, 5000) if kind == 0x207 else free
            seqno = len(commands) + 1
            commands.append(Command(seqno, kind, seqno if kind == 0x207 else 0,
                                    [now + place, popped, started, free, answered,
                                     answered + about(40, 20)]))
    return commands


def delay(commands, index, part, length):
    """Makes one part of one command's time longer, and all that comes after it later."""
    since = commands[index].times[PARTS.index(part)]
    for command in commands:
        command.times = [time + length * (time > since) for time in command.times]


def guest_text(*devices, seqnos=True, alive=True, end=None):
    """With alive, another task shows every 20 ms that the guest is running."""
    events = []
    for device, commands in enumerate(devices):
        for command in commands:
            queued, *_, heard = command.times
            for time, task, name, kind in ((queued, "app-100", "queue", command.type),
                                           (heard, "kworker/0:1-20", "response", 0x1100)):
                events.append((time, task, f"virtio_gpu_cmd_{name}: vdev={device} vq=0 "
                               f"name=control type={kind:#x} flags={bool(command.fence):#x} "
                               f"fence_id={command.fence} ctx_id={2 * (command.type == 0x207)}"
                               + (f" num_free=900 seqno={command.seqno}" if seqnos else "")))
    events.sort(key=lambda event: event[0])
    if alive:
        events += [(time, "other-200", "tracing_mark_write: alive")
                   for time in range(events[0][0], events[-1][0], 20_000)]
    return "".join(f"{task} [000] ..... {time // 10**6}.{time % 10**6:06}: {text}\n"
                   for time, task, text in sorted(events, key=lambda event: event[0])
                   if end is None or time <= end)


def host_log(*devices, clock=lambda time: time, more=()):
    """In QEMU 7.2's form. clock() bends the host's time; more holds other (time, text) events."""
    events = []
    for device, commands in enumerate(devices):
        for command in commands:
            _, popped, started, ended, answered, _ = command.times
            vq = f"vq 0x7f{device}010"
            element = f"{vq} elem 0x55{device}{command.seqno % 500:03}0"
            events.append((popped, f"virtqueue_pop {element} in_num 1 out_num 1"))
            if EVENTS[command.type]:
                events.append((started, f"virtio_gpu_cmd_{EVENTS[command.type]}"))
            if command.fence:
                events.append((ended,
                               f"virtio_gpu_fence_ctrl fence {command.fence:#x}, type 0x207"))
            events += [(answered, f"virtqueue_fill {element} len 24 idx 0"),
                       (answered, f"virtio_notify vdev 0x56{device}0 {vq}")]
    stamped = ((HOST_OFFSET + round(clock(time)), text)
               for time, text in sorted([*events, *more], key=lambda event: event[0]))
    return "".join(f"77@{time // 10**6}.{time % 10**6:06}:{text}\n" for time, text in stamped)


def in_iso_form(log, between=""):
    """As QEMU 10.1 and later write it."""
    def stamp(match):
        time = datetime.fromtimestamp(int(match[1]), timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")
        return f"{time}{'.' + match[2] if int(match[2]) else ''}Z {between}"
    return re.sub(r"(?m)^\d+@(\d+)\.(\d+):", stamp, log)
