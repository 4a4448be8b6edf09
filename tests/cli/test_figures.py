"""The figures of real recordings agree with each other, and with what was recorded."""
import json
import re
import subprocess

import pytest

from viewing import FIXTURES, MS, analysed, recording, run

RECORDINGS = sorted(str(path.relative_to(FIXTURES).with_suffix(""))
                    for path in FIXTURES.rglob("*.dat") if path.parent.name != "formats")


def flush_replies_ns(name):
    """When each frame was shown, by trace-cmd."""
    report = subprocess.check_output(["trace-cmd", "report", "-R", "-t", recording(name)],
                                     text=True)
    flushes = set(re.findall(r"cmd_queue: .* type=(?:260|0x104) .*seqno=(\d+)", report))
    return [int(seconds + nanoseconds) for seconds, nanoseconds, seqno in re.findall(
        r"(\d+)\.(\d{9}): virtio_gpu_cmd_response: .*name=control .*seqno=(\d+)", report)
        if seqno in flushes]


def test_a_programs_exit_is_not_its_slowest_frame(vgpumon):
    """The last flush is the console's, drawn again after kmscube has gone."""
    times_ns = flush_replies_ns("kmscube-6.12")
    *frames_ns, exit_ns = (b - a for a, b in zip(times_ns, times_ns[1:]))
    assert exit_ns > 2 * max(frames_ns)
    slowest = f"{max(frames_ns) / MS:.1f} ms"
    assert f">slowest frame {slowest} at" in run(vgpumon, "--html", "-",
                                                 recording("kmscube-6.12")).stdout
    report = run(vgpumon, recording("kmscube-6.12")).stdout
    assert re.search(rf"^display .* {slowest} +\d+ +0 +0$", report, re.M)
    assert f"Slowest frame  display: {slowest} at" in report


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_streams_figures_agree_with_its_hitches_and_its_slowest_frame(vgpumon, name):
    snapshot = analysed(vgpumon, name)
    assert snapshot["hitches"]["count"] == len(snapshot["hitches"]["worst"])
    for stream in snapshot["total"]["streams"]:
        gaps_ns = [gap["duration_ns"] for hitch in snapshot["hitches"]["worst"]
                   for gap in hitch["gaps"] if gap["stream"] == stream["id"]]
        assert stream["hitches"] == len(gaps_ns)
        assert stream["frozen_ns"] == stream["time"]["frozen_ns"] == sum(gaps_ns)
        if (stream["frame_ns"]["max"] or 0) > max(gaps_ns, default=0):
            assert stream["slowest"]["duration_ns"] == stream["frame_ns"]["max"]
            assert stream["slowest"]["path"]


@pytest.mark.parametrize("options", [[], ["--duration", 3], ["--from", 3, "--to", 5]], ids=str)
def test_a_hang_and_its_hitch_name_the_same_command(vgpumon, options):
    report = run(vgpumon, *options, recording("gpu-hang-6.12")).stdout
    verdict = report.splitlines()[0]
    hitch = re.search(r"^Worst hitch .*\n((?:.+\n)+)", report, re.M)[1]
    assert len({*re.findall(r"\b[A-Z]+_[A-Z_\d]+", verdict + hitch)}) == 1, verdict + hitch


def test_a_verdict_on_some_of_the_hitches_says_how_many_there_were(vgpumon):
    """13 faults were injected, for different reasons; in the other, all for one."""
    for form in [], ["--html", "-"]:
        assert re.search(r"side, \d of all 13 hitches",
                         run(vgpumon, *form, recording("hitches/causes-6.1")).stdout)
    assert " of all " not in run(vgpumon, "--brief", "--from", 3, "--to", 10,
                                 recording("hitches/asset-loader-7")).stdout


def test_a_part_of_a_run_is_frozen_for_no_longer_than_it_lasts(vgpumon):
    """The hang lasts about 3 s, and covers all of this part."""
    snapshot = json.loads(run(vgpumon, "--json", "-", "--from", 2, "--to", 3,
                              recording("gpu-hang-6.12")).stdout)
    [display] = snapshot["total"]["streams"]
    assert snapshot["hitches"]["frozen_ns"] == display["frozen_ns"]
    assert 900 * MS < display["frozen_ns"] == snapshot["total"]["duration_ns"] <= 1000 * MS


def test_the_largest_transfers_are_listed_however_quick(vgpumon):
    """25 readbacks of 4 MiB, and 40 uploads of 1 MiB. Some uploads are the slower."""
    snapshot = json.loads(run(vgpumon, "--json", "-", "--top", 30,
                              recording("transfers-6.12")).stdout)
    assert [command["bytes"] >> 20 for command in snapshot["total"]["transfers"]["largest"]] == \
        [4] * 25 + [1] * 5
    for form in [], ["--html", "-"]:
        assert "Largest transfers" in run(vgpumon, *form, recording("transfers-6.12")).stdout
