"""Checks a snapshot's input lag against a log of tests/load/editor.c or clicker.py."""
from injected import MS, end_of

# The cause of each late answer.
CAUSES = {"c": "cpu", "t": "cpu", "d": "io", "click": "cpu"}
# The most that an emulated guest takes to hand a press to a program, or to show its answer.
TRANSIT_NS = 400 * MS


def keys_read(snapshot, log, *keys):
    """The lines for these keys, from while vgpumon ran. There must be some."""
    lines = [{**line, "key": chr(line["key"]) if isinstance(line["key"], int) else line["key"]}
             for line in log if line["read_ns"] > snapshot["source"]["start_ns"]]
    found = [line for line in lines if line["key"] in keys]
    assert found, f"none of {keys} among {lines}"
    return found


def lags(snapshot):
    return [hitch for hitch in snapshot["hitches"]["worst"] if hitch["stream"] == "input"]


def lags_of(snapshot, line):
    return [hitch for hitch in lags(snapshot)
            if line["read_ns"] - TRANSIT_NS < hitch["start_ns"] <= line["read_ns"]]


def assert_lag_explained(snapshot, line):
    """The press is one hitch, which lasts until its answer, with the right cause and culprit."""
    found = lags_of(snapshot, line)
    assert len(found) == 1, f"{line} gave {found}"
    hitch, = found
    assert (hitch["cause"], hitch["blame"], hitch["task"]) == (
        CAUSES[line["key"]], "guest", line["task"]), hitch
    assert hitch["process"]["pid"] == line["task"]["pid"], hitch
    assert hitch["ended"], hitch
    assert 0 < end_of(hitch) - line["read_ns"] - line["ms"] * MS < TRANSIT_NS, (line, hitch)


def assert_deadlock_reported(snapshot, line):
    found = lags_of(snapshot, line)
    assert [(hitch["ended"], hitch["cause"]) for hitch in found] == [(False, "blocked")], found
    assert found[0]["process"]["pid"] == line["task"]["pid"]
    assert [(finding["severity"], finding["ongoing"]) for finding in snapshot["findings"]
            if finding["rule"] == "deadlock"] == [("error", True)], snapshot["findings"]
