"""The main job on each kind of guest: counts, bytes, owners, one hitch and one hang."""
import json
import os
from collections import namedtuple

import pytest
from builds import ROOT, build_for, make
from results import (WITH_SEQNO, Run, analyse, assert_counts_match, assert_tracefs_unchanged,
                     report_lines)
from witness import MOVE_CURSOR, RESOURCE_CREATE_BLOB, SUBMIT_3D, Witness

Platform = namedtuple("Platform", "kernel machine qemu gpu")
ALWAYS = [Platform("7", "arm64-16k", 10, "3d")]
IN_THE_MATRIX = [
    Platform("5.10", "amd64", 7, "2d"),
    Platform("5.10", "amd64", 10, "3d"),
    Platform("6.1", "amd64", 7, "3d"),
    Platform("6.12", "amd64", 7, "2d"),
    Platform("7", "amd64", 7, "3d"),
    Platform("7", "amd64", 10, "2d"),
    Platform("5.10", "arm64", 10, "2d"),
    Platform("6.1", "arm64", 10, "3d"),
    Platform("6.12", "arm64", 10, "3d"),
    Platform("7", "arm64", 10, "2d"),
    Platform("6.12", "arm64-16k", 10, "2d"),
    Platform("6.12", "amd64", 10, "venus"),
    Platform("7", "amd64", 10, "venus"),
    Platform("6.1", "amd64", 10, "vhost"),
    Platform("7", "amd64", 10, "vhost"),
]


def on(*gpus):
    return pytest.mark.parametrize("platform", scope="session", argvalues=[
        pytest.param(platform, id="{}-{}-qemu{}-{}".format(*platform),
                     marks=[] if platform in ALWAYS else [pytest.mark.matrix])
        for platform in ALWAYS + IN_THE_MATRIX if not gpus or platform.gpu in gpus])


@pytest.fixture
def job(guest, platform, vgpumon_path):
    build = build_for(platform.machine, vgpumon_path)
    if platform.gpu == "venus":
        folder = os.path.relpath(build, ROOT)
        make("make", "-s", f"BUILD={folder}", f"{folder}/tests/vulkan")
    return guest("platform", build=build, **platform._asdict())


def owner(run, name, queue="control"):
    # A flush of the console goes to whoever is the DRM master just then, in a row of its own.
    found, = (row for row in run.queue(queue)["processes"]
              if row["name"] == name and not row["inferred"])
    return found


def answered(row, kind):
    return sum(command["latency_ns"]["count"] for command in row["commands"]
               if command["type"] == kind)


def transferred(run, name, kind):
    row, = (row for row in run.snapshot["total"]["transfers"]["processes"]
            if (row["name"], row["type"]) == (name, kind))
    return row["count"], row["bytes"]


def screen_bytes(platform):
    return 4 * (640 * 480 if platform.gpu in ("3d", "venus") else 1280 * 800)


@on()
def test_counts_are_the_kernels_own(job, platform):
    assert int((job / "page-size.txt").read_text()) == (
        16384 if platform.machine == "arm64-16k" else 4096)
    run, witness = Run(job, "work"), Witness(job / "work.txt")
    assert run.status == 0 and run.snapshot["source"]["kernel"].startswith(platform.kernel + ".")
    assert witness.queued(type=MOVE_CURSOR) == 40
    assert_counts_match(run, witness)
    assert run.snapshot["health"]["lost_events"] == run.queue()["unpaired"] == 0
    assert run.queue()["pairing"] == ("exact" if platform.kernel in WITH_SEQNO else "inferred")
    assert not run.problems()
    assert_tracefs_unchanged(job)


@on()
def test_flips_and_buffers_have_their_owners_and_sizes(job, platform):
    run = Run(job, "work")
    # Setting the mode shows a frame too, and so may the console's return as the program exits.
    frames = answered(owner(run, "flipper"), "RESOURCE_FLUSH")
    assert frames in (41, 42)
    assert transferred(run, "flipper", "TRANSFER_TO_HOST_2D") == (
        frames + 1, frames * screen_bytes(platform) + 64 * 64 * 4)
    assert owner(run, "flipper", "cursor")["queued"] == 40 + 2
    assert answered(owner(run, "holder"), "RESOURCE_CREATE_2D") == 5
    assert run.snapshot["objects"]["resources"] == 0


@on("3d", "venus")
def test_3d_transfers_have_exact_sizes(job):
    run = Run(job, "work")
    assert transferred(run, "uploader", "TRANSFER_TO_HOST_3D") == (20, 20 * 128 * 128 * 4)
    assert transferred(run, "reader", "TRANSFER_FROM_HOST_3D") == (10, 10 * 64 * 64 * 4)


@on("venus")
def test_vulkans_submits_and_blobs_are_its_own(job):
    vulkan, witness = owner(Run(job, "work"), "vulkan"), Witness(job / "work.txt")
    assert answered(vulkan, "SUBMIT_3D") == witness.queued(type=SUBMIT_3D) > 0
    assert answered(vulkan, "RESOURCE_CREATE_BLOB") == witness.queued(type=RESOURCE_CREATE_BLOB) > 0
    assert ("blob", "vulkan", 320 * 320 * 4) in [
        (resource["kind"], resource["process"], resource["bytes"])
        for resource in Run(job, "hang").snapshot["objects"]["largest"]]


@on()
def test_its_recording_reads_the_same_on_this_machine(job, vgpumon):
    live = Run(job, "work").snapshot
    status, replay = analyse(vgpumon, job / "work.dat")
    assert status == 0
    assert replay["health"]["events"] == live["health"]["events"]
    assert len(report_lines(job / "work.dat")) == live["health"]["events"]

    def outline(snapshot):
        return ({(row["name"], row["queued"], row["answered"])
                 for row in snapshot["total"]["queues"][0]["processes"]},
                {(row["name"], row["type"], row["bytes"])
                 for row in snapshot["total"]["transfers"]["processes"]})
    assert outline(replay) == outline(live)


@on()
def test_a_hitch_is_traced_to_the_thread_that_computed(job):
    fault = json.loads((job / "injected.jsonl").read_text())
    middle_ns = (fault["start_ns"] + fault["end_ns"]) // 2
    hitch, = (hitch for hitch in Run(job, "hitch").snapshot["hitches"]["worst"]
              if 0 < middle_ns - hitch["start_ns"] < hitch["duration_ns"])
    assert (hitch["cause"], hitch["blame"], hitch["task"]) == ("cpu", "guest", fault["task"])
    assert hitch["process"]["pid"] == fault["victim"]
    assert hitch["duration_ns"] > 0.9 * fault["ms"] * 1e6


@on()
def test_a_hang_is_the_hosts_and_ends(job):
    run = Run(job, "hang")
    stall, = run.findings("host-stall")
    assert (stall["count"], stall["active"], stall["blame"]) == (1, False, "host")
    assert stall["task"]["pid"] == int((job / "drawer.txt").read_text())
    assert not any(pause["evidence"]["pause_ns"] > 1e9 for pause in run.findings("vm-pause"))
