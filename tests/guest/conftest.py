"""Boots a guest for each scenario, once, and lets any number of tests look at what it left."""
import functools
import subprocess
import warnings
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NO_SUCH_KERNEL = 69
EMULATOR_FAULT = 75
KERNELS = ["5.10", "6.1", "6.12", "7"]
FILES = {"host_trace": "host.log", "qmp": "qmp.sock"}


def pytest_generate_tests(metafunc):
    """A test that takes `kernel` runs on each one in the whole matrix, and otherwise on those of
    its `kernels` mark. To choose one: pytest -m '' -k '6.12'.
    """
    if "kernel" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("kernels")
        usual = mark.args if mark else ("6.1", "7")
        metafunc.parametrize("kernel", scope="session", argvalues=[
            pytest.param(series, marks=[] if series in usual else [pytest.mark.matrix])
            for series in KERNELS])


@pytest.fixture(scope="session")
def guest(tmp_path_factory, vgpumon_path):
    """guest(scenario, kernel, ...) runs scenarios/SCENARIO.sh and returns its /job directory.

    Other keywords are the long options of scripts/guest: gpu="3d", gpus=2, cpus=4, timeout=600,
    append="lockdown=confidentiality", no_driver=True, no_tracefs=True, bare=True. A bare guest
    has no bash, so its scenario is plain sh and does without lib.sh. The directory also holds
    guest.out, which is what the scenario printed, and the kernel's console.log. disk=100 adds a
    slow /dev/vda, host_trace=True leaves QEMU's own trace in host.log, and qmp=True has QEMU
    listen on qmp.sock. host-slow.txt is for slow_host.py. arguments=(...) go to the scenario.
    """

    def boot(scenario, kernel, options, arguments):
        job = tmp_path_factory.mktemp(f"{scenario}-{kernel}-")
        command = [ROOT / "scripts/guest", "--kernel", kernel, "--job", job,
                   "--build", vgpumon_path.parent, "--console", job / "console.log",
                   "--witness", job / "host-slow.txt"]
        for name, value in options:
            option = "--" + name.replace("_", "-")
            value = job / FILES[name] if name in FILES else value
            command.append(option if value is True else f"{option}={value}")
        command += ["sh" if "--bare" in command else "bash",
                    f"/src/tests/guest/scenarios/{scenario}.sh", *arguments]
        with open(job / "guest.out", "wb") as output:
            return job, subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output,
                                        stderr=output)

    @functools.cache
    def outcome(scenario, *settings):
        for _ in range(2):
            job, status = boot(scenario, *settings)
            if status != EMULATOR_FAULT:
                return job, status
            warnings.warn(f"the emulator crashed the kernel, so {scenario} runs again; see {job}")
        return boot(scenario, *settings)

    def run(scenario, kernel, gpu="2d", arguments=(), **options) -> Path:
        chosen = {name: value for name, value in options.items() if value is not False}
        job, status = outcome(scenario, kernel, (("gpu", gpu), *sorted(chosen.items())),
                              arguments)
        output = (job / "guest.out").read_text(errors="replace")[-4000:]
        if status == NO_SUCH_KERNEL:
            pytest.skip(output)
        if status:
            pytest.fail(f"{scenario} on {kernel} ended with {status}; see {job}\n{output}",
                        pytrace=False)
        return job

    return run
