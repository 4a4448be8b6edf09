"""Healthy scenes, in which the screen stops and starts for good reasons, raise no alarm."""
import pytest
from injected import CALM_SCENES, entry, hitches_during, read_log
from results import Run
from scenes import boot, on
from slow_host import unexcused

pytestmark = on("console", "desktop")


@pytest.fixture
def job(guest, setting):
    return boot(guest, setting)


@pytest.mark.parametrize("name", CALM_SCENES)
def test_a_healthy_scene_has_no_hitch(job, name):
    snapshot = Run(job, "calm").snapshot
    found = hitches_during(snapshot, entry(read_log(job / "calm.jsonl"), name))
    assert unexcused(job, snapshot, found) == []


@pytest.mark.parametrize("name", [name for name in CALM_SCENES if name != "idle"])
def test_the_scene_reached_the_screen(job, name):
    scene = entry(read_log(job / "calm.jsonl"), name)
    flushes = [command for command in read_log(job / "calm-commands.jsonl")
               if command["type"] == "RESOURCE_FLUSH"
               and scene["start_ns"] <= command["time_ns"] < scene["end_ns"]]
    assert len(flushes) >= 5


def test_neither_rule_fires(job):
    assert not Run(job, "calm").problems() & {"hitch", "low-frame-rate"}
