"""What the command-line tests and the guest tests share."""
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def vgpumon_path() -> Path:
    """Where the program under test belongs, whether or not it has been built."""
    return Path(os.environ.get("VGPUMON", ROOT / "build/vgpumon")).resolve()


@pytest.fixture(scope="session")
def vgpumon(vgpumon_path) -> Path:
    if not vgpumon_path.is_file():
        pytest.fail(f"{vgpumon_path} does not exist: run make, or set VGPUMON", pytrace=False)
    return vgpumon_path


def forbid_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test, but this one was skipped: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    forbid_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip_in_ci((yield).get_result())
