"""The loads and faults do what they say, so that other tests can take their numbers as known."""
import pytest
from slow_host import host_was_slow
from witness import MOVE_CURSOR, RESOURCE_CREATE_2D, RESOURCE_FLUSH, RESOURCE_UNREF, Witness

pytestmark = pytest.mark.kernels("7")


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


def test_the_witness_on_the_host_sees_a_freeze_when_it_happens(guest, kernel, trace):
    job, events = guest("loads", kernel), trace("freeze").events
    _, end = max((after.seconds - before.seconds, after.seconds)
                 for before, after in zip(events, events[1:]))
    middle_ns = int((end - 0.75) * 1e9)
    assert host_was_slow(job, middle_ns, middle_ns, 1.5e9)


@pytest.mark.parametrize("start, end, delay, excused", [
    (1.0, 1.3, 0.3, True), (1.0, 1.5, 0.5, False), (2.0, 2.3, 0.3, False), (0, 9, 0.3, True)])
def test_a_slow_host_excuses_only_its_own_time(tmp_path, start, end, delay, excused):
    # Slow from 1.0 to 1.2 s, seen twice over, and otherwise for 1 ms in 25.
    samples = {ms: 1 for ms in range(25, 9000, 25)} | {1100: 100, 1200: 200}
    (tmp_path / "host-slow.txt").write_text(
        "".join(f"{ms}000000 {slow_ms}000000\n" for ms, slow_ms in samples.items()))
    assert host_was_slow(tmp_path, start * 1e9, end * 1e9, delay * 1e9) == excused


def test_forks_are_counted(trace):
    assert sum(event.task == "load" for event in trace("forks").select("task_newtask")) == 30


def test_the_hog_is_real_time_on_every_cpu(trace):
    turns = trace("hog").select("sched_switch")
    assert {turn.cpu for turn in turns
            if "next_comm=hog " in turn.text and turn["next_prio"] == 49} == {0, 1}


def test_the_witness_leaves_tracefs_as_it_was(guest, kernel):
    job = guest("loads", kernel)
    assert (job / "before.txt").read_text() == (job / "after.txt").read_text()
