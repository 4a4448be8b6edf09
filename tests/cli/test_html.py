"""The HTML report, in a real browser."""
import re
import subprocess

import pytest

from browser import Browser
from viewing import (CAUSES, FIXTURES, LOADER, LONG_NAME, MS, ODD_NAMES, control_queue,
                     explained_snapshot, hitching_snapshot, hostile_snapshot, need, recording, run,
                     save, snapshot_of)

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


@pytest.fixture
def hitching(vgpumon, tmp_path):
    return save(hitching_snapshot(vgpumon), tmp_path / "hitching.json")


@pytest.fixture
def explained(vgpumon, tmp_path):
    return save(explained_snapshot(vgpumon), tmp_path / "explained.json")


def shown_path(browser):
    [text] = filter(None, browser.each(".path .message", "e.checkVisibility() && e.textContent"))
    return text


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
    assert browser.each("#verdict .try") == browser.each(".finding .try")[:1]
    assert browser.each(".finding b")[0] == "host-stall"
    assert len(browser.each(".finding .try")) == len(browser.each(".finding"))


@pytest.mark.parametrize("script", [True, False])
def test_charts_are_drawn_with_axes_and_units(show, browser, script):
    show(recording("flip-6.12"), script=script)
    for chart in ("#section-latency .durations", "#section-latency .histogram",
                  ".frames", "#section-frame-times .histogram"):
        areas = browser.each(f"{chart} rect", "e.getBoundingClientRect().width"
                                              " * e.getBoundingClientRect().height")
        ticks = [tick for tick in browser.each(f"{chart} .tick")
                 if re.fullmatch(r"[\d.]+( [num]?s|%)", tick)]
        assert sum(areas) > 1000 and len(ticks) >= 2, chart
        assert browser.each(f"{chart} .axis-title"), chart
    assert "SET_SCANOUT" in column(browser, "commands", "Command")


def test_the_first_screen_has_each_stream_and_the_worst_hitch(show, browser, hitching):
    show(hitching)
    assert browser.each(".frames b") == ["display", "game (40)"]
    assert browser.each(".frames", "e.querySelectorAll('.mark').length") == [1, 3]
    assert len(set(browser.each(".mark", "getComputedStyle(e).fill"))) == 3
    assert shown_path(browser) == "The cause was cpu."
    assert browser.box("#hitch-1 .lanes")["bottom"] < 900


def test_a_shared_hitch_is_drawn_with_each_streams_own_gap(show, browser, hitching):
    show(hitching)
    display, game = browser.each(".mark.in-host", "e.getBBox().width")
    assert display / game == pytest.approx(110 / 150, rel=0.01)
    assert browser.each("a.worst")[0] == "worst hitch 110 ms at 1.200 s"
    assert column(browser, "streams", "Worst") == ["110 ms", "400 ms"]
    assert "display for 110 ms" in browser.each("#hitch-3 dd")


def test_a_recorded_stutter_is_explained_on_the_first_screen(show, browser):
    show(recording("hitches/asset-loader-7"), height=1080)
    assert "asset-loader" in shown_path(browser)
    assert any(lane.startswith("asset-loader") for lane in browser.each("#hitch-1 .lanes b"))
    assert browser.box("#hitch-1 .lanes")["top"] < 1080


def test_a_run_with_no_hitch_shows_its_slowest_frame(show, browser):
    show(recording("kmscube-6.12"))
    assert re.fullmatch(r"slowest frame [\d.]+ ms at [\d.]+ s", browser.each("a.worst")[0])
    assert shown_path(browser) and browser.each(".path .lane i")


def test_a_path_has_a_lane_for_each_thread_on_one_time_axis(show, browser, hitching):
    show(hitching)
    assert browser.each("#hitch-1 .lanes b") == ["game (40)", "loader (41)", "host"]
    axis = browser.box("#hitch-1 .ruler")
    boxes = browser.each("#hitch-1 .lane i", "e.getBoundingClientRect().toJSON()")
    ends_ms = [(box[side] - axis["left"]) / axis["width"] * 400
               for box in boxes for side in ("left", "right")]
    assert ends_ms == pytest.approx([0, 40, 380, 400, 40, 340, 340, 380], abs=1)


