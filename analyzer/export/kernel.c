#include "analyzer/export/kernel.h"

#include <ctype.h>
#include <string.h>

#include "shared/perfetto_fields.h"
#include "shared/text.h"
#include "shared/util.h"

#define BUNDLE_BYTES 3968

/* Perfetto decodes prev_state by the kernel release that the trace declares. These are 4.14's. */
#define STATE_BITS_RELEASE "4.14"
static const uint32_t state_bits[END_STATES] = {
	[END_RUNNABLE] = 0, [END_SLEEPING] = 0x1, [END_BLOCKED] = 0x2,	   [END_STOPPED] = 0x4,
	[END_DEAD] = 0x10,  [END_IDLE] = 0x80,	  [END_PREEMPTED] = 0x100,
};

/* TRACE_FLAG_SOFTIRQ and _HARDIRQ. Without them, an interrupted task would look like the waker. */
static const uint32_t irq_flags[] = { [IRQ_SOFT] = 0x10, [IRQ_HARD] = 0x08 };

static void write_packet(struct kernel_packets *packets, size_t packet)
{
	protobuf_end(&packets->out, packet);
	packets->sink.write(packets->sink.context, packets->out.data, packets->out.size);
	packets->out.size = 0;
}

static void put_name(struct protobuf *out, uint32_t field, const char *name)
{
	protobuf_string(out, field, text_name(name).s);
}

static bool has_state_bits(const char *release)
{
	size_t major = strspn(release, "0123456789");

	return major && release[major] == '.' && isdigit((unsigned char)release[major + 1]) &&
	       strverscmp(release, STATE_BITS_RELEASE) >= 0;
}

void kernel_packets_init(struct kernel_packets *packets, struct sink sink, const char *release)
{
	struct protobuf *out = &packets->out;
	size_t packet, info, utsname;

	*packets = (struct kernel_packets){ .sink = sink };
	packet = protobuf_begin(out, TRACE_PACKET);
	info = protobuf_begin(out, PACKET_SYSTEM_INFO);
	utsname = protobuf_begin(out, SYSTEM_INFO_UTSNAME);
	protobuf_string(out, UTSNAME_SYSNAME, "Linux");
	if (has_state_bits(release)) {
		put_name(out, UTSNAME_RELEASE, release);
	} else {
		protobuf_string(out, UTSNAME_RELEASE, STATE_BITS_RELEASE ".0-vgpumon");
		put_name(out, UTSNAME_VERSION, *release ? release : "unknown");
	}
	protobuf_end(out, utsname);
	protobuf_end(out, info);
	write_packet(packets, packet);
}

void kernel_packets_exit(struct kernel_packets *packets)
{
	for (unsigned int cpu = 0; cpu < PERFETTO_CPUS_MAX; cpu++)
		protobuf_exit(&packets->bundles[cpu]);
	protobuf_exit(&packets->out);
}

static void write_bundle(struct kernel_packets *packets, unsigned int cpu)
{
	struct protobuf *out = &packets->out;
	size_t packet, bundle;

	if (!packets->bundles[cpu].size)
		return;
	packet = protobuf_begin(out, TRACE_PACKET);
	bundle = protobuf_begin(out, PACKET_FTRACE_EVENTS);
	protobuf_uint(out, BUNDLE_CPU, cpu);
	protobuf_move(out, &packets->bundles[cpu]);
	protobuf_end(out, bundle);
	write_packet(packets, packet);
}

void kernel_packets_flush(struct kernel_packets *packets)
{
	for (unsigned int cpu = 0; cpu < PERFETTO_CPUS_MAX; cpu++)
		write_bundle(packets, cpu);
}

static void put_switch(struct protobuf *out, const struct event *event)
{
	put_name(out, SWITCH_PREV_COMM, event->sw.prev_name);
	protobuf_int(out, SWITCH_PREV_PID, event->sw.prev_tid);
	protobuf_int(out, SWITCH_PREV_PRIO, event->sw.prev_prio);
	protobuf_uint(out, SWITCH_PREV_STATE, state_bits[event->sw.prev_state]);
	put_name(out, SWITCH_NEXT_COMM, event->sw.next_name);
	protobuf_int(out, SWITCH_NEXT_PID, event->sw.next_tid);
	protobuf_int(out, SWITCH_NEXT_PRIO, event->sw.next_prio);
}

static void put_waking(struct protobuf *out, const struct event *event)
{
	put_name(out, WAKING_COMM, event->task.name);
	protobuf_int(out, WAKING_PID, event->task.tid);
	protobuf_int(out, WAKING_PRIO, event->task.prio);
	protobuf_int(out, WAKING_TARGET_CPU, event->task.target_cpu);
}

static void put_newtask(struct protobuf *out, const struct event *event)
{
	protobuf_int(out, NEWTASK_PID, event->task.tid);
	put_name(out, NEWTASK_COMM, event->task.name);
	protobuf_uint(out, NEWTASK_CLONE_FLAGS, event->task.clone_flags);
}

static void put_rename(struct protobuf *out, const struct event *event)
{
	protobuf_int(out, RENAME_PID, event->task.tid);
	put_name(out, RENAME_NEWCOMM, event->task.name);
}

