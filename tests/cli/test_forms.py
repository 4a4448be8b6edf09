"""Every recording among the fixtures, in every form that vgpumon reads, gives the same verdict."""
import functools
import json
import re
import subprocess

import pytest

from pftrace import as_perfetto_records
from viewing import FIXTURES, need

NAMES = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.rglob("*.dat"))


def output(*command, data=None):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True,
                          timeout=120).stdout


@functools.lru_cache(maxsize=8)
def report(name, flags):
    return output(need("trace-cmd"), "report", *flags.split(), FIXTURES / name)


@functools.lru_cache(maxsize=1)
def export(vgpumon, name):
    return output(vgpumon, "--perfetto", "-", FIXTURES / name)


@functools.lru_cache(maxsize=1)
def original(vgpumon, name):
    return json.loads(output(vgpumon, "--json", "-", FIXTURES / name))


def kernel_text(name):
    """trace-cmd's -N prints events with the kernel's formats, and -l has the kernel's flags."""
    return re.sub(rb"(?m)^(.*?-\d+) +(\d+)([.dDbX]\S{3,}) +(?=\d+\.\d+:)", rb"\1 [00\2] \3 ",
                  report(name, "-N -l"))


def perf_script(name):
    return re.sub(rb"(?m)^(.*?)-(\d+) +(\[\d+\]) +([\d.]+): (?=\w+:)", rb"\1 \2 \3 \4: system:",
                  report(name, "-N"))


def systrace_page(name):
    return (b"<!DOCTYPE html>\n<script>\n" + b"f();" * 50_000 + b"\n</script>\n"
            b'<script class="trace-data" type="application/text">\n' + kernel_text(name) +
            b"  </script>\n</html>")


TEXTS = {**{f"report {flags}".strip(): functools.partial(report, flags=flags)
            for flags in ("", "-R -t -l", "-R -t", "-N", "-l", "--ts-diff")},
         "kernel": kernel_text, "perf script": perf_script, "systrace": systrace_page}
# These differ little from one of the others.
RARER = {"report -R -t", "report -N", "report -l", "report --ts-diff", "kernel"}
# These have all the events and their flags, so "unknown" is no excuse.
WHOLE = {"report -R -t -l", "kernel", "systrace"}


def counts(snapshot):
    return [snapshot["total"]["sched"]["switches"], snapshot["health"]["lost_events"],
            snapshot["health"]["unread_lines"],
            [(queue["device"], queue["queued"], queue["answered"], queue["errors"],
              {(row["type"], row["fenced"]): row["latency_ns"]["count"]
               for row in queue["commands"]})
             for queue in snapshot["total"]["queues"]]]


def faults(snapshot):
    return [snapshot["total"]["verdict"]["status"], snapshot["hitches"]["count"],
            {row["rule"] for row in snapshot["findings"] if row["severity"] != "advice"}]


def assert_same_or_unknown(snapshot, expected):
    verdict, right = snapshot["total"]["verdict"], expected["total"]["verdict"]
    assert counts(snapshot) == counts(expected)
    assert verdict["status"] in (right["status"], "unknown"), verdict
    assert verdict["blame"] in (right["blame"], None, "unknown"), verdict


def read(vgpumon, data):
    return json.loads(output(vgpumon, "--json", "-", "-", data=data))


def findings(snapshot):
    """All that it says, apart from where it was read from."""
    return {key: value for key, value in snapshot.items() if key not in ("source", "health")}


@pytest.mark.parametrize("name", NAMES, scope="class")
class TestEachRecording:
    @pytest.mark.parametrize("form", [pytest.param(form, marks=pytest.mark.matrix)
                                      if form in RARER else form for form in TEXTS])
    def test_as_text(self, vgpumon, name, form):
        snapshot, expected = read(vgpumon, TEXTS[form](name)), original(vgpumon, name)
        assert_same_or_unknown(snapshot, expected)
        assert form not in WHOLE or faults(snapshot) == faults(expected)

    def test_as_our_export(self, vgpumon, name):
        snapshot = read(vgpumon, export(vgpumon, name))
        assert findings(snapshot) == findings(original(vgpumon, name))
        assert counts(snapshot) == counts(original(vgpumon, name))

    def test_as_perfetto_records_it(self, vgpumon, name):
        assert_same_or_unknown(read(vgpumon, as_perfetto_records(export(vgpumon, name))),
                               original(vgpumon, name))


# trace-cmd cannot convert the recordings of the first release.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "formats/recording-v1.dat"])
def test_as_version_6(vgpumon, name, tmp_path):
    output(need("trace-cmd"), "convert", "--file-version", "6", "--compression", "none",
           "-i", FIXTURES / name, "-o", tmp_path / "v6.dat")
    assert findings(read(vgpumon, (tmp_path / "v6.dat").read_bytes())) == \
        findings(original(vgpumon, name))
