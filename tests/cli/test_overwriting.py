"""What an output may replace, and which links it follows."""
import lzma
import os
import shutil
import subprocess

import pytest

from viewing import ROOT, need, recording, run

FLIP = recording("flip-6.12")
REPORTS = ["--json", "--html", "--prometheus", "--perfetto", "--commands", "--snapshot"]
STRANGER = 65534


@pytest.fixture(scope="module")
def recordings():
    whole = FLIP.read_bytes()
    text = subprocess.check_output([need("trace-cmd"), "report", FLIP])
    return {"dat": whole, "cut": whole[:100], "xz": lzma.compress(whole, preset=0), "text": text,
            "packed text": lzma.compress(text, preset=0),
            "perfetto": (ROOT / "tests/fuzz/corpus/perfetto/events").read_bytes()}


@pytest.mark.parametrize("form", ["dat", "cut", "xz", "text", "packed text", "perfetto"])
def test_no_report_replaces_a_recording(vgpumon, tmp_path, recordings, form):
    first = tmp_path / "first"
    first.write_bytes(recordings[form])
    for option in REPORTS:
        assert "is a recording" in run(vgpumon, option, first, FLIP, status=1).stderr
        assert first.read_bytes() == recordings[form]


@pytest.mark.parametrize("option", ["--html", "--prometheus", "--perfetto", "--commands"])
def test_only_a_snapshot_replaces_a_snapshot(vgpumon, tmp_path, option):
    run(vgpumon, "--json", tmp_path / "saved", FLIP)
    saved = (tmp_path / "saved").read_bytes()
    assert "is a snapshot" in run(vgpumon, option, tmp_path / "saved", FLIP, status=1).stderr
    assert (tmp_path / "saved").read_bytes() == saved


@pytest.mark.parametrize("option", REPORTS[:5])
def test_a_report_replaces_an_earlier_one_and_other_files(vgpumon, tmp_path, option):
    out = tmp_path / "out"
    out.write_text("some notes\n")
    for _ in range(2):
        before = out.stat().st_ino
        run(vgpumon, option, out, FLIP)
        assert out.stat().st_ino != before


@pytest.fixture
def home(tmp_path):
    """A user's directory, and one that only root may write."""
    if os.geteuid():
        pytest.skip("only root can make another user's files")
    for name in "home", "home/reports", "system":
        (tmp_path / name).mkdir(0o755)
    for name in "home", "home/reports":
        shutil.chown(tmp_path / name, STRANGER)
    return tmp_path / "home"


def link(path, target, owner):
    path.symlink_to(target)
    os.lchown(path, owner, owner)


@pytest.mark.parametrize("option", REPORTS)
@pytest.mark.parametrize("path", ["link/out", "link/./out", "chain/out", "by-root/out"])
def test_root_follows_no_users_link_out_of_that_users_files(vgpumon, home, option, path):
    link(home / "link", "../system", STRANGER)
    link(home / "chain", "link", STRANGER)
    link(home / "by-root", "link", 0)
    assert "a user's link" in run(vgpumon, option, f"{home}/{path}", FLIP, status=1).stderr
    assert not list((home.parent / "system").iterdir())


def test_a_slash_does_not_make_such_a_link_a_directory_for_snapshots(vgpumon, home):
    link(home / "link", "../system", STRANGER)
    assert "a user's link" in run(vgpumon, "--snapshot", f"{home}/link/", FLIP, status=1).stderr


@pytest.mark.parametrize("target, owner", [("reports", STRANGER), ("../system", 0)])
def test_harmless_links_are_followed(vgpumon, home, target, owner):
    link(home / "link", target, owner)
    run(vgpumon, "--json", home / "link/out", FLIP)
    assert [path.name for path in (home / target).iterdir()] == ["out"]


def test_a_circle_of_links_is_an_error(vgpumon, home):
    link(home / "link", "link", 0)
    assert "symbolic links" in run(vgpumon, "--json", home / "link/out", FLIP, status=1).stderr
