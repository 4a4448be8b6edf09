#include "analyzer/hitches/words.h"

#include <stdarg.h>
#include <stdio.h>

#include "analyzer/host/describe.h"
#include "shared/text.h"

static PRINTF_LIKE(1) struct hitch_words words(const char *format, ...)
{
	struct hitch_words result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.s, sizeof(result.s), format, args);
	va_end(args);
	return result;
}

static struct hitch_words named(const struct who *who)
{
	return words("%s (%d)", who->name[0] ? text_name(who->name).s : "a task", who->id);
}

struct hitch_words hitch_subject(const struct hitch *hitch)
{
	const struct who *process = &hitch->own.process;

	if (hitch->on_display)
		return words("The display");
	return process->name[0] ? words("%s", text_name(process->name).s) :
				  words("Process %d", process->id);
}

static struct hitch_words host_wait(const struct hitch *hitch)
{
	const struct command_ref *behind = &hitch->command.behind;
	struct hitch_words wait =
		words("waiting for the %s %s",
		      hitch->doubt && !hitch->is_mixed ? "reply to" : "host to answer",
		      gpu_command_name(hitch->command.type).s);

	if (hitch->host_refresh_hz)
		return words("%s, which it does only at each refresh of its %u Hz screen", wait.s,
			     hitch->host_refresh_hz);
	if (behind->type && behind->owner.id)
		return words("%s, behind %s from %s", wait.s, gpu_command_name(behind->type).s,
			     named(&behind->owner).s);
	return wait;
}

/* What follows "was" or "is". */
static struct hitch_words activity(const struct hitch *hitch)
{
	switch (hitch->state) {
	case STEP_RUNNING:
		return words(hitch->software_rendering ? "rendering in software" : "computing");
	case STEP_RUNNABLE:
		return hitch->culprit.thread.id ?
			       words("kept off the CPU by %s", named(&hitch->culprit.thread).s) :
			       words("kept off the CPU by other tasks");
	case STEP_IO:
		return words("waiting for the disk");
	case STEP_BLOCKED:
		return words("blocked in %s, most likely on I/O",
			     hitch->function[0] ? text_name(hitch->function).s : "the kernel");
	case STEP_THROTTLED:
		return words("throttled by a CPU quota");
	case STEP_STOPPED:
		return words("stopped by a signal or a debugger");
	case STEP_UNSERVED:
		return words("ready to run on a CPU that did not take it");
	default:
		return host_wait(hitch);
	}
}

/* The thread that the stream was waiting for, to go before "which"; empty if that is its own. */
static struct hitch_words awaited(const struct hitch *hitch)
{
	const struct actor *waiter = &hitch->waiter;

	if (hitch->cause == CAUSE_HOST || waiter->thread.id == hitch->own.thread.id)
		return words("%s", "");
	if (!waiter->thread.id)
		return words("one thread after another, each of");
	if (name_is_worker(waiter->thread.name))
		return words("the kernel's %s,", text_name(waiter->thread.name).s);
	if (waiter->thread.id == hitch->own.process.id)
		return words("its main thread,");
	if (waiter->process.id == hitch->own.process.id)
		return words("its thread %s,", text_name(waiter->thread.name).s);
	if (waiter->thread.id == waiter->process.id)
		return words("%s,", named(&waiter->process).s);
	return words("the thread %s of %s,", text_name(waiter->thread.name).s,
		     named(&waiter->process).s);
}

/* QEMU can stop every CPU by working on a command for long. */
static struct host_clause host_work(const struct hitch *hitch)
{
	return host_describe_time(hitch->command.host_trace, hitch->start_ns,
				  hitch->start_ns + hitch->duration_ns);
}

struct hitch_words hitch_why(const struct hitch *hitch, bool present_tense)
{
	const char *was = present_tense ? "is" : "was";
	struct hitch_words other = awaited(hitch);
	struct hitch_words it = hitch->on_display && hitch->own.process.id ?
					named(&hitch->own.process) :
					words("it");

	if (hitch->state == STEP_VM_PAUSE)
		return words("the host had paused the whole VM%s", host_work(hitch).s);
	if (hitch->state == STEP_UNKNOWN)
		return words("the trace does not show why");
	if (other.s[0])
		other = words("waiting for %s which %s ", other.s, was);
	return words("%s %s %s%s%s", it.s, was, other.s, activity(hitch).s,
		     hitch->is_mixed ? ", among other delays" : "");
}

