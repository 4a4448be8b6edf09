"""Saved snapshots: good ones show as their recording did, and bad ones are refused or survived."""
import json
import random

import pytest

from viewing import recording, run, save, snapshot_of

LEAST = {"format": "vgpumon-snapshot", "version": 1, "total": {}}
ABSURD = [None, -1, 0, 2**63 - 1, -2**63, 1e308, 1e-300, 0.5, "", "x" * 300, True, [], {}, [[]],
          [None] * 3]


@pytest.mark.parametrize("form", [[], ["--html", "-"], ["--prometheus", "-"], ["--json", "-"]])
def test_a_snapshot_shows_as_its_recording_did(vgpumon, tmp_path, form):
    source, saved = recording("gpu-hang-6.12"), tmp_path / "saved.json"
    run(vgpumon, "--json", saved, source)
    assert run(vgpumon, *form, saved).stdout == run(vgpumon, *form, source).stdout != ""


def test_a_snapshot_from_an_editor_reads_like_a_clean_one(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    edited = tmp_path / "edited.txt"
    edited.write_text("\n" + json.dumps(snapshot, indent=2, sort_keys=True) + "\n",
                      encoding="utf-8-sig", newline="\r\n")
    assert run(vgpumon, edited).stdout == run(vgpumon, save(snapshot, tmp_path / "clean")).stdout


@pytest.mark.parametrize("text, complaint", [
    ('{"format": "vgpumon-snapshot", "version": 7, "total": {}}', "format version 7"),
    ('{"format": "vgpumon-snapshot", "version": "1", "total": {}}', 'no valid "version"'),
    ('{"format": "vgpumon-snapshot", "version": 1}', 'no valid "total"'),
    ('{"name": "package"}', "not a snapshot"),
    ('{"time_ns": 1}\n{"time_ns": 2}\n', "not one snapshot"),
    ('{"format": "vgpumon-snapshot", "version": 1, "total": {"que', "cut short"),
    ('{"a":' * 5000, "damaged"),
    ('{"findings": [' + "{}," * 600000, "too many values"),
    ('{"findings": [' + "[]," * 2100000, "too many values"),
    ('{"findings": [' + "0," * 4100000, "too many values"),
], ids=lambda value: value[:24])
def test_other_json_is_refused_by_name(vgpumon, tmp_path, text, complaint):
    (tmp_path / "other.json").write_text(text)
    result = run(vgpumon, tmp_path / "other.json", status=1)
    assert complaint in result.stderr and result.stdout == ""


def test_a_list_longer_than_any_real_one_is_cut(vgpumon, tmp_path):
    (tmp_path / "long.json").write_text(json.dumps(
        {"format": "vgpumon-snapshot", "version": 1, "total": {}, "findings": [10] * 20000}))
    shown = json.loads(run(vgpumon, "--json", "-", tmp_path / "long.json").stdout)
    assert len(shown["findings"]) == 16384


def test_a_file_over_the_limit_is_refused(vgpumon, tmp_path):
    with open(tmp_path / "huge.json", "w") as file:
        file.write('{"format": "vgpumon-snapshot",' + " " * 65536)
        file.truncate((64 << 20) + 1)
    assert "limit of 64 MiB" in run(vgpumon, tmp_path / "huge.json", status=1).stderr


def test_a_huge_string_is_cut_before_every_row_repeats_it(vgpumon, tmp_path):
    queue = {"queue": "q" * 2**20, "commands": [{}] * 1000}
    path = save({**LEAST, "total": {"queues": [queue]}}, tmp_path / "long.json")
    shown, = json.loads(run(vgpumon, "--json", "-", path).stdout)["total"]["queues"]
    assert shown == {**queue, "queue": "q" * 4096}


def test_a_flood_of_queues_makes_a_bounded_number_of_metrics(vgpumon, tmp_path):
    queues = [{"device": number, "unfenced_ns": {"count": 1}} for number in range(3000)]
    path = save({**LEAST, "total": {"queues": queues}}, tmp_path / "flood.json")
    assert run(vgpumon, "--prometheus", "-", path).stdout.count('le="+Inf"') == 1024


def damaged(value, chance, dice):
    if dice.random() < chance:
        return dice.choice(ABSURD)
    if isinstance(value, list):
        return [damaged(item, chance, dice) for item in value]
    if isinstance(value, dict):
        return {key: damaged(item, chance, dice) for key, item in value.items()
                if dice.random() >= chance}
    return value


@pytest.mark.parametrize("seed", range(12))
def test_missing_keys_wrong_types_and_absurd_numbers_are_survived(vgpumon, tmp_path, seed):
    dice = random.Random(seed)
    snapshot = snapshot_of(vgpumon, ["gpu-hang-6.12", "transfers-6.12", "kmscube-6.1"][seed % 3])
    good = save(snapshot, tmp_path / "good.json")
    for part in (snapshot[key] for key in ("total", "window", "history", "objects", "source")):
        part.update({key: damaged(item, 0.01 * (seed + 1), dice) for key, item in part.items()})
    snapshot["findings"] = damaged(snapshot["findings"], 0.1, dice)
    bad = save(snapshot, tmp_path / "bad.json")
    assert "About this report" in run(vgpumon, bad).stdout
    assert run(vgpumon, "--html", "-", bad).stdout.endswith("</html>\n")
    assert "vgpumon_info" in run(vgpumon, "--prometheus", "-", bad).stdout
    compared = run(vgpumon, "--compare", good, bad, status=None)
    assert compared.returncode in ((1,) if "nothing in common" in compared.stderr else (0, 3))
