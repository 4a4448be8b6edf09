"""What scripts/guest-witness saw on the host. A busy machine really does hold a guest up, and a
healthy scene may then blame the host, but only as far as this bears it out and within a budget.
"""
import functools

# The witness samples every 25 ms, and knows the guest's clock from files that the guest writes.
CLOCK_ERROR_NS = 150_000_000
# The most of a run that can be excused. A run that the host spoils any further proves nothing.
BUDGET_SHARE = 0.25
BUDGET_NS = 3_000_000_000
# An emulated CPU that the host holds up looks busy from within.
ANY_BLAME = ("host", "guest", None)


@functools.cache
def slow_spans(job):
    """In order, on the guest's clock, and without overlaps."""
    spans = []
    for line in (job / "host-slow.txt").read_text().splitlines():
        end_ns, slow_ns = map(int, line.split())
        start_ns = end_ns - slow_ns
        while spans and spans[-1][1] >= start_ns:
            start_ns = min(start_ns, spans.pop()[0])
        spans.append((start_ns, end_ns))
    assert spans, f"the witness saw nothing of {job}"
    return spans


def host_was_slow(job, start_ns, end_ns, delay_ns):
    """Was the host slow for half of some stretch of delay_ns, between these times?"""
    near = [(start, end) for start, end in slow_spans(job)
            if end > start_ns - CLOCK_ERROR_NS and start < end_ns + CLOCK_ERROR_NS]

    def slow_ns(since):
        return sum(max(0, min(end, since + delay_ns) - max(start, since)) for start, end in near)
    return any(2 * slow_ns(since) >= delay_ns for since, _ in near)


def is_within_budget(snapshot, excused_ns):
    return excused_ns <= min(BUDGET_NS, BUDGET_SHARE * snapshot["total"]["duration_ns"])


def unexcused(job, snapshot, hitches, blames=("host",)):
    """Those of @hitches that a slow host does not account for; past the budget, all of them."""
    excused = [hitch for hitch in hitches if hitch["blame"] in blames and host_was_slow(
        job, hitch["start_ns"], hitch["start_ns"] + hitch["duration_ns"], hitch["cause_ns"])]
    if not is_within_budget(snapshot, sum(hitch["duration_ns"] for hitch in excused)):
        return hitches
    return [hitch for hitch in hitches if hitch not in excused]


def excuses_finding(job, snapshot, finding):
    if finding["rule"] == "hitch":
        hitches = [hitch for hitch in snapshot["hitches"]["worst"] if hitch["blame"] == "host"]
        return (finding["blame"] == "host" and bool(hitches)
                and not unexcused(job, snapshot, hitches))
    key = {"vm-pause": "pause_ns", "slow-present": "host_ns"}.get(finding["rule"])
    if not key:
        return False
    delay_ns = finding["evidence"][key]
    return (is_within_budget(snapshot, finding["count"] * delay_ns)
            and host_was_slow(job, finding["time_ns"], finding["last_ns"], delay_ns))
