"""--compare, on recordings and on made-up distributions whose difference is known."""
import itertools
import json
import math
import random
import re

import pytest

from viewing import FIXTURES, LOADER, dist, injected, recording, run, save, snapshot_of


@pytest.fixture
def compare(vgpumon, tmp_path):
    def outcome(old, new, *options):
        result = run(vgpumon, *options, "--compare", save(old, tmp_path / "old.json"),
                     save(new, tmp_path / "new.json"), status=None)
        assert result.returncode == (3 if result.stdout.startswith("REGRESSION") else 0)
        assert "REGRESSION" in result.stdout.splitlines()[0]
        return result.returncode, result.stdout
    return outcome


def made_up(count, median_ms=1, seed=0, findings=(), errors=0):
    dice = random.Random(seed)
    latency = dist(int(dice.lognormvariate(math.log(median_ms * 1e6), 0.5)) for _ in range(count))
    queue = {"device": 0, "queue": "control", "queued": count, "answered": count, "errors": errors,
             "rate": count / 10, "unfenced_ns": latency}
    return {"format": "vgpumon-snapshot", "version": 1, "total": {"queues": [queue]},
            "findings": [{"rule": rule, "severity": severity, "count": 1}
                         for severity, rule in findings]}


def mark(report, figure):
    return re.search(rf"^{figure} .*?([A-Za-z]*)$", report, re.M)[1]


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.dat")))
def test_nothing_differs_from_itself(vgpumon, compare, name):
    status, report = compare(*[snapshot_of(vgpumon, name)] * 2, "--tolerance", 0)
    assert status == 0
    assert not re.search(r"  (worse|better|changed|new|gone)$", report, re.M)


def test_a_hang_is_a_regression_and_its_end_is_not(vgpumon, compare):
    healthy, hang = snapshot_of(vgpumon, "flip-6.12"), snapshot_of(vgpumon, "gpu-hang-6.12")
    status, report = compare(healthy, hang)
    assert status == 3 and mark(report, "error host-stall") == "REGRESSION"
    assert mark(report, "unfenced p99") == "REGRESSION"
    status, report = compare(hang, healthy)
    assert status == 0 and mark(report, "error host-stall") == "gone"


def test_real_hitches_are_a_regression_and_their_end_is_not(vgpumon, compare):
    """The injector leaves the game alone between its faults."""
    whole, (first, second, *_) = snapshot_of(vgpumon, LOADER), injected(LOADER)
    begin, end = ((time_ns - whole["source"]["start_ns"]) / 1e9
                  for time_ns in (first["end_ns"], second["start_ns"]))
    calm = json.loads(run(vgpumon, "--json", "-", "--from", begin + 0.3, "--to", end - 0.1,
                          recording(LOADER)).stdout)
    status, report = compare(calm, whole)
    assert status == 3 and report.startswith("REGRESSION: time frozen")
    assert compare(whole, calm)[0] == 0


def test_samples_of_one_distribution_do_not_regress(compare):
    for seed, count in enumerate([5, 30, 100, 300, 1000, 10000] * 4):
        assert compare(made_up(count, seed=seed), made_up(count, seed=100 + seed),
                       "--tolerance", 0)[0] == 0


def test_the_same_change_counts_only_with_enough_samples(compare):
    status, report = compare(made_up(20), made_up(20, 1.5, seed=1))
    assert (status, mark(report, "unfenced p50")) == (0, "")
    status, report = compare(made_up(20000), made_up(20000, 1.5, seed=1))
    assert (status, mark(report, "unfenced p50")) == (3, "REGRESSION")


def test_tolerance_lets_a_real_change_pass_but_still_marks_it(compare):
    status, report = compare(made_up(20000), made_up(20000, 1.5), "--tolerance", 60)
    assert (status, mark(report, "unfenced p50")) == (0, "worse")


def test_faster_is_better_and_a_rate_has_no_sign(compare):
    status, report = compare(made_up(20000), made_up(5000, 0.5))
    assert (status, mark(report, "unfenced p50"), mark(report, "rate")) == (0, "better", "changed")


def drawing(frames_ms, hitches_ms=(), latency_ms=1, pid=1):
    """A run of one program's frames."""
    snapshot = made_up(5000, latency_ms, findings=[("warning", "hitch")] * bool(hitches_ms))
    frames_ns = [int(ms * 1e6) for ms in frames_ms]
    snapshot["total"].update(duration_ns=sum(frames_ns), streams=[{
        "id": pid, "kind": "process", "pid": pid, "process": "game", "frames": len(frames_ns),
        "moving_ns": sum(frames_ns),
        "rate": 1e9 * len(frames_ns) / sum(frames_ns), "frame_ns": dist(frames_ns)}])
    snapshot["hitches"] = {"count": len(hitches_ms), "frozen_ns": sum(hitches_ms) * 10**6,
                           "worst": [{"duration_ns": ms * 10**6} for ms in hitches_ms]}
    return snapshot


@pytest.mark.parametrize("old_ms, new_ms, figure", [
    ([], [4000], "time frozen"), ([], [110] * 3, "hitches"), ([300] * 9, [300] * 30, "hitches"),
    ([300] * 9, [900] * 9, "time frozen"), ([], [120], None), ([300] * 9, [300] * 12, None)])
def test_hitches_regress_beyond_chance(compare, old_ms, new_ms, figure):
    old, new = drawing([16] * 600, old_ms), drawing([16] * 600, new_ms, pid=2)
    status, report = compare(old, new)
    assert status == (3 if figure else 0)
    assert not figure or mark(report, figure) == "REGRESSION"
    assert compare(new, old)[0] == 0


