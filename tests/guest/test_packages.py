"""The .deb's binary and the static ones, away from the checkout, time a press and name its code."""
import shutil
import subprocess

import pytest
from builds import build_for
from clone import Clone
from desktops import Scene
from typed import assert_lag_explained, keys_read, lags_of

pytestmark = pytest.mark.matrix


def packaged_binary(target, work):
    clone = Clone(work)
    clone.make(target)
    if target == "static":
        return work / "build/static/vgpumon"
    package, = work.glob("build/vgpumon_*.deb")
    subprocess.run(["dpkg-deb", "--extract", package, work / "root"], check=True)
    return work / "root/usr/bin/vgpumon"


@pytest.mark.parametrize("target, machine, series", [
    ("deb", "amd64", "6.1"), ("static", "amd64", "7"), ("static", "arm64", "6.12")])
def test_a_late_key_has_its_function(guest, tmp_path, vgpumon_path, target, machine, series):
    # An arm64 guest runs the static binary of its build in any case.
    build = build_for(machine, vgpumon_path)
    if machine == "amd64":
        shutil.copytree(build / "tests", tmp_path / "staged/tests",
                        ignore=shutil.ignore_patterns("unit"))
        build = tmp_path / "staged"
        shutil.copy(packaged_binary(target, tmp_path / "clone"), build)
    scene = Scene(guest("desktops", series, arguments=("weston:typing",), machine=machine,
                        input="virtio", system="light", build=build, disk=100, timeout=600),
                  "weston-typing")
    assert scene.snapshot["total"]["input"]["presses"] == int(scene.text("presses"))
    for key, function in ("c", "reflow_paragraph"), ("t", "rebuild_dictionary"):
        line, = keys_read(scene.snapshot, scene.log, key)
        assert_lag_explained(scene.snapshot, line)
        assert function in lags_of(scene.snapshot, line)[0]["text"]
