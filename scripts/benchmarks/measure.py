"""Interleaved rounds, medians and targets."""
import statistics
from collections.abc import Callable, Mapping
from pathlib import Path

BUILD = Path("build").resolve()
WORK = BUILD / "bench"
VGPUMON = str(BUILD / "vgpumon")
MB = 1e6

Figures = dict[str, float]
missed: list[str] = []


def interleave(rounds: int, cases: Mapping[str, Callable[[], Figures]]) -> dict[str, Figures]:
    """Runs every case once in each round, so that a change in the machine touches them all.

    Gives each figure's median; but for "lost", where one bad round is what matters, its maximum.
    """
    samples: dict[str, list[Figures]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            samples[name].append(case())
    return {
        name: {key: max(run[key] for run in runs) if key == "lost"
               else statistics.median(run[key] for run in runs) for key in runs[0]}
        for name, runs in samples.items()
    }


def table(title: str, columns: list[str], rows: Mapping[str, list[str]]) -> None:
    print(f"\n{title}\n{'':38}" + "".join(f"{column:>14}" for column in columns))
    for name, cells in rows.items():
        print(f"  {name:36}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def target(what: str, value: float, most: float) -> None:
    print(f"  {'met   ' if value <= most else 'MISSED'} {what}: {value:.3g} (at most {most:.3g})")
    if value > most:
        missed.append(what)
