"""The forms that a recording comes in, bad inputs, and outputs that cannot be written."""
import json
import os
import re
import signal
import stat
import subprocess
import time

import pytest

from viewing import FIXTURES, ODD_NAMES, analysed, control_queue, recording, run

FLIP = recording("flip-6.12")
TEXT = FIXTURES / "flip-6.12.txt"
OUTPUTS = ["--json", "--html", "--prometheus", "--commands", "--perfetto"]


def counts(snapshot):
    return {
        "switches": snapshot["total"]["sched"]["switches"],
        "lost": snapshot["health"]["lost_events"],
        "unread": snapshot["health"]["unread_lines"],
        "faults": {row["rule"] for row in snapshot["findings"] if row["severity"] != "advice"},
        "queues": [(queue["device"], queue["queued"], queue["answered"], queue["errors"],
                    {(row["type"], row["fenced"]): row["latency_ns"]["count"]
                     for row in queue["commands"]}) for queue in snapshot["total"]["queues"]],
    }


def piped(vgpumon, data):
    result = subprocess.run([vgpumon, "--json", "-", "-"], input=data, stdout=subprocess.PIPE,
                            check=True, timeout=120)
    return json.loads(result.stdout)


@pytest.mark.parametrize("saved", [
    lambda text: text,
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: b"\xef\xbb\xbf" + b"".join(
        line + b"\r\n" for line in text.splitlines() if not line.startswith(b"#")),
    lambda text: text.replace(b"  ", "\u00a0 ".encode()),
    lambda text: b"".join(b"> " + line for line in text.splitlines(keepends=True)),
    lambda text: b"".join(b"%d:%s" % pair for pair in enumerate(text.splitlines(keepends=True))
                          if not pair[1].startswith(b"#")),
    lambda text: text.replace(b"sched_", b"\x1b[01;31m\x1b[Ksched\x1b[m\x1b[K_"),
    lambda text: b"{code}\n" + text + b"{code}\n",
    lambda text: re.sub(rb"-(\d+) +(\[\d+\]) \S+ +([\d.]+): ", rb" \1 \2 \3: system:", text),
    lambda text: ("# \U0001f3ae\n" + text.decode()).replace("\n", "\r\n").encode("utf-16"),
    lambda text: ("\ufeff" + text.decode()).encode("utf-16-be"),
], ids=["plain", "crlf", "bom", "pasted", "from a web page", "quoted", "numbered",
        "coloured", "jira", "perf script", "powershell", "utf-16be"])
def test_the_kernels_text_gives_the_counts_of_its_dat(vgpumon, tmp_path, saved):
    (tmp_path / "trace.dat").write_bytes(saved(TEXT.read_bytes()))
    snapshot = json.loads(run(vgpumon, "--json", "-", tmp_path / "trace.dat").stdout)
    assert counts(snapshot) == counts(analysed(vgpumon, "flip-6.12"))


def test_a_dat_on_standard_input(vgpumon):
    assert piped(vgpumon, FLIP.read_bytes())["total"] == analysed(vgpumon, "flip-6.12")["total"]


@pytest.mark.parametrize("kind", ["text", "dat", "snapshot"])
def test_standard_input_that_does_not_block_is_waited_for(vgpumon, kind):
    data = {"text": TEXT.read_bytes(), "dat": FLIP.read_bytes(),
            "snapshot": run(vgpumon, "--json", "-", FLIP).stdout.encode()}[kind]
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with subprocess.Popen([vgpumon, "--json", "-", "-"], stdin=reader,
                          stdout=subprocess.PIPE) as process:
        os.close(reader)
        with open(writer, "wb") as pipe:
            for part in data[:5000], data[5000:]:
                time.sleep(0.2)
                pipe.write(part)
                pipe.flush()
        assert counts(json.load(process.stdout)) == counts(analysed(vgpumon, "flip-6.12"))


