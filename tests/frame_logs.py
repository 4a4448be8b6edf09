"""Checks hitches against the times at which programs say that they drew."""
import bisect
import re
import statistics
import subprocess

from injected import MS, overlap_ns

# No pause of a video is shorter, and a hidden window draws once a second at most.
SHORTEST_REST_NS = 500 * MS
RESOURCE_FLUSH = 0x104


def read_frames(folder, name):
    """Each program's times, from NAME.PROGRAM.frames."""
    return {path.suffixes[-2][1:]: [int(word) for word in path.read_text().split()]
            for path in folder.glob(f"{name}.*.frames")}


def as_shown(frames, recording):
    """Moves each frame to the display's next flush, as trace-cmd reads those. A program may draw
    on time while its compositor shows nothing.
    """
    report = subprocess.check_output(
        ["trace-cmd", "report", "-t", "-F", f"virtio_gpu_cmd_queue: type == {RESOURCE_FLUSH}",
         recording], errors="replace")
    flushes = [int("".join(time)) for time in
               re.findall(r" (\d+)\.(\d{9}): +virtio_gpu_cmd_queue:", report)]
    return {program: sorted({flushes[bisect.bisect(flushes, time)] for time in times
                             if flushes[0] <= time < flushes[-1]})
            for program, times in frames.items()}


def late_gaps(times, rests):
    """The gaps in which a program missed a frame, other than by resting."""
    pairs = list(zip(times, times[1:]))
    usual_ns = statistics.median(end - start for start, end in pairs)

    def is_rest(start, end):
        return end - start >= SHORTEST_REST_NS and any(
            rest["start_ns"] < (start + end) / 2 < rest["end_ns"] for rest in rests)
    return [{"start_ns": start, "end_ns": end} for start, end in pairs
            if end - start > 1.5 * usual_ns and not is_rest(start, end)]


def unconfirmed(hitches, frames, log=()):
    """The hitches for most of which no program was late. @log says when programs rested."""
    gaps = [late_gaps(times, [line for line in log
                              if line["what"] in (f"{program}-rests", "all-rest")])
            for program, times in frames.items()]
    return [hitch for hitch in hitches if not any(
        2 * sum(max(0, overlap_ns(hitch, gap)) for gap in own) >= hitch["duration_ns"]
        for own in gaps)]


def frames_during(times, line):
    return sum(line["start_ns"] < time < line["end_ns"] for time in times)
