"""--host-trace, with the log of the QEMU that runs the guest."""
import json
import subprocess

import pytest

BOOTS = [(7, "6.1"), (10, "7"), pytest.param((7, "6.12"), marks=pytest.mark.matrix),
         pytest.param((10, "5.10"), marks=pytest.mark.matrix)]


@pytest.fixture(scope="module", params=BOOTS, ids=lambda boot: "qemu{}-{}".format(*boot))
def joined(request, guest, vgpumon):
    """For each recording, its snapshot and its control commands."""
    qemu, kernel = request.param
    job, results = guest("host", kernel, gpu="3d", qemu=qemu, host_trace=True), {}
    for name in "masked", "upload":
        snapshot = json.loads(subprocess.check_output(
            [vgpumon, f"{name}.dat", "--host-trace", "host.log", "--json", "-",
             "--commands", f"{name}.jsonl"], cwd=job))
        commands = map(json.loads, (job / f"{name}.jsonl").read_text().splitlines())
        results[name] = snapshot, [row for row in commands if row["queue"] == "control"]
    return results


def rules(snapshot):
    return {finding["rule"] for finding in snapshot["findings"]}


@pytest.mark.parametrize("name", ["masked", "upload"])
def test_commands_are_matched_and_their_parts_add_up(joined, name):
    _, commands = joined[name]
    matched = [command for command in commands if command["host"]]
    assert len(matched) >= 0.99 * len(commands) > 50
    for command in matched:
        if command["reply"]:
            assert min(command["host"].values()) >= 0
            assert sum(command["host"].values()) == command["latency_ns"]


def test_a_masked_interrupt_is_lost(joined):
    snapshot, _ = joined["masked"]
    assert "lost-interrupt" in rules(snapshot) and "host-stall" not in rules(snapshot)
    slowest = snapshot["total"]["slowest"][0]
    assert slowest["host"]["delivery_ns"] > slowest["latency_ns"] / 2


def test_an_upload_is_the_hosts_work_and_holds_up_other_programs(joined):
    snapshot, commands = joined["upload"]
    assert "lost-interrupt" not in rules(snapshot)
    longest = max((command for command in commands if command["host"] and command["reply"]),
                  key=lambda command: command["host"]["work_ns"])
    assert longest["owner"]["name"] == "uploader"
    assert "uploader" in {command["behind"]["process"] for command in commands
                          if command["type"] == "RESOURCE_FLUSH" and command["behind"]}
