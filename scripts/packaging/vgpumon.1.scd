vgpumon(1) "vgpumon" "User Commands"

# NAME

vgpumon - say why a virtio-gpu guest's screen stutters or hangs

# SYNOPSIS

*vgpumon --live* [_OPTIONS_] [*--* _COMMAND_...]

*vgpumon* [_OPTIONS_] _FILE_

*vgpumon --compare* [_OPTIONS_] _OLD.json_ _NEW.json_

# DESCRIPTION

vgpumon runs inside a virtual machine. It reads the kernel's virtio-gpu and
scheduler trace events, pairs each GPU command with its reply, and reports
latency, frames, transfers and CPU waits. Its rules name the fault, the process
that caused it, and whether the host or the guest is to blame.

_FILE_ is a trace.dat, ftrace text or a saved snapshot, told apart by content.
*-* is standard input. Reading a file needs no privilege.

A command's *latency* runs from its queue event to its response event. It is not
GPU time: it includes the host's queue and the reply worker's wait for a guest
CPU, and leaves out the wait for ring space. Fenced and unfenced commands are
never mixed in one distribution. A figure that cannot be known is shown as *-*
or *null*, never as 0.

# OPTIONS

## Modes

*--live*
	Watch this guest, as root; with _COMMAND_, until that exits. On a terminal
	this is a full-screen view, with its keys at the foot. Tracing is done in a
	private tracefs instance, which is removed at the end.

*--compare*
	Set two snapshots side by side, and mark the changes that are beyond noise.
	Hitches, time frozen and frame rate are weighed before latency.

*--list-rules*
	Print the rules and their settings.

*-h*, *--help*
	Print a summary of the options.

*-V*, *--version*
	Print the release.

## Time

A time is in seconds, or has a unit: *250ms*, *10m*, *2h*. The least is 50 ms.

*--interval* _S_
	Refresh this often. The default is 1. It has no effect on a _FILE_.

*--window* _S_
	The length of the rolling window. The default is 10.

*--duration* _S_
	Stop after this long.

## Part of a run

Everything is still tracked from the start, so commands keep their replies and
owners, and a culprit is found whichever program it is.

*--from* _T_
	Report on _FILE_ from this time on. It counts from the file's start, as the
	times in reports do. *--duration* then counts from here.

*--to* _T_
	Report on _FILE_ up to this time.

*--process* _NAME_|_PID_
	Report on this program: its frames, hitches, commands, objects and threads,
	and the faults that affect every program. _NAME_ is the one that *ps -o comm*
	shows, and selects every process that has it.

## Screen

*--brief*
	Print a text report that fits one screen. This is the default on a terminal.

*--full*
	Print the whole text report. This is the default into a file or a pipe.

*--plain*
	Print text reports, even on a terminal.

*--quiet*
	Print no periodic reports. Live, each finding goes to standard error as it
	begins, and a hang again as it ends.

*--browse*
	Open _FILE_ in the full-screen view.

*--top* _N_
	Rows in the lists of slowest commands and transfers, up to 1000. The
	default is 10.

## Files

A _PATH_ of *-* is standard output, which then carries nothing else. It is not
allowed for *--snapshot*, *--record*, *--flight* or a live *--prometheus*.

*--json* _PATH_
	Write the snapshot at the end.

*--html* _PATH_
	Write a self-contained report at the end.

*--perfetto* _PATH_
	Stream a Perfetto trace, for ui.perfetto.dev.

*--commands* _PATH_
	Stream one line of JSON for every command.

*--prometheus* _PATH_
	Replace a node_exporter textfile each interval, and at the end.

*--snapshot* _PATH_
	Where SIGUSR1 writes. A directory gets a new time-stamped file each time.
	The default is the current directory.

*--record* _PATH_
	Keep every event, as a trace.dat that *trace-cmd*(1) also reads. Live only.

*--flight* _DIR_
	Keep the last seconds of events in memory, and save them in _DIR_ with a
	snapshot on a new error or warning, and on SIGUSR1. Live only.

*--host-trace* _FILE_
	Read QEMU's own trace of the same run beside a recording, to show what the
	host did with each command. _docs/host.md_ says how to make one.

## Findings

*--rules* _LIST_
	Switch and tune the rules. Items are separated by commas: _NAME_ is on,
	*-*_NAME_ is off, *-all* switches all off, and _NAME_._SETTING_=_VALUE_ sets
	a threshold.

*--fail-on* _SEVERITY_
	Exit with 3 if there was a finding of this severity or a graver one:
	*error*, *warning* or *advice*.

*--tolerance* _PERCENT_
	The change that *--compare* lets pass. The default is 10.

## Tracing

*--no-probe*
	Do without the kprobe. Sizes and resources are then unknown.

*--no-sched*
	Do without scheduler events: the GPU alone, at next to no cost.

*--no-uring*
	Read the kernel's buffers with *read*(2), not io_uring. Live only.