def test_lines_that_cannot_be_read_are_counted_and_quoted(vgpumon, tmp_path):
    lines = TEXT.read_text().splitlines(keepends=True)
    lines[500:500] = ["snip \x1b[2J\n", "and snip\n"]
    (tmp_path / "trace").write_text("".join(lines))
    result = run(vgpumon, "--json", "-", tmp_path / "trace")
    assert json.loads(result.stdout)["health"]["unread_lines"] == 2
    assert "snip" in result.stderr and "\x1b" not in result.stderr


def overwritten(data):
    at = len(data) * 7 // 8
    return data[:at] + b"\xff" * 4200 + data[at + 4200:]


@pytest.mark.parametrize("source, spoil", [
    (recording("vm-pause-6.12"), lambda data: data[:len(data) * 4 // 5]),
    (recording("vm-pause-6.12"), overwritten),
    (recording(ODD_NAMES), lambda data: data[:-10000]),
    (recording(ODD_NAMES), overwritten),
    (TEXT, lambda data: data[:data.index(b"next_comm", len(data) // 2)]),
    (TEXT, lambda data: b"".join(line[at:at + 72] + b"\n" for line in data.splitlines()[:2000]
                                 for at in range(0, len(line), 72)) + data[-20000:]),
], ids=["v7 cut", "v7 damaged", "v6 cut", "v6 damaged", "text cut", "text wrapped"])
def test_a_broken_file_gives_what_is_intact_and_fails(vgpumon, tmp_path, source, spoil):
    (tmp_path / "broken").write_bytes(spoil(source.read_bytes()))
    result = run(vgpumon, "--json", "-", "--fail-on", "advice", tmp_path / "broken", status=1)
    snapshot, whole = json.loads(result.stdout), analysed(vgpumon, source.stem)
    assert 0 < snapshot["total"]["sched"]["switches"] < whole["total"]["sched"]["switches"]
    assert snapshot["source"]["complete"] is False
    assert snapshot["source"]["notes"][0] in result.stderr and "broken: " in result.stderr
    assert not [row for row in snapshot["findings"] if row["severity"] == "error"]


def test_duration_that_leaves_events_unread_gives_no_healthy_verdict(vgpumon):
    def verdict(*options):
        return json.loads(run(vgpumon, *options, "--json", "-", FLIP).stdout)["total"]["verdict"]

    assert verdict("--duration", "1000")["status"] == "healthy"
    assert verdict("--duration", "2")["status"] == "unknown"
    assert "--duration" in json.dumps(verdict("--duration", "2"))


def test_duration_does_not_hide_damage(vgpumon, tmp_path):
    data = TEXT.read_bytes()
    (tmp_path / "broken").write_bytes(data[:10000] + bytes(4096) + data[14096:])
    result = run(vgpumon, "--duration", "1", "--json", "-", tmp_path / "broken", status=1)
    assert "zero bytes" in result.stderr and not json.loads(result.stdout)["source"]["complete"]


@pytest.mark.parametrize("content", [b"", b"dear diary\n" * 50, bytes(range(256)) * 50,
                                     FLIP.read_bytes()[:30]],
                         ids=["empty", "prose", "binary", "header"])
def test_what_is_no_trace_gets_one_message_and_no_output(vgpumon, tmp_path, content):
    (tmp_path / "input").write_bytes(content)
    outputs = [word for flag in OUTPUTS for word in (flag, tmp_path / flag[2:])]
    result = run(vgpumon, *outputs, tmp_path / "input", status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert result.stderr.startswith(f"vgpumon: {tmp_path / 'input'}: ")
    assert os.listdir(tmp_path) == ["input"]


@pytest.mark.parametrize("name, cause", [("absent", "No such file"), ("", "Is a directory")])
def test_an_input_that_cannot_be_opened(vgpumon, tmp_path, name, cause):
    result = run(vgpumon, tmp_path / name, status=1)
    assert cause in result.stderr and "give the path" in result.stderr


@pytest.mark.parametrize("flag", OUTPUTS)
def test_an_unwritable_output_is_refused_before_any_work(vgpumon, tmp_path, flag):
    for path, remedy in (tmp_path / "absent/out", "create its directory"), (tmp_path, "name a"):
        result = run(vgpumon, flag, path, FLIP, status=1)
        assert result.stdout == "" and str(path) in result.stderr and remedy in result.stderr


@pytest.mark.parametrize("flag", OUTPUTS)
def test_the_input_is_never_overwritten(vgpumon, tmp_path, flag):
    (tmp_path / "in").write_bytes(FLIP.read_bytes())
    result = run(vgpumon, flag, f"{tmp_path}/./in", tmp_path / "in", status=1)
    assert "is the input" in result.stderr
    with open(tmp_path / "in") as redirected:
        assert subprocess.call([vgpumon, flag, tmp_path / "in", "-"], stdin=redirected) == 1
    assert (tmp_path / "in").read_bytes() == FLIP.read_bytes()


@pytest.mark.parametrize("flag", OUTPUTS)
def test_a_link_is_replaced_and_only_metrics_are_public(vgpumon, tmp_path, flag):
    (tmp_path / "precious").write_text("keep")
    (tmp_path / "out").symlink_to("precious")
    run(vgpumon, flag, tmp_path / "out", FLIP)
    status = (tmp_path / "out").lstat()
    assert (tmp_path / "precious").read_text() == "keep"
    assert status.st_mode == stat.S_IFREG | (0o644 if flag == "--prometheus" else 0o600)
    assert status.st_size > 0 and sorted(os.listdir(tmp_path)) == ["out", "precious"]


@pytest.mark.parametrize("form", [[], ["--html", "-"], ["--commands", "-"], ["--perfetto", "-"]])
def test_a_closed_pipe_is_no_failure_and_costs_no_other_output(vgpumon, tmp_path, form):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = subprocess.run([vgpumon, *form, "--json", tmp_path / "out", FLIP], stdout=pipe,
                                stderr=subprocess.PIPE, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
    assert control_queue(json.loads((tmp_path / "out").read_text()))["answered"] > 0


@pytest.mark.parametrize("form", [[], ["--json", "-"], ["--commands", "-"]])
def test_a_full_disk_is_a_failure(vgpumon, form):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([vgpumon, *form, FLIP], stdout=full, stderr=subprocess.PIPE,
                                timeout=120)
    assert result.returncode == 1 and result.stderr.count(b"No space left") == 1


def test_dev_stdout_carries_nothing_else(vgpumon, tmp_path):
    with open(tmp_path / "out", "w") as out:
        subprocess.run([vgpumon, "--json", "/dev/stdout", FLIP], stdout=out, check=True)
    assert json.loads((tmp_path / "out").read_text())["format"] == "vgpumon-snapshot"


@pytest.mark.parametrize("fd", [3, 4, 9])
def test_a_descriptor_that_was_not_passed_is_refused(vgpumon, tmp_path, fd):
    """The low numbers become our own files, the input among them."""
    copy = tmp_path / "in.dat"
    copy.write_bytes(FLIP.read_bytes())
    result = run(vgpumon, "--commands", f"/dev/fd/{fd}", copy, status=1)
    assert "not open for writing" in result.stderr
    assert copy.read_bytes() == FLIP.read_bytes()


def test_a_descriptor_that_was_passed_is_written(vgpumon, tmp_path):
    with open(tmp_path / "out", "w") as out:
        subprocess.run([vgpumon, "--json", f"/dev/fd/{out.fileno()}", FLIP], check=True,
                       pass_fds=[out.fileno()], stdout=subprocess.DEVNULL)
    assert json.loads((tmp_path / "out").read_text())["format"] == "vgpumon-snapshot"


def test_a_slow_input_shows_progress_and_answers_sigusr1(vgpumon, tmp_path):
    text = FLIP.with_suffix(".txt").read_bytes()
    screen, terminal = os.openpty()
    with subprocess.Popen([vgpumon, "--snapshot", tmp_path / "early.json", "-"], stderr=terminal,
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        # More than a pipe holds, so it has begun to read when this returns.
        process.stdin.write(text[:200_000])
        process.send_signal(signal.SIGUSR1)
        time.sleep(0.6)
        process.communicate(text[200_000:])
    assert process.returncode == 0
    assert b" events" in os.read(screen, 65536)
    assert not json.loads((tmp_path / "early.json").read_text())["source"]["complete"]
