"""sudo vgpumon --live -- COMMAND, typed by an ordinary user on a desktop."""
import re

import pytest

from results import Run

USER = 1000


@pytest.fixture(scope="session", params=["sway", pytest.param("xorg", marks=pytest.mark.matrix)])
def job(guest, request):
    return guest("sudo", "7", system="light", input="virtio", append=f"desktop={request.param}")


def identity(job, name):
    return re.findall(r"^(?:Uid|Gid|Groups|CapPrm|CapEff):.*", (job / name).read_text(), re.M)


def environment(job, name):
    """Without what each shell sets for itself."""
    return {line for line in (job / name).read_text().splitlines()
            if not line.startswith(("_=", "SHLVL=", "OLDPWD="))}


def test_the_command_draws_on_the_users_desktop(job):
    run = Run(job, "readme")
    assert run.status == 0 and "exited with status" not in run.text("err")
    assert run.answered("RESOURCE_FLUSH") >= 5


def test_it_has_the_ids_and_groups_of_the_users_shell(job):
    assert identity(job, "game.status") == identity(job, "shell.status")
    assert f"Uid:\t{USER}\t{USER}\t{USER}\t{USER}" in identity(job, "game.status")


def test_it_has_the_shells_environment_and_nothing_of_roots(job):
    shell, game = environment(job, "shell.env"), environment(job, "game.env")
    assert "FROM_THE_SHELL=a b=c" in shell and shell <= game
    assert not [line for line in game - shell if "root" in line or line.startswith("SUDO_")]


def test_the_report_and_the_flight_directory_are_the_users(job):
    assert (job / "owners.txt").read_text().split() == [str(USER), "600", str(USER), "755"]


def test_a_command_that_fails_is_the_headline(job):
    run = Run(job, "failing")
    assert run.status == 0
    assert "The command sh failed: it exited with status 7" in run.text("out").splitlines()[0]
    assert run.snapshot["total"]["verdict"]["status"] != "healthy"


def test_a_command_is_looked_for_as_the_user(job):
    run = Run(job, "forbidden")
    assert run.status == 1 and "Permission denied" in run.text("err")


def test_another_users_flight_directory_is_refused(job):
    run = Run(job, "theirs")
    assert run.status == 1 and "belongs to another user" in run.text("err")


def test_a_directory_that_becomes_a_link_is_not_followed(job):
    assert Run(job, "moved").status == 1 and (job / "system.txt").read_text() == ""
