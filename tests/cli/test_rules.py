"""--rules, --list-rules and --fail-on, and the page that describes the rules."""
import json
import re

import pytest

from viewing import ROOT, recording, run


def listed(vgpumon, *options):
    """Each rule's severity, whether it is on, and its settings."""
    lines = run(vgpumon, "--list-rules", *options).stdout.splitlines()
    rows = [line.split() for line in lines if not line.startswith(" ")]
    return {name: (severity, on == "on", settings) for name, severity, on, *settings in rows}


@pytest.mark.parametrize("rules, found", [
    ("", {"host-stall", "ring-full"}),
    ("-ring-full", {"host-stall"}),
    ("-all,ring-full", {"ring-full"}),
    ("-all, +host-stall", {"host-stall"}),
    ("ring-full.after=10s", {"host-stall"}),
    ("-all,host-stall,host-stall.after=2.5", {"host-stall"}),
    ("-all,host-stall,host-stall.after=4s", set()),
])
def test_rules_are_switched_and_tuned(vgpumon, rules, found):
    result = run(vgpumon, f"--rules={rules}", "--json", "-", recording("gpu-hang-6.12"))
    assert {finding["rule"] for finding in json.loads(result.stdout)["findings"]} == found


def test_the_list_shows_what_is_in_force(vgpumon):
    rules = listed(vgpumon, "--rules=-vm-pause", "--rules=slow-present.frame=8.3ms")
    assert [name for name, (_, on, _) in rules.items() if not on] == ["vm-pause"]
    assert rules["slow-present"] == ("warning", True, ["frame=8.3ms", "share=5%"])


def test_listed_settings_can_be_given_back(vgpumon):
    rules = listed(vgpumon, "--rules=host-stall.after=30d,ring-full.after=5ns",
                   "--rules=fence-overdue.after=1234567ms")
    assert [rules[name][2] for name in ("host-stall", "ring-full", "fence-overdue")] == \
        [["after=2592000s"], ["after=5ns"], ["after=1234.567s"]]
    items = [f"{name}.{setting}" for name, (*_, settings) in rules.items() for setting in settings]
    assert items and listed(vgpumon, "--rules", ",".join(items)) == rules


@pytest.mark.parametrize("name, statuses", [
    ("flip-6.12", [0, 0, 0]), ("kmscube-6.12", [3, 0, 0]), ("cpu-hog-6.12", [3, 3, 0]),
    ("errors-6.12", [3, 3, 3]),
])
def test_fail_on(vgpumon, tmp_path, name, statuses):
    run(vgpumon, "--json", tmp_path / "saved", recording(name))
    for severity, status in zip(["advice", "warning", "error"], statuses):
        for source in recording(name), tmp_path / "saved":
            assert run(vgpumon, "--fail-on", severity, source, status=status).stdout


def test_every_rule_is_documented_with_its_severity_and_settings(vgpumon):
    page = (ROOT / "docs/rules.md").read_text()
    sections = dict(re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", page, re.M | re.S))
    rules = listed(vgpumon)
    assert sections.keys() == rules.keys()
    for name, (severity, _, settings) in rules.items():
        assert sections[name].strip().lower().startswith(severity), name
        assert re.findall(r"`(\w+=[^`]+)`", sections[name].split("**Do")[0]) == settings, name