struct hitch_words hitch_sentence(const struct hitch *hitch, const char *verb)
{
	return words("%s %s for %s: %s", hitch_subject(hitch).s,
		     hitch->ended ? verb : "has been frozen", text_duration(hitch->duration_ns).s,
		     hitch_why(hitch, !hitch->ended).s);
}

static const char *host_advice(const struct hitch *hitch)
{
	if (hitch->host_refresh_hz)
		return "The host's vsync holds up every submission. Turn it off for the VMM "
		       "(vblank_mode=0), or try another display back end.";
	if (hitch->command.behind.type || hitch->cause == CAUSE_VM_PAUSE)
		return "The host works through one queue, so have the program that was ahead send "
		       "smaller jobs.";
	if (hitch->command.type == GPU_RESOURCE_MAP_BLOB)
		return "Each new mapping is a round trip to the host. Have the program keep its "
		       "buffers mapped and use them again.";
	if (hitch->command.type == GPU_TRANSFER_FROM_HOST_3D)
		return "Each readback is a round trip to the host. Have the program avoid them, or "
		       "read a frame later through a pixel buffer.";
	if (hitch->command.host_trace)
		return "See which part of the command's time in the host was long.";
	return "Look at the host's load and the VMM's log. With QEMU, --host-trace shows where the "
	       "host's time went.";
}

static const char *general_advice(const struct hitch *hitch)
{
	static const char *const advice[CAUSE_COUNT] = {
		[CAUSE_CPU] = "The hitch's path shows which threads the frame waited for. Profile "
			      "them with perf record -a -g.",
		[CAUSE_CPU_WAIT] =
			"Lower the other tasks' priority (renice, chrt), confine them to "
			"fewer CPUs (taskset), or give the guest more CPUs.",
		[CAUSE_IO] = "See what those threads read or write, and whether the guest is "
			     "swapping. If "
			     "the disk itself is slow, look at the host's.",
		[CAUSE_THROTTLED] = "Raise or remove the quota: cpu.max in the program's cgroup, "
				    "CPUQuota= in systemd, or --cpus for a container.",
		[CAUSE_STOPPED] =
			"Find what stopped it: job control, a debugger, or a tool such as "
			"cpulimit.",
		[CAUSE_VM_PAUSE] = "Look on the host for swapping, a snapshot or a migration.",
		[CAUSE_UNKNOWN] =
			"Record with vgpumon --live --record, and watch the host's load "
			"meanwhile. If this is a trace.dat's text, give the trace.dat itself.",
	};

	if (hitch->cause == CAUSE_HOST || (hitch->cause == CAUSE_VM_PAUSE && host_work(hitch).s[0]))
		return host_advice(hitch);
	if (hitch->cause == CAUSE_UNKNOWN && hitch->state != STEP_UNKNOWN)
		return "See whether the host is short of CPU, or limits the VM's share of it.";
	if (is_monitor(&hitch->culprit.thread))
		return MONITOR_ADVICE;
	if (hitch->software_rendering && hitch->cause == CAUSE_CPU)
		return "The GPU is not drawing this. Give the VM a 3D device (virtio-gpu-gl), "
		       "install Mesa's virgl or Venus driver, and unset LIBGL_ALWAYS_SOFTWARE.";
	return advice[hitch->cause];
}

struct hitch_words hitch_advice(const struct hitch *hitch)
{
	const struct who *thread = &hitch->culprit.thread;
	bool is_program = thread->id && !is_monitor(thread) && !name_is_worker(thread->name);

	if (is_program && hitch->cause == CAUSE_CPU && !hitch->software_rendering)
		return words(
			"Profile that thread (perf record -g -t %d), and move its long work out "
			"of the frame's way.",
			thread->id);
	if (is_program && hitch->cause == CAUSE_IO)
		return words("See what that thread reads or writes (strace -p %d), and whether the "
			     "guest is swapping. If the disk itself is slow, look at the host's.",
			     thread->id);
	if (is_program && hitch->cause == CAUSE_STOPPED && !hitch->ended)
		return words("Continue it with kill -CONT %d. %s", hitch->culprit.process.id,
			     general_advice(hitch));
	return words("%s", general_advice(hitch));
}
