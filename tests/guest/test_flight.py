"""A flight recording that is saved after a freeze of 17 s, though the recorder keeps 15."""
import json

import pytest

from results import analyse

pytestmark = pytest.mark.matrix


def test_it_has_the_whole_freeze(guest, kernel, vgpumon_path):
    job = guest("flight", kernel)
    fault = json.loads((job / "log.jsonl").read_text())
    status, snapshot = analyse(vgpumon_path, max((job / "flight").glob("*.dat")))
    hitch = max(snapshot["hitches"]["worst"], key=lambda hitch: hitch["duration_ns"])
    assert (status, snapshot["total"]["verdict"]["status"], hitch["cause"]) == (0, "warning", "cpu")
    assert hitch["duration_ns"] >= fault["end_ns"] - fault["start_ns"]
    assert snapshot["source"]["stacks"] and snapshot["total"]["input"] is not None
