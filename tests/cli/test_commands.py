"""--commands: one JSON line for every command."""
import json
from collections import Counter

import pytest

import reference
from viewing import ODD_NAMES, analysed, need, recording, run


def lines_of(vgpumon, name, *options):
    result = run(vgpumon, "--commands", "-", *options, recording(name))
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("name", ["flip-6.1", "kmscube-6.12", "two-gpus-6.12", "errors-6.12",
                                  "lost-events-6.12", "gpu-hang-6.12", ODD_NAMES])
def test_every_command_is_listed_once(vgpumon, name):
    need("trace-cmd")
    lines, queues = lines_of(vgpumon, name), reference.expected(recording(name))["queues"]
    assert len(lines) == sum(queue["queued"] for queue in queues)
    for queue in queues:
        answered = [line for line in lines if line["reply"]
                    and (line["device"], line["queue"]) == (queue["device"], queue["queue"])]
        sums = Counter()
        for line in answered:
            sums[line["type"], line["fence"] is not None] += line["latency_ns"]
        assert sums == {(row["type"], row["fenced"]): row["latency_ns"]["sum"]
                        for row in queue["commands"]}
        assert sum(line["reply"].startswith("ERR_") for line in answered) == queue["errors"]


def test_the_longest_lists_are_the_longest_lines(vgpumon):
    lines = sorted(lines_of(vgpumon, "transfers-6.12"), key=lambda line: -line["latency_ns"])
    transfers = [line for line in lines if line["type"].startswith("TRANSFER")]
    total = analysed(vgpumon, "transfers-6.12")["total"]
    for top, every in (total["slowest"], lines), (total["transfers"]["top"], transfers):
        assert [row["seqno"] for row in top] == [line["seqno"] for line in every[:10]]


def test_commands_that_are_open_at_the_end_have_no_reply(vgpumon):
    stall = analysed(vgpumon, "gpu-hang-6.12")
    seconds = (stall["findings"][0]["time_ns"] - stall["source"]["start_ns"]) / 1e9 + 2.8
    lines = lines_of(vgpumon, "gpu-hang-6.12", "--duration", f"{seconds:.3f}")
    unanswered = [line for line in lines if line["reply"] is None]
    assert Counter(line["queue"] for line in unanswered) == {"control": 64, "cursor": 16}
    assert all(line["latency_ns"] is None and line["blame"] is None for line in unanswered)
