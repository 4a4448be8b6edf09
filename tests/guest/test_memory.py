"""What a live run records of software clients, the freezer and memory stalls; and its start when no
memory is free. Expected values are the kernel's own counts, and its trace from a second instance.
"""
import re

import pytest

from recorded import END_BLOCKED, END_STOPPED, events, marks_ns
from results import Run
from witness import Witness

pytestmark = pytest.mark.matrix


@pytest.fixture
def job(guest, kernel):
    return guest("memory", kernel, append="mem=1G")


def pid(job, name):
    return int((job / f"{name}.pid").read_text())


def counter(job, file, name):
    return int(re.search(rf"^{name} (\d+)", (job / file).read_text(), re.M)[1])


def test_the_start_names_the_monitor(job):
    assert [start.task for start in events(job, "held", "vgpumon_start")] == [pid(job, "monitor")]


@pytest.mark.parametrize("version, function", [("v2", "do_freezer_trap"), ("v1", "__refrigerator")])
def test_a_frozen_software_client_is_stopped_until_it_is_thawed(job, version, function):
    marks = marks_ns(job)
    facts = events(job, "held", "vgpumon_blocked", tid=pid(job, "client"), function=function)
    assert facts and {fact.state for fact in facts} == {END_STOPPED}
    assert marks[f"{version}-begin"] < facts[0].since_ns < facts[-1].ns < marks[f"{version}-end"]


def test_a_software_clients_throttling_adds_up_to_its_cgroups_count(job):
    facts = events(job, "held", "vgpumon_throttled", tgid=pid(job, "client"))
    assert 0 < sum(fact.throttled_ns for fact in facts) == \
        counter(job, "cpu.stat", "throttled_usec") * 1000


def test_any_blocked_program_is_reported_with_where_it_waits(job):
    facts = events(job, "held", "vgpumon_blocked", tid=pid(job, "reader"), state=END_BLOCKED)
    assert facts and all("fuse" in fact.function for fact in facts)


def test_nothing_is_traced_of_memory_while_nothing_swaps(job):
    assert events(job, "held", "swap_in_begin")[0].ns > marks_ns(job)["swap-begin"]


@pytest.mark.parametrize("program, before, after", [("thrash", "before", "anonymous"),
                                                    ("shared", "written", "shared")])
def test_each_page_from_zram_is_a_stall(job, kernel, program, before, after):
    if (kernel, program) == ("5.10", "shared"):
        pytest.skip("Linux 5.10 has no shmem_swapin_folio")
    pages = counter(job, f"{after}.vmstat", "pswpin") - counter(job, f"{before}.vmstat", "pswpin")
    begun, ended = (len(events(job, "held", f"swap_in_{edge}", task=pid(job, program)))
                    for edge in ("begin", "end"))
    assert pages > 500 and begun == ended >= 0.9 * pages


@pytest.mark.parametrize("name", ["vmscan_memcg_reclaim", "vmscan_direct_reclaim", "compaction"])
@pytest.mark.parametrize("edge", ["begin", "end"])
def test_reclaim_matches_the_kernels_own_trace(job, name, edge):
    end_ns = marks_ns(job)["end"]
    theirs = [event for event in Witness(job / "witness.txt").select(f"mm_{name}_{edge}")
              if event.seconds * 1e9 < end_ns]
    ours = [event for event in events(job, "held", f"mm_{name}_{edge}") if event.ns < end_ns]
    assert 0 < len(ours) == len(theirs)


def test_it_starts_where_a_plain_tracer_gets_no_memory(job):
    assert "Cannot allocate memory" in Run(job, "plain-resize").text("err")
    assert Run(job, "swapping").status == 0
    assert Run(job, "swapping").snapshot["health"]["self"]["buffer_bytes"] > 0
