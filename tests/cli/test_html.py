"""The HTML report, in a real browser."""
import re

import pytest

from browser import Browser
from viewing import ODD_NAMES, control_queue, hostile_snapshot, recording, run, save, snapshot_of

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("profile"))
    yield chromium
    chromium.close()


@pytest.fixture
def show(vgpumon, browser, tmp_path):
    """Opens the report of a file. Afterwards, it must have fetched nothing and logged nothing."""
    page = tmp_path / "report.html"

    def open_report(source, **options):
        run(vgpumon, "--html", page, source)
        browser.open(page, **options)
    yield open_report
    assert browser.requests() == [page.as_uri()]
    assert browser.complaints() == []


def column(browser, table, title):
    number = browser.each(f"#{table} th").index(title) + 1
    return browser.each(f"#{table} td:nth-child({number})")


def click(browser, table, title):
    number = browser.each(f"#{table} th").index(title) + 1
    browser.each(f"#{table} th:nth-child({number}) button", "e.click()")


def seconds(text):
    number, unit = text.split()
    return float(number) * SECONDS[unit]


def test_a_hang_opens_with_its_verdict_and_findings(show, browser):
    show(recording("gpu-hang-6.12"))
    assert browser.each("#verdict .badge") == ["ERROR"]
    assert browser.each("section h2")[:4] == ["Findings", "Frames", "Queues", "Host or guest"]
    assert browser.each(".finding b")[0] == "host-stall"
    assert len(browser.each(".finding .try")) == len(browser.each(".finding"))


@pytest.mark.parametrize("script", [True, False])
def test_charts_are_drawn_with_axes_and_units(show, browser, script):
    show(recording("flip-6.12"), script=script)
    for chart in ("#section-latency .durations", "#section-latency .histogram",
                  "#section-frames .durations", "#section-frames .histogram"):
        areas = browser.each(f"{chart} rect", "e.getBoundingClientRect().width"
                                              " * e.getBoundingClientRect().height")
        ticks = [tick for tick in browser.each(f"{chart} .tick")
                 if re.fullmatch(r"[\d.]+( [num]?s|%)", tick)]
        assert sum(areas) > 1000 and len(ticks) >= 2, chart
        assert browser.each(f"{chart} .axis-title"), chart
    assert "SET_SCANOUT" in column(browser, "commands", "Command")


@pytest.mark.parametrize("step_s, ticks", [(16, [f"{n} min" for n in range(0, 60, 10)]),
                                           (512, [f"{n} h" for n in range(0, 30, 5)])])
def test_a_long_run_has_round_times_on_its_axis(vgpumon, show, browser, tmp_path, step_s, ticks):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["history"]["whole"].update(step_ns=step_s * 10**9, steps=200)
    show(save(snapshot, tmp_path / "long.json"))
    assert browser.each("#section-frames .durations .tick.middle") == ticks


def test_the_latency_bar_is_divided_as_the_latency_is(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    control_queue(snapshot)["blame"].update(host_ns=600, worker_ns=300, handling_ns=100)
    show(save(snapshot, tmp_path / "saved.json"))
    shares = browser.each(".split i", "e.offsetWidth / e.parentNode.offsetWidth")
    assert shares[:3] == pytest.approx([0.6, 0.3, 0.1], abs=0.01)


def test_a_histogram_holds_every_command(vgpumon, show, browser):
    show(recording("flip-6.12"))
    tips = browser.each("#section-latency .histogram .bar title")
    queues = snapshot_of(vgpumon, "flip-6.12")["total"]["queues"]
    counts = [queue[kind]["count"] for queue in queues for kind in ("fenced_ns", "unfenced_ns")]
    assert sum(int(tip.split(": ")[1]) for tip in tips) == sum(n for n in counts if n > 1)


def test_tables_sort_by_value_and_not_by_text(show, browser):
    show(recording("gpu-hang-6.12"))
    click(browser, "tasks", "Ran")
    times = [time for time in column(browser, "tasks", "Ran") if time != "0"]
    assert len({time.split()[1] for time in times}) > 1
    assert times == sorted(times, key=seconds, reverse=True)
    click(browser, "tasks", "Ran")
    assert column(browser, "tasks", "Ran")[-len(times):] == times[::-1]
    click(browser, "commands", "Command")
    initials = [name[0] for name in column(browser, "commands", "Command")]
    assert initials == sorted(initials)


def test_unknown_figures_sort_last_both_ways(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    control_queue(snapshot)["commands"][0]["latency_ns"]["p50"] = None
    show(save(snapshot, tmp_path / "saved.json"))
    for _ in range(2):
        click(browser, "commands", "p50")
        assert column(browser, "commands", "p50")[-1] == "-"


def test_transfers_are_listed(show, browser):
    show(recording("transfers-6.12"))
    rows = list(zip(*(column(browser, "transfers", title) for title in ("Command", "Bytes"))))
    # 25 readbacks of 1024 x 1024 pixels of 4 bytes.
    assert ("TRANSFER_FROM_HOST_3D", "100 MiB") in rows
    assert len(column(browser, "top-transfers", "Throughput")) == 10


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_colour_scheme(show, browser, scheme):
    show(recording("flip-6.12"), scheme=scheme)
    page, ink = (int(re.search(r"\d+", browser.each("body", f"getComputedStyle(e).{name}")[0])[0])
                 for name in ("backgroundColor", "color"))
    assert (page - ink if scheme == "light" else ink - page) > 150


def test_recorded_names_stay_text(show, browser):
    show(recording(ODD_NAMES))
    assert {"<script>&</b>", "\\x1b[31mred\\x1b[2J", "say \"hi\" \\ 'x'"} <= set(
        column(browser, "tasks", "Name"))
    assert len(browser.each("script")) == 1


def test_every_string_of_a_saved_snapshot_stays_text(vgpumon, show, browser, tmp_path):
    show(save(hostile_snapshot(vgpumon), tmp_path / "hostile.json"))
    assert "<img src=x" in browser.each("#verdict")[0]
    assert len(browser.each("script")) == 1
    assert browser.each("img, [onerror]") == []
