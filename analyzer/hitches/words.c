#include "analyzer/hitches/words.h"

#include <stdarg.h>
#include <stdio.h>

#include "analyzer/host/describe.h"
#include "analyzer/stacks/words.h"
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
			     who_name(&behind->owner).s);
	return wait;
}

struct hitch_words hitch_name_of(const struct actor *other, const struct actor *own)
{
	if (name_is_worker(other->thread.name))
		return words("the kernel's %s", text_name(other->thread.name).s);
	if (other->thread.id == own->process.id)
		return words("its main thread");
	if (other->process.id == own->process.id)
		return words("its thread %s", text_name(other->thread.name).s);
	if (other->thread.id == other->process.id ||
	    !strcmp(other->thread.name, other->process.name))
		return words("%s", who_name(&other->process).s);
	return words("%s's thread %s", text_name(other->process.name).s,
		     who_name(&other->thread).s);
}

/* @before and @function, or nothing if that is empty. */
static struct hitch_words with(const char *before, const char *function)
{
	return words("%s%s", function[0] ? before : "", function);
}

static struct stack_words running_in(const struct hitch *hitch)
{
	return stacks_running_in(hitch->stacks, hitch, hitch->culprit.thread.id);
}

/* What follows "was" or "is". */
static struct hitch_words activity(const struct hitch *hitch)
{
	static const char *const plain[STEP_STATES] = {
		[STEP_IO] = "waiting for the disk",
		[STEP_MEMORY] = "waiting for memory to be reclaimed or swapped in",
		[STEP_THROTTLED] = "throttled by a CPU quota",
		[STEP_HELD_BACK] = "held back by the scheduler while its CPU was idle",
		[STEP_STOPPED] = "stopped by a signal or a debugger",
		[STEP_FROZEN] = "stopped by the cgroup freezer",
		[STEP_HOST_PAGE] = "waiting for a page that the host had swapped out",
		[STEP_POLLING] = "polling ever more slowly, as Venus does when it awaits the host",
		[STEP_UNSERVED] = "ready to run on a CPU that did not take it",
		[STEP_STOLEN] = "on a CPU that the host seems to have taken away",
	};

	switch (hitch->state) {
	case STEP_RUNNING:
		return hitch->software_rendering ?
			       words("rendering in software") :
			       words("computing%s", with(" in ", running_in(hitch).s).s);
	case STEP_RUNNABLE:
		return hitch->culprit.thread.id ?
			       words("kept off the CPU by %s%s",
				     hitch_name_of(&hitch->culprit, &(struct actor){ 0 }).s,
				     with(", computing in ", running_in(hitch).s).s) :
			       words("kept off the CPU by other tasks");
	case STEP_BLOCKED:
		return words("blocked in %s",
			     hitch->function[0] ? text_name(hitch->function).s : "the kernel");
	case STEP_LOCKED:
		return words("waiting for a lock that %s held while asleep%s",
			     hitch->lock_holder.thread.id ?
				     hitch_name_of(&hitch->lock_holder, &hitch->waiter).s :
				     "another thread",
			     with(" in ", stacks_waiting_in(hitch->stacks, hitch,
							    hitch->lock_holder.thread.id)
						  .s)
				     .s);
	case STEP_HOST:
		return host_wait(hitch);
	default:
		return words("%s", plain[hitch->state]);
	}
}

/* The thread that the stream was waiting for, to go before "which"; empty if that is its own. */
static struct hitch_words awaited(const struct hitch *hitch)
{
	struct actor waiter = hitch->waiter;

	/* These befall a whole program. */
	if (hitch->cause == CAUSE_STOPPED || hitch->cause == CAUSE_THROTTLED)
		waiter.thread = waiter.process.id == hitch->own.process.id ? hitch->own.thread :
									     waiter.process;
	if (hitch->cause == CAUSE_HOST || waiter.thread.id == hitch->own.thread.id ||
	    (waiter.thread.id && waiter.thread.id == hitch->own.process.id))
		return words("%s", "");
	if (!waiter.thread.id)
		return words("one thread after another, each of");
	return words("%s,", hitch_name_of(&waiter, &hitch->own).s);
}

/* QEMU can stop every CPU by working on a command for long. */
static struct host_clause host_work(const struct hitch *hitch)
{
	return host_describe_time(hitch->command.host_trace, hitch->start_ns, hitch_end_ns(hitch));
}

