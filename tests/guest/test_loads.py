"""The loads and faults do what they say, so that other tests can take their numbers as known."""
import pytest
from witness import MOVE_CURSOR, RESOURCE_CREATE_2D, RESOURCE_FLUSH, RESOURCE_UNREF, Witness


@pytest.fixture
def trace(guest, kernel):
    return lambda name: Witness(guest("loads", kernel) / f"{name}.txt")


def longest_gap(events):
    return max(after.seconds - before.seconds for before, after in zip(events, events[1:]))


def test_an_idle_guest_sends_nothing(trace):
    assert trace("idle").events == []


@pytest.mark.parametrize("name", ["flip", "reloaded"])
def test_each_flip_is_a_flush_and_a_cursor_move(trace, name):
    commands = trace(name).select("virtio_gpu_cmd_queue")
    own = [i for i, event in enumerate(commands)
           if event.task == "load" and event["type"] == MOVE_CURSOR]
    assert len(own) == 50
    between_moves = [event["type"] for event in commands[own[0]:own[-1]]]
    assert between_moves.count(RESOURCE_FLUSH) == 49


@pytest.mark.parametrize("name, expected", [
    ("leak", [RESOURCE_CREATE_2D] * 20 + [RESOURCE_UNREF] * 20),
    ("churn", [RESOURCE_CREATE_2D, RESOURCE_UNREF] * 20),
])
def test_buffers_are_freed_when_promised(trace, name, expected):
    types = [event["type"] for event in trace(name).select("virtio_gpu_cmd_queue")]
    assert [code for code in types if code in expected] == expected


def test_a_hang_holds_replies_back_until_it_ends(trace):
    hang = trace("hang")
    first_reply = hang.select("virtio_gpu_cmd_response")[0]
    assert first_reply.seconds - hang.events[0].seconds > 0.5
    assert hang.answered(vq=0) == hang.queued(vq=0)


def test_a_freeze_shows_on_the_guests_clock(trace):
    assert longest_gap(trace("freeze").events) >= 1.5


def test_forks_are_counted(trace):
    assert sum(event.task == "load" for event in trace("forks").select("task_newtask")) == 30


def test_the_hog_is_real_time_on_every_cpu(trace):
    turns = trace("hog").select("sched_switch")
    assert {turn.cpu for turn in turns
            if "next_comm=hog " in turn.text and turn["next_prio"] == 49} == {0, 1}


def test_the_witness_leaves_tracefs_as_it_was(guest, kernel):
    job = guest("loads", kernel)
    assert (job / "before.txt").read_text() == (job / "after.txt").read_text()
