"""The static binary, copied into a guest that has no library, locale or terminfo."""
import json

import pytest
from clone import Clone
from pftrace import Trace
from witness import RESOURCE_FLUSH, Witness

pytestmark = pytest.mark.kernels("6.1")


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    clone = Clone(tmp_path_factory.mktemp("static"))
    clone.make("static")
    return clone.path / "build/static"


@pytest.fixture
def job(guest, kernel, static):
    return guest("static", kernel, bare=True, build=static)


def test_it_counts_what_the_kernel_saw(job):
    assert (job / "others.txt").read_text() == ""
    witness = Witness(job / "witness.txt")
    total = json.loads((job / "snapshot.json").read_text())["total"]
    control, = (queue for queue in total["queues"] if queue["queue"] == "control")
    assert control["queued"] == witness.queued(vq=0)
    assert control["answered"] == witness.answered(vq=0)
    flushes = sum(command["latency_ns"]["count"] for command in control["commands"]
                  if command["type"] == "RESOURCE_FLUSH")
    assert flushes == witness.queued(type=RESOURCE_FLUSH) >= 5


def test_it_decodes_names(job):
    tasks = json.loads((job / "snapshot.json").read_text())["total"]["sched"]["tasks"]
    assert "café \\xc3" in [task["name"] for task in tasks]


def test_a_live_perfetto_trace_has_commands_processes_and_the_metatrace(job):
    trace = Trace((job / "live.pftrace").read_bytes())
    witness = Witness(job / "witness.txt")
    assert len(trace.slices["GPU 0 control commands"]) == witness.answered(vq=0)
    assert trace.tgids[1] == 1
    assert trace.slices["vgpumon read_tick"] and trace.counters["vgpumon pages_drained"]