/* The queue's name is left out. With it, Perfetto would draw tracks of its own, and mispair. */
static void put_gpu(struct protobuf *out, const struct event *event)
{
	protobuf_uint(out, VIRTIO_CTX_ID, event->gpu.context);
	protobuf_int(out, VIRTIO_DEV, event->gpu.device);
	protobuf_uint(out, VIRTIO_FENCE_ID, event->gpu.fence_id);
	protobuf_uint(out, VIRTIO_FLAGS, event->gpu.flags);
	protobuf_uint(out, VIRTIO_TYPE, event->gpu.type);
	protobuf_uint(out, VIRTIO_VQ, event->gpu.queue);
	if (event->gpu.has_seqno) {
		protobuf_uint(out, VIRTIO_NUM_FREE, event->gpu.num_free);
		protobuf_uint(out, VIRTIO_SEQNO, event->gpu.seqno);
	}
}

static void add_ftrace(struct kernel_packets *packets, const struct event *event, uint32_t field,
		       void (*put)(struct protobuf *out, const struct event *event))
{
	struct protobuf *out;
	size_t outer, inner;

	if (event->cpu >= PERFETTO_CPUS_MAX)
		return;
	out = &packets->bundles[event->cpu];
	outer = protobuf_begin(out, BUNDLE_EVENT);
	protobuf_uint(out, FTRACE_TIMESTAMP, event->time_ns);
	protobuf_uint(out, FTRACE_PID, (uint32_t)event->tid);
	if (event->kind == EVENT_WAKING && event->irq != IRQ_UNKNOWN)
		protobuf_uint(out, FTRACE_COMMON_FLAGS, irq_flags[event->irq]);
	inner = protobuf_begin(out, field);
	put(out, event);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
	if (out->size >= BUNDLE_BYTES)
		write_bundle(packets, event->cpu);
}

static void write_overrun(struct kernel_packets *packets, unsigned int cpu)
{
	struct protobuf *out = &packets->out;
	size_t packet = protobuf_begin(out, TRACE_PACKET);
	size_t stats = protobuf_begin(out, PACKET_FTRACE_STATS), entry;

	protobuf_uint(out, STATS_PHASE, PHASE_END);
	entry = protobuf_begin(out, STATS_CPU);
	protobuf_uint(out, CPU_STATS_CPU, cpu);
	protobuf_uint(out, CPU_STATS_OVERRUN, packets->lost[cpu]);
	protobuf_end(out, entry);
	protobuf_end(out, stats);
	write_packet(packets, packet);
}

/* The flag means that events were lost before those in its bundle. */
static void add_loss(struct kernel_packets *packets, unsigned int cpu, uint64_t count)
{
	if (cpu >= PERFETTO_CPUS_MAX)
		return;
	write_bundle(packets, cpu);
	protobuf_uint(&packets->bundles[cpu], BUNDLE_LOST_EVENTS, true);
	packets->lost[cpu] += count;
	if (count)
		write_overrun(packets, cpu);
}

static void write_thread(struct kernel_packets *packets, const struct event *event)
{
	const struct event_task *task = &event->task;
	struct protobuf *out = &packets->out;
	size_t packet = protobuf_begin(out, TRACE_PACKET), tree, entry;

	protobuf_uint(out, PACKET_TIMESTAMP, event->time_ns);
	tree = protobuf_begin(out, PACKET_PROCESS_TREE);
	/*
	 * Describe only the processes that predate the trace. We know no parent, and without one
	 * Perfetto takes a process whose fork it saw for a second process.
	 */
	if (task->tid == task->pid && !event->derived) {
		entry = protobuf_begin(out, TREE_PROCESS);
		protobuf_int(out, PROCESS_PID, task->pid);
		put_name(out, PROCESS_CMDLINE, task->name);
		protobuf_end(out, entry);
	}
	/* A thread's name given here would outrank the later ones in its switches. */
	entry = protobuf_begin(out, TREE_THREAD);
	protobuf_int(out, THREAD_TID, task->tid);
	protobuf_int(out, THREAD_TGID, task->pid);
	protobuf_end(out, entry);
	protobuf_end(out, tree);
	write_packet(packets, packet);
}

void kernel_packets_add(struct kernel_packets *packets, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SWITCH:
		add_ftrace(packets, event, FTRACE_SCHED_SWITCH, put_switch);
		break;
	case EVENT_WAKING:
		add_ftrace(packets, event, FTRACE_SCHED_WAKING, put_waking);
		break;
	case EVENT_TASK_NEW:
		add_ftrace(packets, event, FTRACE_TASK_NEWTASK, put_newtask);
		break;
	case EVENT_TASK_RENAME:
		add_ftrace(packets, event, FTRACE_TASK_RENAME, put_rename);
		break;
	case EVENT_GPU_QUEUE:
		add_ftrace(packets, event, FTRACE_VIRTIO_QUEUE, put_gpu);
		break;
	case EVENT_GPU_RESPONSE:
		add_ftrace(packets, event, FTRACE_VIRTIO_RESPONSE, put_gpu);
		break;
	case EVENT_LOSS:
		add_loss(packets, event->cpu, event->span.lost);
		break;
	case EVENT_GAP:
		add_loss(packets, 0, 0);
		break;
	case EVENT_THREAD:
		if (event->task.pid)
			write_thread(packets, event);
		break;
	default:
		break;
	}
}