@pytest.mark.parametrize("script", [True, False])
def test_a_hitch_is_chosen_with_the_mouse(show, browser, hitching, script):
    show(hitching, script=script)
    browser.click(".mark.in-io")
    assert shown_path(browser) == "The cause was io."
    browser.click("#hitches tr:nth-child(3) a")
    assert shown_path(browser) == "The cause was host."


def test_the_address_keeps_the_chosen_hitch(show, browser, hitching):
    show(hitching)
    browser.click(".mark.in-io")
    browser.click('nav a[href="#section-queues"]')
    assert 0 <= browser.box("#section-queues")["top"] < 100
    browser.reload()
    assert shown_path(browser) == "The cause was io."


def test_each_cause_has_a_colour_of_its_own(vgpumon, show, browser, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"] = [{**snapshot["hitches"]["worst"][0], "cause": cause}
                                    for cause in CAUSES]
    for scheme in "light", "dark":
        show(save(snapshot, tmp_path / "causes.json"), scheme=scheme)
        assert len(set(browser.each(".mark", "getComputedStyle(e).fill"))) == len(CAUSES)


def test_a_flame_graph_is_as_wide_as_its_samples(show, browser, explained):
    show(explained)
    assert browser.each("#hitch-1 .profile > b") == ["loader (41), running: 20 samples",
                                                     "game (40), waiting"]
    levels = browser.each(".profile:first-child .flame p", """Array.from(e.children, i =>
        [i.textContent,
         ...[i.offsetLeft, i.offsetWidth].map(x => Math.round(20 * x / e.offsetWidth))])""")
    assert levels == [[["libz.so.1+0x9c40", 3, 12]], [["inflate", 0, 15], [LONG_NAME, 15, 5]],
                      [["load_level", 0, 20]], [["libc.so.6+0x891f4", 0, 20]]]
    assert browser.each("#hitch-1 pre")[0] == "addr2line -Cfe libz.so.1 0x9c40  # build id 1f95d549"
    browser.click(".mark.in-io")
    assert not any(browser.each(".flame", "e.checkVisibility()"))


def test_presses_are_charted_and_a_late_one_leads_to_its_path(show, browser, explained):
    show(explained)
    assert browser.each(".input figcaption span") == [
        "5 presses, 4 answered, typical lag 20.0 ms, worst 130 ms, 1 late"]
    assert browser.each(".input rect.press title")[1:3] == [
        "press at 0.300 s, answered in 20.0 ms", "press at 0.700 s, with no answer"]
    assert abs(browser.box(".input .late")["x"] - browser.box(".input .mark")["x"]) < 2
    browser.click(".input .mark")
    assert shown_path(browser) == "The cause was memory."
    assert [tip.split(": ")[1] for tip in browser.each("#section-input .bar title")] == ["3", "1"]


def test_recorded_typing_has_its_presses_and_the_editors_functions(show, browser):
    """Of eight presses, three are answered late. The last deadlocks two threads of the editor."""
    show(recording("desktops/xorg-typing-6.1"))
    assert (len(browser.each(".input rect.press")), len(browser.each(".input .mark"))) == (8, 4)
    functions = browser.each("#hitch-1 .flame",
                             "Array.from(e.querySelectorAll('i'), i => i.textContent)")
    assert [{"save_document", "flush_cache"} & set(names) for names in functions] in (
        [{"save_document"}, {"flush_cache"}], [{"flush_cache"}, {"save_document"}])
    assert "reflow_paragraph" in browser.each(".flame i")


def test_still_spells_are_drawn_and_the_longest_is_named(show, browser, explained):
    show(explained)
    assert browser.each("rect.still title") == [
        "still for 400 ms at 0.750 s, waiting for a timer",
        "still for 150 ms at 1.600 s, while events were lost"]
    assert "400 ms at 0.750 s, waiting for a timer" in browser.each(".frames figcaption")[2]
    assert column(browser, "stream-time", "Unexplained")[1] == "150 ms"


