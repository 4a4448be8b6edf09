"""The excuse for a slow host has a budget. These need no guest."""
import pytest
from slow_host import excuses_finding, unexcused

S = 1_000_000_000


@pytest.fixture
def job(tmp_path):
    """A host that was slow throughout."""
    (tmp_path / "host-slow.txt").write_text(f"{100 * S} {100 * S}\n")
    return tmp_path


@pytest.mark.parametrize("seconds, allowed", [(2, 1), (8, 4), (12, 6), (90, 6)])
def test_half_second_stalls_are_excused_only_up_to_the_budget(job, seconds, allowed):
    for count in range(1, 9):
        hitches = [{"start_ns": i * S, "duration_ns": S // 2, "cause_ns": S // 2, "blame": "host"}
                   for i in range(count)]
        snapshot = {"total": {"duration_ns": seconds * S}, "hitches": {"worst": hitches}}
        pause = {"rule": "vm-pause", "count": count, "time_ns": 0, "last_ns": count * S,
                 "evidence": {"pause_ns": S // 2}}
        assert unexcused(job, snapshot, hitches) == ([] if count <= allowed else hitches)
        assert excuses_finding(job, snapshot, pause) == (count <= allowed)
        assert excuses_finding(job, snapshot, {"rule": "hitch", "blame": "host"}) == (
            count <= allowed)
