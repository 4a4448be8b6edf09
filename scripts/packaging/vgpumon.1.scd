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

*--live* traces in a private tracefs instance, which is removed at the end. On a
terminal it shows a full-screen view, with its keys at the foot. Under *sudo*(8),
_COMMAND_ runs as the user who asked, with their groups and their environment.

_FILE_ is a trace.dat, ftrace text, a Perfetto trace or a saved snapshot, told
apart by content. *-* is standard input. Reading a file needs no privilege.

A command's *latency* runs from its queue event to its response event. It is not
GPU time: it includes the host's queue and the reply worker's wait for a guest
CPU, and leaves out the wait for ring space. Fenced and unfenced commands are
never mixed in one distribution. A figure that cannot be known is shown as *-*
or *null*, never as 0.

# OPTIONS

@OPTIONS@

The least time for *--interval*, *--window* and *--duration* is 50 ms. *-* is not
allowed for *--snapshot*, *--record*, *--flight* or a live *--prometheus*. An output
replaces a recording or a snapshot only if it is one of the same kind.

# RULES

*vgpumon --list-rules* says what each rule finds, how severe that is, and which
settings it has. All are on by default. Advice leaves the verdict healthy.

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

*SUDO\_UID*, *SUDO\_GID*
	As sudo sets them: who gets the files, and who runs _COMMAND_. Unset
	*SUDO\_UID* to run it as root.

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
sudo vgpumon --live --html run.html -- glmark2
```

Catch a rare stutter:

```
sudo vgpumon --live --quiet --flight gpu
```

Record something to attach to a bug, and then see it on a timeline:

```
sudo vgpumon --live --duration 30 --record bug.dat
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
