"""What is installed, by make and from the .deb, and that its descriptions of vgpumon agree."""
import json
import os
import re
import shlex
import subprocess

import pytest
import reference
from clone import Clone
from viewing import ROOT, need, recording, run

PACKAGING = ROOT / "scripts/packaging"
UNIT = "lib/systemd/system/vgpumon.service"
FILES = {"bin/vgpumon": 0o755, "share/man/man1/vgpumon.1": 0o644, UNIT: 0o644,
         "share/bash-completion/completions/vgpumon": 0o644,
         "share/vgpumon/vgpumon.rules.yml": 0o644}


def output(program, *arguments, **options):
    return subprocess.check_output([need(program), *arguments], text=True, **options)


def files_in(root):
    return {str(path.relative_to(root)): path.stat().st_mode & 0o7777
            for path in root.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Holds each kind of installation. The clone is then moved, so that none can lean on it."""
    work = tmp_path_factory.mktemp("install")
    clone = Clone(work / "clone")
    clone.make("install", f"PREFIX={work}/my prefix")
    clone.make("install", f"DESTDIR={work}/staged")
    clone.make("install", f"DESTDIR={work}/removed")
    (work / "removed/usr/local/bin/other").touch()
    clone.make("uninstall", f"DESTDIR={work}/removed")
    need("dpkg-shlibdeps")
    clone.make("deb")
    package, = clone.path.glob("build/vgpumon_*.deb")
    output("dpkg-deb", "--raw-extract", package.rename(work / "vgpumon.deb"), work / "deb")
    clone.path.rename(work / "moved")
    return work


@pytest.mark.parametrize("prefix", ["my prefix", "deb/usr"])
def test_the_installed_program_analyses_a_recording(work, prefix):
    path = recording("two-gpus-6.12")
    total = json.loads(output(work / prefix / "bin/vgpumon", "--json", "-", "--html",
                              work / "report.html", path, cwd="/"))["total"]
    expected = reference.expected(path)
    assert total["sched"]["switches"] == expected["switches"]
    assert [queue["answered"] for queue in total["queues"]] == \
        [queue["answered"] for queue in expected["queues"]]
    assert "<svg" in (work / "report.html").read_text()


def test_install_places_five_files_and_uninstall_only_those(work):
    assert files_in(work / "my prefix") == files_in(work / "staged/usr/local") == FILES
    assert list(files_in(work / "removed")) == ["usr/local/bin/other"]
    assert not (work / "removed/usr/local/share/vgpumon").exists()


def test_the_package_holds_the_same_for_root_and_enables_nothing(work):
    assert files_in(work / "deb/usr") == \
        {name.replace(".1", ".1.gz"): mode for name, mode in FILES.items()} | \
        {f"share/doc/vgpumon/{name}": 0o644 for name in ("copyright", "changelog.gz", "NEWS.gz")}
    assert sorted(os.listdir(work / "deb")) == ["DEBIAN", "usr"]
    for line in output("dpkg-deb", "--contents", work / "vgpumon.deb").splitlines():
        assert re.match(r"(drwxr-xr-x|-rw.r-.r-.) root/root ", line)
    output("md5sum", "--check", "DEBIAN/md5sums", cwd=work / "deb")
    assert not re.search(r"systemctl.* (enable|start)", (work / "deb/DEBIAN/postinst").read_text())


def test_dpkg_reads_the_changelog_of_the_packages_version(work):
    changelog = work / "deb/usr/share/doc/vgpumon/changelog.gz"
    assert output("dpkg-parsechangelog", "-l", changelog, "-S", "Version",
                  stderr=subprocess.STDOUT) == \
        output("dpkg-deb", "--field", work / "vgpumon.deb", "Version")


def test_the_package_depends_on_every_library_that_is_linked(work):
    control = output("dpkg-deb", "--field", work / "vgpumon.deb", "Depends")
    depends = {item.split()[0] for item in control.split(",")}
    libraries = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", work / "deb/usr/bin/vgpumon"))
    assert libraries
    for library in libraries:
        owners = output("dpkg-query", "--search", f"*/{library}").splitlines()
        assert depends & {line.split(":")[0] for line in owners}, library


def test_the_unit_runs_the_installed_program(work):
    for prefix, program in (("my prefix", f"{work}/my prefix/bin/vgpumon"),
                            ("staged/usr/local", "/usr/local/bin/vgpumon"),
                            ("deb/usr", "/usr/bin/vgpumon")):
        command = re.search(r"^ExecStart=(.*) \\$", (work / prefix / UNIT).read_text(), re.M)[1]
        assert shlex.split(command)[0] == program


def test_systemd_accepts_the_unit_and_finds_it_confined(work):
    unit = work / "my prefix" / UNIT
    complaints = output("systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT)
    assert "vgpumon" not in complaints
    output("systemd-analyze", "security", "--offline=true", "--threshold=40", unit)


def test_help_for_the_run_script_builds_and_boots_nothing(tmp_path):
    """On a PATH with neither make nor apt."""
    for program in "dirname", "realpath":
        (tmp_path / program).symlink_to(need(program))
    assert "Usage" in subprocess.check_output([ROOT / "scripts/run", "--help"], text=True,
                                              env={"PATH": str(tmp_path)})


def complete(vgpumon, line):
    script = 'source "$1"; COMP_LINE=$3 COMP_POINT=${#3}; _vgpumon "$2"; echo "${COMPREPLY[@]}"'
    return set(output("bash", "-c", script, "-", PACKAGING / "vgpumon.bash", vgpumon,
                      f"vgpumon {line}").split())


def test_the_program_help_manual_and_completion_have_the_same_options(vgpumon):
    accepted = {f"--{name}" for name in
                re.findall(r'X\(\w+, "([\w-]+)"', (ROOT / "cli/options.c").read_text())}
    helped = run(vgpumon, "--help").stdout.split("Examples:")[0]
    manual = output("awk", "-f", PACKAGING / "options.awk", ROOT / "cli/help.c",
                    PACKAGING / "vgpumon.1.scd")
    assert set(re.findall(r"--[a-z][\w-]*", helped)) == accepted
    assert set(re.findall(r"^(?:\*-\w\*, )?\*(--[\w-]+)\*", manual, re.M)) == accepted
    assert complete(vgpumon, "--") == accepted


@pytest.mark.parametrize("line, expected", [
    ("--live --no-", {"--no-input", "--no-probe", "--no-sched", "--no-stacks", "--no-uring"}),
    ("--fail-on ", {"error", "warning", "advice"}),
    ("--fail-on=w", {"warning"}),
    ("--metatrace decode,r", {"decode,reader", "decode,rules"}),
    ("--rules -all,host", {"-all,host-stall", "-all,host-stall.after="}),
    ("--rules=-fence-p", {"-fence-polling"}),
    ("--rules=host-stall.after=2s,-ring", {"2s,-ring-full"}),
    ("--top ", set()),
])
def test_values_are_completed(vgpumon, line, expected):
    assert complete(vgpumon, line) == expected


def test_completion_offers_the_tags_that_the_program_has(vgpumon):
    refusal = run(vgpumon, "--metatrace", "?", status=2).stderr
    tags = re.split(", | and ", re.search("a list of (.*), not", refusal)[1])
    assert complete(vgpumon, "--metatrace ") == {"all", *tags}