@pytest.mark.parametrize("name", ["hitches/calm-6.1", "hitches/causes-6.1", LOADER])
def test_every_break_in_a_chart_is_accounted_for(show, browser, name):
    show(recording(name))
    charts = browser.each(".frames:not(.input)", """[e.querySelector('.curve').getAttribute('d'),
        Array.from(e.querySelectorAll('rect.hole, rect.still, .mark'),
                   r => [r.x, r.width].map(it => it.baseVal.valueInSpecifiedUnits))]""")
    breaks = [(boxes, (float(end) + float(start)) / 2) for line, boxes in charts
              for end, start in re.findall(r"H([\d.]+)M([\d.]+)", "H0" + line) if float(start)]
    assert breaks
    assert [x for boxes, x in breaks
            if not any(0 <= x - left <= width for left, width in boxes)] == []


def test_every_hitch_that_can_be_listed_has_its_path(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"] *= 76  # 100 that are kept, and 128 that are not settled
    page = run(vgpumon, "--html", "-", save(snapshot, tmp_path / "many.json")).stdout
    linked = set(re.findall(r'href="#(hitch-\d+)"', page))
    assert len(linked) == 228 and linked == set(re.findall(r'id="(hitch-\d+)"', page))


def tab_to(browser, selector):
    for _ in range(40):
        browser.press("Tab")
        if browser.each(f"{selector}:focus"):
            return
    pytest.fail(f"Tab never reaches {selector}")


def test_a_hitch_is_chosen_with_the_keyboard(show, browser, hitching):
    show(hitching)
    tab_to(browser, ".frames:nth-of-type(2) .plot")
    browser.press("ArrowDown", "Enter")
    assert shown_path(browser) == "The cause was io."
    browser.press("ArrowRight")
    assert re.match(r"at 0\.[56]\d\d s, .* ms$", "".join(browser.each("output")))
    tab_to(browser, "#hitches tr:nth-child(3) a")
    browser.press("Enter")
    assert shown_path(browser) == "The cause was host."
    assert browser.each("#hitches tr:nth-child(3) a:focus", "e.ariaCurrent") == ["true"]


def test_the_focus_is_never_hidden_under_the_bar(show, browser):
    show(recording("flip-6.12"), height=400)
    browser.each("#tasks th:first-child button", "e.focus()")
    for _ in range(50):
        browser.press("Tab", shift=True)
        assert browser.box(":focus")["top"] >= browser.box("nav")["bottom"]


def test_a_phone_gets_legible_charts_and_figures_on_a_tap(show, browser, hitching):
    show(hitching, width=390, height=800)
    assert browser.evaluate("document.documentElement.scrollWidth") == 390
    heights = browser.each(".tick", "e.getBoundingClientRect().height")
    assert min(filter(None, heights)) >= 11
    browser.tap(".frames:first-of-type .plot")
    assert re.search(r"\d ms", browser.each("output")[0])
    before = browser.box("#tasks td")["left"], browser.box("#tasks td:nth-child(2)")["left"]
    browser.each("#tasks", "e.parentNode.scrollBy(200, 0)")
    assert browser.box("#tasks td")["left"] == before[0]
    assert browser.box("#tasks td:nth-child(2)")["left"] == before[1] - 200


def test_a_phone_shows_the_axis_under_a_readout_and_each_culprit(show, browser):
    show(recording("hitches/causes-6.1"), width=390, height=800)
    browser.tap(".mark")
    assert browser.box("output:not(:empty)")["height"] > 40  # it has wrapped
    assert browser.box("output:not(:empty)")["top"] >= browser.box(".frames .tick.x")["bottom"]
    assert max(browser.each("#hitches td:last-child", "e.getBoundingClientRect().right")) < 390


def test_a_long_function_name_fits_a_phone(vgpumon, show, browser, tmp_path):
    snapshot = explained_snapshot(vgpumon)
    snapshot["hitches"]["worst"][0]["stacks"][0]["frames"][1]["function"] = "x" * 190
    show(save(snapshot, tmp_path / "long.json"), width=390)
    browser.each("details", "e.open = true")
    assert "x" * 190 in browser.each("#hitch-1 code")
    assert browser.evaluate("document.documentElement.scrollWidth") == 390


def printed(browser, tmp_path):
    browser.print_to(tmp_path / "report.pdf")
    return subprocess.check_output([need("pdftotext"), "-layout", tmp_path / "report.pdf", "-"],
                                   text=True)


def test_a_print_breaks_no_command_name(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    for command in snapshot["total"]["slowest"]:  # a long remark squeezes the other columns
        command.update(type="RESOURCE_ATTACH_BACKING", cpu_holder={"tid": 77, "name": "compiler"},
                       behind={"type": "TRANSFER_FROM_HOST_3D", "seqno": 7, "process": "recorder"})
        command["blame"]["worker_ns"] = command["latency_ns"]
    show(save(snapshot, tmp_path / "saved.json"))
    names = [cell for cell in browser.each(".scroll td") if re.fullmatch(r"[A-Z]+_[A-Z_\d]+", cell)]
    text = printed(browser, tmp_path)
    assert names and [name for name in set(names) if text.count(name) < names.count(name)] == []
    assert set(re.findall(r"\b[A-Z]+_[A-Z_\d]*", text)) <= set(
        re.findall(r"[A-Z]+_[A-Z_\d]*", browser.each("body", "e.innerText")[0]))


def test_a_print_keeps_every_column(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "cpu-hog-6.12")
    snapshot["total"]["sched"]["tasks"] *= 6
    show(save(snapshot, tmp_path / "saved.json"))
    # Paper has no way to scroll, so the last cell of each row is tagged and looked for.
    tags = browser.each(".scroll tbody td:last-child",
                        "e.textContent = `z${window.n = (window.n ?? 100) + 1}`")
    text = printed(browser, tmp_path)
    assert len(tags) > 150 and set(tags) <= set(text.split())
    assert sum("Preempted" in page for page in text.split("\f")) > 1


def test_a_fault_marks_only_its_own_device(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "two-gpus-6.12")
    stall = snapshot_of(vgpumon, "gpu-hang-6.12")["findings"][0]
    start = snapshot["source"]["start_ns"]
    snapshot["findings"] = [{**stall, "device": 1, "time_ns": start, "last_ns": start + 500 * MS}]
    show(save(snapshot, tmp_path / "saved.json"))
    charts = browser.each(":is(.frames, .durations, .counts)",
                          "[e.querySelector('b').textContent, !!e.querySelector('.span')]")
    assert {(device, marked) for title, marked in charts
            for device in re.findall(r"virtio\d", title)} == {("virtio0", False), ("virtio1", True)}


def test_a_snapshot_from_before_streams_charts_its_display(show, browser):
    show(FIXTURES / "formats/snapshot-v1.json")
    assert browser.each(".frames b") == ["display"]
    assert browser.box(".frames .curve")["width"] > 100
    assert browser.each("#transfers td")


def test_a_run_of_spaces_in_a_name_is_kept(vgpumon, show, browser, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["total"]["sched"]["tasks"][0]["name"] = "a   b"
    show(save(snapshot, tmp_path / "saved.json"))
    assert "a   b" in browser.each("#tasks td", "e.innerText")


@pytest.mark.parametrize("step_s, ticks", [(16, [f"{n} min" for n in range(0, 60, 10)]),
                                           (512, [f"{n} h" for n in range(0, 30, 5)])])
def test_a_long_run_has_round_times_on_its_axis(vgpumon, show, browser, tmp_path, step_s, ticks):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["history"]["whole"].update(step_ns=step_s * 10**9, steps=200)
    show(save(snapshot, tmp_path / "long.json"))
    assert browser.each(".frames:first-of-type .tick.x") == ticks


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
    assert all("<img src=x" in text for text in browser.each(".flame i", "e.title"))
    assert browser.each("#hitch-1 pre")[0] == "addr2line -Cfe FILE 0x9c40"


@pytest.mark.parametrize("span_s, tick", [(10, "204 s"), (1, "200.4 s")])
def test_a_short_part_late_in_a_run_has_a_time_axis(vgpumon, tmp_path, span_s, tick):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    history = snapshot["history"]["whole"]
    history.update(start_ns=snapshot["source"]["start_ns"] + 200_000 * MS,
                   step_ns=span_s * 1000 * MS // history["steps"])
    assert f">{tick}</text>" in run(vgpumon, "--html", "-", save(snapshot, tmp_path / "s")).stdout
