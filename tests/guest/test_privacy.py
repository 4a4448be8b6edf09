"""Recordings go into public bug reports: they hold no key's code, and no kernel address."""
import re

import pytest

from raw_pages import RawRecording
from results import Run, report_lines
from witness import Witness

EV_KEY, EV_MSC = 1, 4
TEXTS = ["first", "second"]
USUAL = ("6.1", "ps2")


@pytest.fixture(scope="session", params=[
    pytest.param(cell, id="-".join(cell), marks=[] if cell == USUAL else [pytest.mark.matrix])
    for cell in [USUAL, ("5.10", "usb"), ("6.12", "virtio"), ("7", "usb")]])
def job(guest, request):
    return guest("privacy", request.param[0], input=request.param[1])


def recordings(job, text):
    [flight] = (job / f"{text}-flight").glob("*.dat")
    return [RawRecording(job / f"{text}.dat"), RawRecording(flight)]


def codes(job, text):
    """From a probe of the test's own, which does fetch them."""
    return [event["code"] for event in Witness(job / f"{text}.txt").select("keys", type=EV_KEY,
                                                                           value=1)]


def test_two_texts_leave_the_same_records(job):
    first, second = (codes(job, text) for text in TEXTS)
    assert first != second and len(first) == len(second)
    for text in TEXTS:
        assert Run(job, text).status == 0
        for recording in recordings(job, text):
            assert [record.values for record in recording.select("input")] == \
                [{"__probe_ip": bytes(8), "type": b"\1", "value": b"\1"}] * \
                int(Run(job, text).text("presses"))


@pytest.mark.parametrize("text", TEXTS)
def test_no_byte_outside_a_field_holds_anything(job, text):
    for recording in recordings(job, text):
        assert recording.unused and not any(recording.unused)
        assert not {record.name for record in recording.records if any(record.rest)}


def test_even_unfiltered_the_probe_gives_no_code(job):
    """So a record that the filter has rejected, and left in the kernel's buffer, has none."""
    witness = Witness(job / "first.txt")
    assert {re.sub(r"\(.*\) type=\d+ ", "", event.text) for event in witness.select("input")} == \
        {"value=0", "value=1"}
    assert bool(witness.select("keys", type=EV_MSC)) == bool(witness.select("input", type=EV_MSC))


@pytest.mark.parametrize("text", TEXTS)
def test_no_field_or_format_holds_a_kernel_address(job, text):
    for recording in recordings(job, text):
        assert recording.select("cmd_body") and recording.select("workqueue_queue_work")
        assert not {(record.name, name) for record in recording.records
                    for name, value in record.values.items()
                    if len(value) == 8 and value[6:] == b"\xff\xff"}
        assert not re.search(rb"ffff[0-9a-f]{12}", recording.plain + recording.pages)


@pytest.mark.parametrize("suffix", ["json", "pftrace"])
def test_no_other_output_holds_one(job, suffix):
    """As hexadecimal or decimal text; or as a varint with the top 16 bits set, and no small
    negative number, whose upper half is all ones.
    """
    output = (job / f"first.{suffix}").read_bytes()
    assert not re.search(rb"ffff[0-9a-f]{12}|1844\d{16}", output)
    varint = rb"[\x80-\xff]{4}(?![\xf0-\xff]\xff\xff)[\x80-\xff]{3}\xff\xff\x01"
    assert not re.search(varint, output)


def test_a_terminals_work_alone_is_traced_and_keeps_its_id(job):
    recording = recordings(job, "first")[0]
    queued, begun = ([record.values["work"] for record in recording.select(f"workqueue_{name}")]
                     for name in ("queue_work", "execute_start"))
    theirs = Witness(job / "first.txt").select("workqueue_execute_start")
    assert sorted(queued) == sorted(begun) and all(any(work) for work in begun)
    assert 0 < len(begun) == sum("flush_to_ldisc" in event.text for event in theirs) < len(theirs)


def test_the_instance_inherits_no_option(job):
    assert set((job / "first.options").read_text().split()) == {"0"}


def test_no_input_traces_no_press_and_says_so(job):
    lines = [line for line in report_lines(job / "refused.dat")
             if re.search(r"\d: \w*(input|workq)\w*:", line)]
    assert len(lines) == 1 and "reason=--no-input was given installed=0" in lines[0]
