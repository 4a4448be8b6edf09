"""vgpumon --live with Mesa on virgl."""
import pytest
from results import Run, analyse, assert_counts_match, assert_tracefs_unchanged
from witness import Witness

pytestmark = pytest.mark.kernels("6.1")


@pytest.fixture
def job(guest, kernel):
    return guest("virgl", kernel, gpu="3d")


@pytest.mark.parametrize("name", ["cube", "cube-signalled"])
def test_counts_are_the_kernels_own(job, name):
    run = Run(job, name)
    assert run.answered("SUBMIT_3D") >= 100
    assert_counts_match(run, Witness(job / "cube.txt"))


@pytest.mark.parametrize("name", ["cube", "older"])
def test_kmscube_is_healthy_and_credited(job, name):
    run = Run(job, name)
    assert not run.problems()
    assert run.queue()["processes"][0]["name"] == "kmscube"
    assert run.queue()["contexts"][0]["process"] == "kmscube"
    assert run.snapshot["total"]["scanouts"][0]["frames"] > 5


def test_a_context_has_its_name_and_nothing_outlives_it(job):
    run = Run(job, "cube")
    assert run.queue()["contexts"][0]["name"] == "kmscube"
    assert run.snapshot["objects"]["resources"] == 0
    assert run.snapshot["objects"]["contexts"] == []


def test_a_replay_has_the_same_owners(job, vgpumon):
    def owners(snapshot):
        return [(owner["pid"], owner["name"], owner["queued"], owner["answered"])
                for owner in snapshot["total"]["queues"][0]["processes"]]
    assert owners(analyse(vgpumon, job / "cube.dat")[1]) == owners(Run(job, "cube").snapshot)


def test_a_wait_on_a_fence_from_before_the_start_is_a_hang(job):
    assert Run(job, "hung").finding("host-stall")["active"]


def test_transfers_have_exact_sizes_and_a_readback_loop_is_named(job):
    run = Run(job, "transfers")
    sizes = {(row["name"], row["type"]): (row["count"], row["bytes"])
             for row in run.snapshot["total"]["transfers"]["processes"]}
    assert sizes["uploader", "TRANSFER_TO_HOST_3D"] == (20, 20 * 128 * 128 * 4)
    assert sizes["reader", "TRANSFER_FROM_HOST_3D"] == (200, 200 * 64 * 64 * 4)
    loop, = run.findings("sync-readback")
    assert loop["task"]["name"] == "reader"


def test_tracefs_is_as_it_was(job):
    assert_tracefs_unchanged(job)
