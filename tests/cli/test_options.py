"""Bad usage, and what each option for files does."""
import json

import pytest

from viewing import analysed, control_queue, recording, run

FLIP = recording("flip-6.12")


def snapshot_with(vgpumon, *options, name="flip-6.12"):
    return json.loads(run(vgpumon, "--json", "-", *options, recording(name)).stdout)


@pytest.mark.parametrize("words, complaint", [
    ("", "nothing to do"),
    ("--frobnicate FILE", "'--frobnicate'"),
    ("-x FILE", "'-x'"),
    ("FILE --top", "--top needs a value"),
    ("--plain=yes FILE", "--plain takes no value"),
    ("FILE FILE", "one FILE"),
    ("--compare FILE", "two snapshots"),
    ("--top -1 FILE", "'-1'"),
    ("--top 1001 FILE", "0 to 1000"),
    ("--window 0 FILE", "--window"),
    ("--interval nan FILE", "--interval"),
    ("--duration 5years FILE", "'5years'"),
    ("--from soon FILE", "'soon'"),
    ("--from 2 --to 2 FILE", "later than --from"),
    ("--live --from 2", "--from has no meaning"),
    ("--process 0 FILE", "a name or a PID"),
    ("--process= FILE", "a name or a PID"),
    ("--live --host-trace FILE", "--host-trace has no meaning"),
    ("--fail-on fatal FILE", "error, warning or advice"),
    ("--metatrace everything FILE", "--metatrace"),
    ("--record out FILE", "--record has no meaning"),
    ("--json - --html - FILE", "two outputs"),
    ("--json --plain FILE", "needs a path"),
    ("--browse --json - FILE", "--browse"),
    ("--rules host-stal FILE", "no rule 'host-stal'"),
    ("--rules host-stall.before=1s FILE", "host-stall.before"),
    ("--rules host-stall.after FILE", "RULE.SETTING=VALUE"),
    ("--rules host-stall.after=0 FILE", "needs a time"),
    ("--rules slow-present.share=101% FILE", "1 to 100, not '101%'"),
    ("--rules slow-present.share=2.5% FILE", "whole number"),
    ("--rules guest-delay.waits=5% FILE", "whole number"),
])
def test_bad_usage_gets_one_line_and_status_2(vgpumon, words, complaint):
    result = run(vgpumon, *(FLIP if word == "FILE" else word for word in words.split()), status=2)
    assert complaint in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_one_file_is_refused_for_two_outputs_however_it_is_spelt(vgpumon, tmp_path):
    (tmp_path / "other").mkdir()
    first = ["--json", tmp_path / "out", FLIP, "--html"]
    assert "two outputs" in run(vgpumon, *first, tmp_path / "other/../out", status=2).stderr
    run(vgpumon, *first, tmp_path / "other/out")


def test_a_bad_option_is_quoted_harmlessly(vgpumon):
    assert "\\x1b" in run(vgpumon, "--top", "\x1b[2J", FLIP, status=2).stderr


def test_help_and_version(vgpumon):
    text = run(vgpumon, "--help").stdout
    assert "Usage: vgpumon" in text and max(map(len, text.splitlines())) <= 80
    assert run(vgpumon, "--version").stdout == analysed(vgpumon, "flip-6.12")["generator"] + "\n"


@pytest.mark.parametrize("options, rows", [([], 10), (["--top", 0], 0), (["--top", 25], 25)])
def test_top(vgpumon, options, rows):
    total = snapshot_with(vgpumon, *options)["total"]
    assert len(total["slowest"]) == len(total["transfers"]["top"]) == rows


def test_duration_cuts_a_file_short_without_failing(vgpumon):
    snapshot, whole = snapshot_with(vgpumon, "--duration", "1"), analysed(vgpumon, "flip-6.12")
    assert 0.9e9 < snapshot["total"]["duration_ns"] <= 1e9 < whole["total"]["duration_ns"]
    assert 0 < control_queue(snapshot)["queued"] < control_queue(whole)["queued"]


def test_the_window_changes_neither_totals_nor_findings(vgpumon):
    snapshot = snapshot_with(vgpumon, "--window", "500ms", name="gpu-hang-6.12")
    whole = analysed(vgpumon, "gpu-hang-6.12")
    assert 450e6 <= snapshot["window"]["duration_ns"] <= 500e6
    assert snapshot["total"] == whole["total"] and snapshot["findings"] == whole["findings"]


def test_no_probe_leaves_sizes_unknown_and_says_why(vgpumon):
    snapshot = snapshot_with(vgpumon, "--no-probe", name="transfers-6.12")
    assert {row["bytes"] for row in snapshot["total"]["transfers"]["summary"]} == {None}
    assert snapshot["objects"]["resources"] is None and snapshot["findings"] == []
    assert any("probe" in note for note in snapshot["source"]["notes"])


def test_no_sched_leaves_cpu_figures_unknown(vgpumon):
    snapshot = snapshot_with(vgpumon, "--no-sched", name="gpu-hang-6.12")
    assert snapshot["total"]["sched"]["switches"] is None
    assert control_queue(snapshot)["blame"]["worker_ns"] is None
    assert "guest-delay" in snapshot["total"]["verdict"]["unchecked"]
    assert snapshot["findings"][0]["rule"] == "host-stall"


def test_metatrace_times_only_the_stages_asked_for(vgpumon):
    assert analysed(vgpumon, "flip-6.12")["health"]["metatrace"] is None
    metatrace = snapshot_with(vgpumon, "--metatrace", "decode,rules")["health"]["metatrace"]
    assert [stage["name"] for stage in metatrace["stages"]] == ["merge", "rules"]
    assert all(stage["count"] and stage["sum"] >= stage["max"] for stage in metatrace["stages"])
    assert metatrace["overruns"] == 0
