"""Checks a snapshot's hitches against a log of tests/load/inject or of tests/guest/scenes.sh."""
import json

MS = 1_000_000
# What each kind of fault must be reported as: the cause, and the side to blame.
VERDICTS = {
    "cpu": ("cpu", "guest"),
    "io": ("io", "guest"),
    "hog": ("cpu-wait", "guest"),
    "throttle": ("throttled", "guest"),
    "stop": ("stopped", "guest"),
    "host": ("host", "host"),
    "pause": ("vm-pause", "host"),
    "poll": ("cpu", "guest"),
    "swap": ("memory", "guest"),
    "nap": ("blocked", "guest"),
    "deadlock": ("blocked", "guest"),
    "freeze": ("stopped", "guest"),
}
FAULTS = [*(kind + route for kind in ("cpu", "io")
            for route in ("", "@thread", "@process", "@chain")),
          "hog", "throttle", "stop", "host", "pause"]
SOFTWARE_FAULTS = ["cpu", "cpu@thread", "io@process", "poll", "swap", "stop", "freeze",
                   "nap@thread"]
CALM_SCENES = ["idle", "cursor", "typing", "compiler", "video", "start-and-end"]


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def entry(log, what):
    found, = (line for line in log if line["what"] == what)
    return found


def end_of(hitch):
    return hitch["start_ns"] + hitch["duration_ns"]


def overlap_ns(hitch, line):
    return min(end_of(hitch), line["end_ns"]) - max(hitch["start_ns"], line["start_ns"])


def hitches_during(snapshot, line):
    """Those that lie mostly within the line's interval, or cover most of it."""
    length_ns = line["end_ns"] - line["start_ns"]
    return [hitch for hitch in snapshot["hitches"]["worst"]
            if 2 * overlap_ns(hitch, line) >= min(hitch["duration_ns"], length_ns)]


def hitches_between_faults(snapshot, log):
    """Those that no fault accounts for. Before the first and after the last, the program starts
    and ends, which may really hold up another.
    """
    whole = {"start_ns": log[0]["start_ns"], "end_ns": log[-1]["end_ns"]}
    expected = [hitch for line in log if line["what"] != "idle"
                for hitch in hitches_during(snapshot, line)]
    return [hitch for hitch in hitches_during(snapshot, whole) if hitch not in expected]


def assert_blames(hitch, fault):
    kind = fault["what"].partition("@")[0]
    assert (hitch["cause"], hitch["blame"]) == VERDICTS[kind], hitch
    if kind == "hog":
        # It has a thread on each CPU, and the log names only one.
        assert hitch["task"] == {**fault["task"], "tid": hitch["task"]["tid"]}, hitch
    elif kind == "nap":
        # The task is the one that was blocked, and the sentence says on whose lock.
        assert hitch["task"]["pid"] == fault["victim"], hitch
        assert fault["task"]["name"] in hitch["text"], hitch
    elif fault["task"]:
        assert hitch["task"] == fault["task"], hitch


def assert_explained(snapshot, fault):
    """The fault is one hitch, about as long, with the right cause and culprit. Returns it."""
    found = hitches_during(snapshot, fault)
    assert len(found) == 1, f"{fault} gave {found}"
    hitch, = found
    assert_blames(hitch, fault)
    assert hitch["ended"]
    # A quota's period may have begun before it is used up, and frames that were on their way
    # still arrive. The gap also holds the frame's own work.
    assert 0.7 * fault["ms"] * MS <= hitch["duration_ns"], hitch
    assert hitch["duration_ns"] <= fault["end_ns"] - fault["start_ns"] + 400 * MS, hitch
    return hitch


def assert_still_frozen(snapshot, fault):
    """The stopped process is named in one hitch that goes on, and in an active finding."""
    found = [hitch for hitch in snapshot["hitches"]["worst"] if not hitch["ended"]]
    assert len(found) == 1, snapshot["hitches"]
    assert_blames(found[0], fault)
    assert any(finding["rule"] == "hitch" and finding["active"] and finding["task"]
               and finding["task"]["pid"] == fault["task"]["pid"]
               for finding in snapshot["findings"]), snapshot["findings"]
    return found[0]


def assert_software_rendering_is_named(snapshot, line):
    found = [finding for finding in snapshot["findings"] if finding["rule"] == "low-frame-rate"]
    assert len(found) == 1, snapshot["findings"]
    assert (found[0]["severity"], found[0]["blame"]) == ("warning", "guest")
    assert found[0]["task"]["pid"] == line["victim"]
    assert "software" in found[0]["message"]
    assert snapshot["total"]["streams"][0]["software_rendering"]