struct hitch_words hitch_why(const struct hitch *hitch, bool present_tense)
{
	const char *was = present_tense ? "is" : "was";
	struct hitch_words other = awaited(hitch);
	struct hitch_words it = words("%s", hitch->on_display && hitch->own.process.id ?
						    who_name(&hitch->own.process).s :
						    "it");

	if (hitch->presses)
		it = hitch_subject(hitch);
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
	if (hitch->is_on_time)
		return words("%s took %s over its longest frame, which was not late",
			     hitch_subject(hitch).s, text_duration(hitch->duration_ns).s);
	if (hitch->presses)
		return words(hitch->ended ? "A press took %s to show: %s" :
					    "A press has had no answer for %s: %s",
			     text_duration(hitch->duration_ns).s,
			     hitch_why(hitch, !hitch->ended).s);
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
		[CAUSE_IO] =
			"See what those threads read or write. If the disk itself is slow, look "
			"at the host's.",
		[CAUSE_MEMORY] =
			"Give the guest more memory, deflate its balloon, or raise the cgroup's "
			"memory.high; or find what uses the memory up.",
		[CAUSE_BLOCKED] =
			"While it lasts, /proc/PID/stack shows what the thread waits for, and "
			"echo w >/proc/sysrq-trigger lists the other blocked tasks.",
		[CAUSE_THROTTLED] = "Raise or remove the quota: cpu.max in the program's cgroup, "
				    "CPUQuota= in systemd, or --cpus for a container.",
		[CAUSE_STOPPED] = "Find what stopped it: job control, a debugger, a tool such as "
				  "cpulimit, or whatever writes to its cgroup.freeze.",
		[CAUSE_VM_PAUSE] = "Look on the host for swapping, or for a shortage of CPU.",
		[CAUSE_UNKNOWN] =
			"Record with vgpumon --live --record, and watch the host's load "
			"meanwhile. If this is a trace.dat's text, give the trace.dat itself.",
	};

	if (hitch->cause == CAUSE_HOST || (hitch->cause == CAUSE_VM_PAUSE && host_work(hitch).s[0]))
		return host_advice(hitch);
	if (hitch->cause == CAUSE_UNKNOWN && hitch->state != STEP_UNKNOWN)
		return "See whether the host is short of CPU, or limits the VM's share of it.";
	if (hitch->state == STEP_HELD_BACK)
		return "Look for a limit on its CPU time: cpu.max in its cgroup, "
		       "CPUQuota= in systemd, or --cpus for a container.";
	if (hitch->state == STEP_HOST_PAGE)
		return "The host is short of memory. "
		       "Give the VM less, or lock its memory in place.";
	if (hitch->state == STEP_LOCKED)
		return "Have that thread let go of the lock before it sleeps or takes another.";
	if (hitch->by_monitor)
		return MONITOR_ADVICE;
	if (hitch->software_rendering && hitch->cause == CAUSE_CPU)
		return "The GPU is not drawing this. Give the VM a 3D device (virtio-gpu-gl), "
		       "install Mesa's virgl or Venus driver, and unset LIBGL_ALWAYS_SOFTWARE.";
	return advice[hitch->cause];
}

static struct hitch_words advice_on_culprit(const struct hitch *hitch)
{
	const struct who *thread = &hitch->culprit.thread;
	bool is_program = thread->id && !hitch->by_monitor && !name_is_worker(thread->name);

	if (is_program && hitch->cause == CAUSE_CPU && !hitch->software_rendering)
		return running_in(hitch).s[0] ?
			       words("Make that function faster, "
				     "or move its work out of the frame's way.") :
			       words("Profile that thread (perf record -g -t %d), "
				     "and move its long work out of the frame's way.",
				     thread->id);
	if (is_program && hitch->cause == CAUSE_IO)
		return words(
			"See what that thread reads or writes (strace -p %d). If the disk itself "
			"is slow, look at the host's.",
			thread->id);
	if (is_program && hitch->state == STEP_STOPPED && !hitch->ended)
		return words("Continue it with kill -CONT %d. %s", hitch->culprit.process.id,
			     general_advice(hitch));
	return words("%s", general_advice(hitch));
}

struct hitch_words hitch_advice(const struct hitch *hitch)
{
	if (hitch->is_on_time)
		return words("There is nothing to mend.");
	return words("%s%s", advice_on_culprit(hitch).s,
		     with(" ", stacks_advice(hitch->stacks, hitch, hitch->culprit.thread.id).s).s);
}