*--buffer* _KIB_
	The kernel's buffer for each CPU. The default is 8192, or less on a small
	guest. Live only.

*--metatrace* _TAGS_
	Time vgpumon itself: *all*, or a list of *reader*, *decode*, *trackers*,
	*rules* and *output*.

# RULES

All are on by default. Advice leaves the verdict healthy.

*guest-stall* (error; after=1s)
	The kernel worker that handles replies is blocked inside one.

*lost-interrupt* (error; after=500ms)
	With *--host-trace*: QEMU answered, and the guest, though it ran, did not
	hear of it.

*host-stall* (error; after=1s)
	Commands are open and no reply reaches the guest, while the guest runs.

*error-response* (error)
	The host answers a command with an error.

*object-lifetime* (error)
	A live id is created again, or a released one is used or released again.

*scanout-off* (warning; for=2s)
	A display is off while its owner goes on drawing.

*queue-backlog* (warning; depth=16, for=1s)
	Commands pile up while replies keep arriving.

*vm-pause* (warning; after=1s, late=500ms, min=100ms)
	No CPU of the guest runs, though there is work for one.

*guest-delay* (warning; frame=16.7ms, waits=5, long=900ms)
	GPU work is kept off the CPU, or the reply worker is long over one batch.

*hitch* (warning; min=100ms, ratio=3)
	A display or a program that was drawing at a pace freezes, and not by choice.

*low-frame-rate* (warning; rate=20)
	A display or a program draws few frames a second, and not by choice.

*fence-overdue* (warning; after=2s)
	The host does not finish a context's fenced work.

*ring-full* (warning; after=100ms)
	A queue has no room, so whoever submits to it sleeps uninterruptibly.

*slow-present* (warning; frame=16.7ms, share=5%)
	The host often takes longer than a frame over a flush.

*resource-leak* (warning; count=1000, for=60s)
	A process's live resources rise, and keep rising.

*events-lost* (warning)
	Events were lost, so part of the time was not seen.

*fence-polling* (advice; share=10%)
	Fenced replies bunch at 10 ms, as when the host polls for fences.

*sync-readback* (advice; rate=30, share=25%)
	A process keeps reading back from the host, a round trip each time.

*resource-churn* (advice; rate=100)
	A process creates resources at a high rate, second after second.

*unpaced-frames* (advice; refresh=60)
	Frames are presented far faster than a screen shows them.

# SNAPSHOT

A snapshot is one JSON object, and every report is drawn from it. Later releases
add keys, but do not remove or redefine any. Keys that end in *\_ns* are
nanoseconds.

*format*, *version*, *generator*
	What wrote it.

*source*, *health*
	What was traced; how many events were read and lost, and vgpumon's own cost.

*total*, *window*
	The verdict, queues, transfers, scanouts, CPUs and tasks: since the start,
	and in the rolling window.

*objects*, *history*
	The contexts and resources alive now; latency and frames over time.

*findings*
	Every finding since the start, the gravest first, with its advice.

# SIGNALS

*SIGUSR1*
	Write a snapshot and, with *--flight*, a recording.

*SIGINT*, *SIGTERM*, *SIGHUP*, *SIGQUIT*
	Stop, and write the reports. A closed pipe on standard output does the same.

# EXIT STATUS

*0*
	Done.

*1*
	Failed: it could not start, an output is incomplete, the input was
	damaged, *--from* or *--process* selected nothing in _FILE_, or *--compare*
	found nothing in common. This outranks 3.

*2*
	Bad usage.

*3*
	A finding at or above *--fail-on*, or a regression in *--compare*.

# ENVIRONMENT

*NO_COLOR*
	If set, nothing is coloured.

# SERVICE

*systemctl enable --now vgpumon* runs it unattended, with findings in the
journal. It uses these files:

_/etc/default/vgpumon_
	Optional. More options, as in *VGPUMON_OPTIONS=--no-sched*.

_/run/vgpumon/vgpumon.prom_
	The metrics. Link to it from node_exporter's textfile directory.

_/var/lib/vgpumon/_
	Flight recordings and snapshots.

Alert rules for Prometheus are installed as _share/vgpumon/vgpumon.rules.yml_.

# EXAMPLES

One program's run, as a report:

```
vgpumon --live --html run.html -- glmark2
```

Catch a rare stutter:

```
vgpumon --live --quiet --flight /var/tmp/gpu
```

Record something to attach to a bug, and then see it on a timeline:

```
vgpumon --live --duration 30 --record bug.dat
vgpumon --perfetto bug.pftrace bug.dat
```

Fail a test on any warning, with one rule off and one relaxed:

```
vgpumon --rules=-fence-polling,host-stall.after=2s \\
	--fail-on warning bug.dat
```

# SEE ALSO

*trace-cmd*(1), *systemctl*(1). In vgpumon's source, _docs/_ has the full manual,
and _Kconfig-notes_ the kernel options that *--live* needs.
