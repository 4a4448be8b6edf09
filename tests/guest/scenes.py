"""The two scenarios that play scenes.sh. Every test file that asks for one shares its boot."""
import pytest

KERNELS = ["5.10", "6.1", "6.12", "7"]
GPUS = {"console": "2d", "desktop": "3d"}
# The rest run only in the whole matrix.
USUAL = [("console", "6.1")]


def on(*scenarios):
    return pytest.mark.parametrize("setting", scope="session", argvalues=[
        pytest.param((scenario, kernel), id=f"{scenario}-{kernel}",
                     marks=[] if (scenario, kernel) in USUAL else [pytest.mark.matrix])
        for scenario in scenarios for kernel in KERNELS])


def boot(guest, setting):
    scenario, kernel = setting
    return guest(scenario, kernel, gpu=GPUS[scenario], disk=100, timeout=600)