def test_a_longer_run_may_have_more_hitches(compare):
    assert compare(drawing([16] * 600, [300] * 9), drawing([16] * 6000, [300] * 90))[0] == 0


def test_a_lower_frame_rate_regresses_whatever_the_pid(compare):
    status, report = compare(drawing([16] * 600), drawing([20] * 600, pid=2))
    assert status == 3 and "game frame rate went from 62.5/s to 50" in report


@pytest.mark.parametrize("old", [drawing([16] * 600, [300] * 9), drawing([32] * 600)])
def test_smoother_frames_outweigh_latency(compare, old):
    slower = drawing([16] * 600, latency_ms=2)
    status, report = compare(old, slower)
    assert (status, mark(report, "unfenced p50")) == (0, "worse")
    assert compare(drawing([16] * 600), slower)[0] == 3


@pytest.mark.parametrize("place", [0, 1])
def test_a_better_frame_rate_outweighs_the_streams_before_it_too(compare, place):
    def with_player(game_ms, player_ms):
        snapshot, player = drawing(game_ms), drawing(player_ms, pid=2)["total"]["streams"][0]
        snapshot["total"]["streams"].insert(place, {**player, "process": "player"})
        return snapshot

    uneven = with_player([16] * 600, [10, 30] * 300)
    assert compare(with_player([16] * 600, [20] * 600), uneven)[0] == 3
    assert compare(with_player([32] * 600, [20] * 600), uneven)[0] == 0


def test_uneven_frames_of_one_distribution_do_not_regress(compare):
    def uneven(seed):
        dice = random.Random(seed)
        return drawing([8 * dice.lognormvariate(0, 0.8) for _ in range(100)])

    for pair in itertools.permutations(map(uneven, range(5)), 2):
        assert compare(*pair, "--tolerance", 0)[0] == 0


@pytest.mark.parametrize("counted", [True, False], ids=["as a slow pace", "as idleness"])
def test_dense_freezes_are_not_better_than_a_few(compare, counted):
    """In both runs of 40 s each freeze lasts 300 ms, and only the few are listed as hitches."""
    few = drawing([16] * 2050 + [300] * 24, [300] * 24)
    dense = drawing([16] * 640 + [300] * 99 * counted, latency_ms=2)
    dense["total"]["duration_ns"] = few["total"]["duration_ns"]
    status, report = compare(few, dense)
    assert (mark(report, "hitches"), mark(report, "time frozen")) == ("changed", "changed")
    assert (status, mark(report, "unfenced p50")) == (3, "REGRESSION")


def typing(lags_ms):
    snapshot = made_up(100)
    snapshot["total"]["input"] = {"presses": len(lags_ms), "answered": len(lags_ms),
                                  "late": sum(ms >= 200 for ms in lags_ms),
                                  "lag_ns": dist(int(ms * 1e6) for ms in lags_ms)}
    return snapshot


@pytest.mark.parametrize("lags_ms, figure", [([60] * 100, "lag p50"),
                                             ([20] * 60 + [400] * 40, "late presses")])
def test_input_lag_regresses(compare, lags_ms, figure):
    status, report = compare(typing([20] * 100), typing(lags_ms))
    assert (status, mark(report, figure)) == (3, "REGRESSION")
    status, report = compare(typing(lags_ms), typing([20] * 100))
    assert (status, mark(report, figure)) == (0, "better")
    assert compare(made_up(100), typing(lags_ms))[0] == 0  # the old run did not trace input


def test_a_rule_that_the_old_run_did_not_check_is_no_regression(compare):
    old = made_up(100)
    old["total"]["verdict"] = {"checked": ["other"]}
    assert compare(old, made_up(100, findings=[("warning", "rule")]))[0] == 0
    assert compare(old, made_up(100, findings=[("warning", "other")]))[0] == 3


def test_a_rule_that_the_new_run_did_not_check_is_no_improvement(compare):
    old, new = made_up(100, findings=[("warning", "rule")]), made_up(100)
    assert "improvements: 1" in compare(old, new)[1]
    new["total"]["verdict"] = {"checked": ["other"]}
    assert "improvements: 0" in compare(old, new)[1]


def test_a_run_from_a_damaged_file_does_not_pass_for_whole(compare):
    report = compare(made_up(100), {**made_up(100), "source": {"complete": False}})[1]
    assert "damaged or cut short" in report.partition("\nNew ")[2]


def test_more_errors_regress(compare):
    status, report = compare(made_up(5000, errors=5), made_up(5000, errors=500))
    assert (status, mark(report, "errors")) == (3, "REGRESSION")


@pytest.mark.parametrize("severity, status", [("error", 3), ("warning", 3), ("advice", 0)])
def test_a_new_finding_regresses_unless_it_is_advice(compare, severity, status):
    assert compare(made_up(100), made_up(100, findings=[(severity, "rule")]))[0] == status


def test_a_long_verdict_is_shown_whole(compare):
    snapshot = made_up(100)
    snapshot["total"]["verdict"] = {"status": "error", "text": "word " * 76 + "(ended)"}
    assert compare(snapshot, snapshot)[1].count("(ended)") == 2


@pytest.mark.parametrize("total", [{}, {"streams": [], "queues": [{"device": 1, "queued": 5}]}])
def test_with_nothing_in_common_it_says_so_and_fails(vgpumon, tmp_path, total):
    old = drawing([16] * 600)
    result = run(vgpumon, "--compare", save(old, tmp_path / "old.json"),
                 save({**old, "total": total}, tmp_path / "new.json"), status=1)
    assert result.stdout.startswith("NOTHING IN COMMON") and "same load" in result.stderr
