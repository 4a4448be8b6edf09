"""The metrics and alert rules, through promtool, node_exporter and Prometheus itself."""
import contextlib
import json
import re
import subprocess
import urllib.parse
import urllib.request

import pytest

from viewing import (ODD_NAMES, ROOT, control_queue, explained_snapshot, hitching_snapshot,
                     hostile_snapshot, need, recording, run, save, snapshot_of, wait_for)

RULES = ROOT / "scripts/packaging/vgpumon.rules.yml"


def promtool(*arguments, text=None):
    result = subprocess.run([need("promtool"), *arguments], input=text, capture_output=True,
                            text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def metrics_of(vgpumon, source):
    return run(vgpumon, "--prometheus", "-", source).stdout


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series appears twice"
    return {series: float(value) for series, value in pairs}


def undocumented(text):
    manual = (ROOT / "docs/metrics.md").read_text()
    return [name for name in re.findall(r"# TYPE vgpumon_(\w+)", text) if f"`{name}`" not in manual]


@pytest.mark.parametrize("name", ["flip-6.1", "gpu-hang-6.12", "transfers-6.12", "two-gpus-6.12",
                                  "lost-events-6.12", ODD_NAMES])
def test_promtool_passes_the_metrics_and_each_is_documented(vgpumon, name):
    text = metrics_of(vgpumon, recording(name))
    promtool("check", "metrics", text=text)
    assert len(samples(text)) > 100 and undocumented(text) == []


def test_a_hitch_is_counted_by_its_cause_once_it_has_ended(vgpumon, tmp_path):
    snapshot = hitching_snapshot(vgpumon)
    snapshot["hitches"]["worst"][0]["ended"] = False  # 400 ms of cpu; then come 200 ms of io
    text = metrics_of(vgpumon, save(snapshot, tmp_path / "frozen.json"))
    promtool("check", "metrics", text=text)
    assert [[samples(text)[f'vgpumon_{name}{{cause="{cause}"}}']
             for name in ("hitches_total", "hitch_seconds_total", "frozen_seconds")]
            for cause in ("cpu", "io")] == [[0, 0, 0.4], [1, 0.2, 0]]


def test_presses_and_still_spells_are_measured(vgpumon, tmp_path):
    text = metrics_of(vgpumon, save(explained_snapshot(vgpumon), tmp_path / "explained.json"))
    promtool("check", "metrics", text=text)
    expected = {"input_presses_total": 5, "input_late_presses_total": 1,
                'input_lag_seconds_bucket{le="0.025165824"}': 3, "input_lag_seconds_count": 4,
                "input_lag_seconds_sum": 0.19, 'longest_still_seconds{kind="idle"}': 0.4,
                'longest_still_seconds{kind="unexplained"}': 0.15}
    assert {name: samples(text)[f"vgpumon_{name}"] for name in expected} == expected
    assert undocumented(text) == []
    assert "input" not in metrics_of(vgpumon, recording("flip-6.12"))


@pytest.mark.parametrize("has_totals", [True, False], ids=["today", "98a8c58"])
def test_an_evicted_finding_still_counts(vgpumon, tmp_path, has_totals):
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")  # of one hang
    snapshot["health"]["evicted_findings"] = [
        {"rule": "host-stall", "severity": "error", "count": 4}]
    del snapshot["finding_totals"]
    if has_totals:
        snapshot.update(findings=[], finding_totals=[
            {"rule": "host-stall", "severity": "error", "count": 5}])
    metrics = samples(metrics_of(vgpumon, save(snapshot, tmp_path / "long.json")))
    assert metrics['vgpumon_findings_total{rule="host-stall",severity="error"}'] == 5


def test_hostile_strings_stay_inside_their_labels(vgpumon, tmp_path):
    text = metrics_of(vgpumon, save(hostile_snapshot(vgpumon), tmp_path / "hostile.json"))
    promtool("check", "metrics", text=text)
    assert "<img src=x" in text and text.replace("\n", "").isprintable()


def test_long_strings_do_not_cut_a_label_short(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    queue = control_queue(snapshot)
    queue.update(queue="q" * 60, device=2**62)
    queue["commands"][0]["type"] = "T" * 999
    promtool("check", "metrics", text=metrics_of(vgpumon, save(snapshot, tmp_path / "long.json")))


def test_labels_are_bounded(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, ODD_NAMES)
    control_queue(snapshot)["commands"] = [
        {"type": f"0x{code:04x}", "fenced": False, "latency_ns": {"count": 2, "sum": 1}}
        for code in range(0x500, 0x564)]
    text = metrics_of(vgpumon, save(snapshot, tmp_path / "saved.json"))
    assert set(re.findall(r'(\w+)="', text)) <= {
        "device", "queue", "fenced", "le", "type", "phase", "scanout", "cpu", "direction", "rule",
        "severity", "status", "generator", "kernel", "cause", "kind"}
    assert samples(text)['vgpumon_command_type_answered_total{device="virtio0",queue="control",'
                         'type="other",fenced="false"}'] == 200


def test_known_work_is_counted_in_base_units(vgpumon):
    values = samples(metrics_of(vgpumon, recording("transfers-6.12")))
    assert values['vgpumon_transfers_total{direction="from_host"}'] == 25
    assert values['vgpumon_transfer_bytes_total{direction="from_host"}'] == 25 * 1024 * 1024 * 4


def test_the_timestamp_is_the_end_of_the_snapshot(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "flip-6.12")
    snapshot["source"].update(wall_start_ns=1700000000 * 10**9, start_ns=10**9, end_ns=61 * 10**9)
    values = samples(metrics_of(vgpumon, save(snapshot, tmp_path / "saved.json")))
    assert values["vgpumon_last_update_timestamp_seconds"] == 1700000060


def test_the_rules_are_valid_and_use_documented_metrics():
    promtool("check", "rules", RULES)
    names = set(re.findall(r"(?<!:)vgpumon_(\w+?)(?:_bucket|_count)?\b", RULES.read_text()))
    manual = (ROOT / "docs/metrics.md").read_text()
    assert {name for name in names if f"`{name}`" not in manual} == set()


def alerts_at_25_minutes(series, alerts):
    return {"interval": "1m",
            "input_series": [{"series": f"vgpumon_{name}", "values": values}
                             for name, values in series.items()],
            "promql_expr_test": [{
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "25m",
                "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}
                                for alert in alerts]}]}


def check_alerts(tmp_path, *tests):
    promtool("test", "rules",
             save({"rule_files": [str(RULES)], "tests": tests}, tmp_path / "tests.yml"))


def test_each_alert_fires_on_its_trouble_and_not_otherwise(tmp_path):
    stall = 'findings_total{rule="host-stall",severity="error"}'
    frozen = 'hitch_seconds_total{cause="io"}'
    bucket = 'command_latency_seconds_bucket{fenced="false",le="%s"}'
    fast = {bucket % "0.05": "0+600x30", bucket % "0.5": "0+600x30", bucket % "+Inf": "0+600x30",
            'command_latency_seconds_count{fenced="false"}': "0+600x30"}
    healthy = {**fast, stall: "1x30", "info": "1x30", "start_time_seconds": "0x30",
               frozen: "2x30", "trace_gaps_total": "1x30",
               "last_update_timestamp_seconds": "0+60x30"}
    first_scraped_at_20 = {stall: "_x20 1x10", "info": "_x20 1x10"}
    troubles = [
        ("VirtioGpuError", {stall: "_x20 1x10"}),
        ("VirtioGpuError", {stall: "1x20 2x10"}),
        ("VirtioGpuError", {"start_time_seconds": "0x20 1200x10"}),
        ("VirtioGpuWarning", {'findings_active{rule="ring-full",severity="warning"}': "1x30"}),
        ("VirtioGpuHitches", {'findings_active{rule="hitch",severity="warning"}': "1x30",
                              frozen: "2x20 2.3x10"}),
        ("VirtioGpuHitches", {'frozen_seconds{cause="stopped"}': "0x20 60+60x10"}),
        ("VirtioGpuSlowCommands", {bucket % "0.05": "0+300x30"}),
        ("VgpumonLosingEvents", {"trace_gaps_total": "0+1x30"}),
        ("VgpumonStale", {"last_update_timestamp_seconds": "60x30"}),
    ]
    tests = [alerts_at_25_minutes({**healthy, **series}, [alert]) for alert, series in troubles]
    check_alerts(tmp_path, *tests, alerts_at_25_minutes(healthy, []),
                 alerts_at_25_minutes({**healthy, **first_scraped_at_20}, []))


@pytest.mark.parametrize("name, alerts", [("kmscube-6.12", []), ("kmscube-6.1", []),
                                          ("cpu-hog-6.12", ["VirtioGpuLateFrames"])])
def test_late_frames_alert_only_when_they_are_slow_enough_to_see(vgpumon, tmp_path, name, alerts):
    each_minute = {series.removeprefix("vgpumon_"): f"0+{value}x30"
                   for series, value in samples(metrics_of(vgpumon, recording(name))).items()
                   if "frame" in series}
    check_alerts(tmp_path, alerts_at_25_minutes(each_minute, alerts))


@contextlib.contextmanager
def server(log, program, *arguments):
    with open(log, "w") as output, subprocess.Popen(
            [need(program), "--web.listen-address=127.0.0.1:0", *arguments],
            stdout=output, stderr=output) as process:
        try:
            yield wait_for(lambda: re.search(r'"Listening on" address=(\S+)\s', log.read_text()),
                           log.read_text)[1]
        finally:
            process.kill()


def query(address, expression):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    with direct.open(url, timeout=60) as response:
        return [float(row["value"][1]) for row in json.load(response)["data"]["result"]]


def test_prometheus_agrees_with_the_snapshot(vgpumon, tmp_path):
    snapshot = snapshot_of(vgpumon, "gpu-hang-6.12")
    snapshot["findings"][0]["active"] = True
    run(vgpumon, "--prometheus", tmp_path / "vgpumon.prom", save(snapshot, tmp_path / "saved.json"))
    latency = control_queue(snapshot)["unfenced_ns"]
    # A scrape gets no longer than its interval, and one that fails hides the samples before it.
    series = ('last_over_time(vgpumon_command_latency_seconds_%s'
              '{queue="control",fenced="false"}[1h])')
    log = tmp_path / "prometheus.log"
    with server(tmp_path / "exporter.log", "prometheus-node-exporter", "--collector.textfile",
                "--collector.disable-defaults",
                f"--collector.textfile.directory={tmp_path}") as exporter:
        config = save({"global": {"scrape_interval": "5s", "evaluation_interval": "200ms"},
                       "rule_files": [str(RULES)],
                       "scrape_configs": [{"job_name": "node",
                                           "static_configs": [{"targets": [exporter]}]}]},
                      tmp_path / "prometheus.yml")
        with server(log, "prometheus", f"--config.file={config}",
                    f"--storage.tsdb.path={tmp_path}/data") as prometheus:
            wait_for(lambda: "Server is ready" in log.read_text(), log.read_text)
            wait_for(lambda: query(prometheus, 'ALERTS{alertname="VirtioGpuError",'
                                               'rule="host-stall"}'), log.read_text)
            assert query(prometheus, "max_over_time(node_textfile_scrape_error[1h])") == [0]
            assert query(prometheus, series % "count") == [latency["count"]]
            assert query(prometheus, series % "sum") == [pytest.approx(latency["sum"] / 1e9)]
            for key, share in ("p50", 0.5), ("p99", 0.99):
                [seconds] = query(prometheus, f"histogram_quantile({share}, {series % 'bucket'})")
                # No bucket is wider than a factor of 1.5.
                assert 1 / 1.5 <= seconds * 1e9 / latency[key] <= 1.5
