"""Compressed inputs, and the options of a trace.dat that change its times."""
import json
import struct
import subprocess

import pytest

from viewing import FIXTURES, ODD_NAMES, need, recording, run

TEXT = FIXTURES / "flip-6.12.txt"
TOOLS = ["gzip", "xz", "zstd"]


def packed(tool, data):
    return subprocess.run([need(tool), "-1"], input=data, stdout=subprocess.PIPE, check=True).stdout


def total(vgpumon, path, data=None):
    result = subprocess.run([vgpumon, "--json", "-", path], input=data, stdout=subprocess.PIPE,
                            check=True, timeout=120)
    return json.loads(result.stdout)["total"]


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("source", [TEXT, recording("flip-6.12"),
                                    FIXTURES / "formats/snapshot-v1.json"], ids=lambda p: p.name)
def test_a_compressed_file_or_pipe_reads_like_the_plain_file(vgpumon, tmp_path, tool, source):
    data = source.read_bytes()
    (tmp_path / "in").write_bytes(packed(tool, data))
    expected = total(vgpumon, source)
    assert total(vgpumon, tmp_path / "in") == expected
    assert total(vgpumon, "-", packed(tool, data[:5]) + packed(tool, data[5:])) == expected


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("source", [TEXT, recording(ODD_NAMES)], ids=["text", "dat"])
def test_a_cut_archive_gives_what_is_intact_and_fails(vgpumon, tmp_path, tool, source):
    data = source.read_bytes()
    (tmp_path / "in").write_bytes(packed(tool, data[:-9000]) + packed(tool, data[-9000:])[:40])
    result = run(vgpumon, "--json", "-", tmp_path / "in", status=1)
    assert f"the {tool} data is cut short" in result.stderr
    switches = json.loads(result.stdout)["total"]["sched"]["switches"]
    assert 0 < switches < total(vgpumon, source)["sched"]["switches"]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_wrong_checksum_is_damage(vgpumon, tmp_path, tool):
    data = bytearray(packed(tool, TEXT.read_bytes()))
    data[{"gzip": -8, "xz": -12, "zstd": -1}[tool]] ^= 1
    (tmp_path / "in").write_bytes(data)
    assert f"the {tool} data is damaged" in run(vgpumon, tmp_path / "in", status=1).stderr


@pytest.mark.parametrize("start", [b"a-1 [000] 1.000000: x: y\n", b"\x17\x08Dtracing7"],
                         ids=["text", "dat"])
def test_a_file_that_unpacks_past_the_limit_is_refused(vgpumon, tmp_path, start):
    mebibyte = packed("zstd", (b"#" * 1023 + b"\n") * 1024)
    (tmp_path / "in").write_bytes(packed("zstd", start) + mebibyte * 20000)
    result = run(vgpumon, tmp_path / "in", status=1)
    assert "200 times its size" in result.stderr and result.stdout == ""


def test_a_tar_archive_is_named(vgpumon, tmp_path):
    subprocess.run(["tar", "-czf", tmp_path / "in", "-C", FIXTURES, TEXT.name], check=True)
    assert "tar -xOf" in run(vgpumon, tmp_path / "in", status=1).stderr


@pytest.mark.parametrize("option, value", [
    (1, b"0x5f5e1000000"), (7, b"-2500000000"), (14, struct.pack("<IIQ", 715827883, 31, 999))],
    ids=["date", "ts-offset", "tsc2nsec"])
def test_times_are_those_that_trace_cmd_shows(vgpumon, tmp_path, option, value):
    """The option takes the place of the one that holds the system's name."""
    data = bytearray(recording(ODD_NAMES).read_bytes())
    at = data.index(b"Linux ", data.index(b"options  "))
    size, = struct.unpack_from("<I", data, at - 4)
    data[at - 6:at + size] = struct.pack("<HI", option, size) + value.ljust(size, b"\0")
    (tmp_path / "in").write_bytes(data)
    (tmp_path / "text").write_bytes(subprocess.run(
        [need("trace-cmd"), "report", "-R", "-t", tmp_path / "in"], stdout=subprocess.PIPE,
        check=True).stdout)
    ours, theirs, unchanged = (run(vgpumon, "--commands", "-", path).stdout for path in
                               (tmp_path / "in", tmp_path / "text", recording(ODD_NAMES)))
    times = [[(row["time_ns"], row["latency_ns"]) for row in map(json.loads, out.splitlines())]
             for out in (ours, theirs, unchanged)]
    assert times[0] == times[1] != times[2]
