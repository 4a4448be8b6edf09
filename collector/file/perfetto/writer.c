#include "collector/file/perfetto/writer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/file/perfetto/layouts.h"
#include "shared/io/perfetto_fields.h"
#include "shared/io/protobuf.h"
#include "shared/memory.h"
#include "shared/text.h"
#include "shared/util.h"

/* Perfetto refuses a whole trace that names a CPU past these. */
#define PERFETTO_CPUS_MAX 1024
#define BUNDLE_BYTES 3968
/* The bits of a kernel address that say nothing of where the kernel is, which moves by 2 MiB. */
#define ADDRESS_BITS_KEPT 0x1fffff

/*
 * These are written as Perfetto's own messages. The rest are generic events, which it only lists:
 * it would draw an interrupt or an item of work as a slice that never ends.
 */
#define KINDS_DRAWN                                                                      \
	(EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_WAKING) | EVENT_BIT(EVENT_TASK_NEW) | \
	 EVENT_BIT(EVENT_TASK_RENAME) | EVENT_BIT(EVENT_GPU_QUEUE) |                     \
	 EVENT_BIT(EVENT_GPU_RESPONSE))
/* The facts that hold until another replaces them. */
#define KINDS_LASTING                                                                             \
	(EVENT_BIT(EVENT_START) | EVENT_BIT(EVENT_MASTER) | EVENT_BIT(EVENT_PROBE) |              \
	 EVENT_BIT(EVENT_INPUT_PROBE) | EVENT_BIT(EVENT_STACK_PROBE) | EVENT_BIT(EVENT_DISPLAY) | \
	 EVENT_BIT(EVENT_FEATURES))

/* Perfetto decodes prev_state by the kernel release that the trace declares. These are 4.14's. */
#define STATE_BITS_RELEASE "4.14"
static const uint32_t state_bits[END_STATES] = {
	[END_RUNNABLE] = 0, [END_SLEEPING] = 0x1, [END_BLOCKED] = 0x2,	   [END_STOPPED] = 0x4,
	[END_DEAD] = 0x10,  [END_IDLE] = 0x80,	  [END_PREEMPTED] = 0x100,
};

/* TRACE_FLAG_SOFTIRQ and _HARDIRQ. Without them, an interrupted task would look like the waker. */
static const uint32_t irq_flags[] = { [IRQ_SOFT] = 0x10, [IRQ_HARD] = 0x08 };

struct perfetto_writer {
	struct sink sink;
	struct protobuf out;
	struct perfetto_layout layouts[EVENT_KINDS];
	uint64_t last_ns;
	unsigned int last_cpu;
	/* Each CPU's events, until they fill a packet. */
	struct protobuf bundles[PERFETTO_CPUS_MAX];
	uint64_t lost[PERFETTO_CPUS_MAX];
};

struct open_packet {
	size_t packet, content;
};

static struct open_packet begin_packet(struct perfetto_writer *writer, uint32_t content)
{
	struct protobuf *out = &writer->out;
	struct open_packet open = { .packet = protobuf_begin(out, TRACE_PACKET) };

	protobuf_uint(out, PACKET_SEQUENCE_ID, PERFETTO_OWN_SEQUENCE);
	if (content == PACKET_PROCESS_TREE)
		protobuf_uint(out, PACKET_TIMESTAMP, writer->last_ns);
	open.content = protobuf_begin(out, content);
	return open;
}

static void write_packet(struct perfetto_writer *writer, struct open_packet open)
{
	protobuf_end(&writer->out, open.content);
	protobuf_end(&writer->out, open.packet);
	writer->sink.write(writer->sink.context, writer->out.data, writer->out.size);
	writer->out.size = 0;
}

static void put_text(struct protobuf *out, uint32_t field, const char *bytes)
{
	char text[TEXT_ESCAPED_SIZE(FACT_TEXT_SIZE)];

	protobuf_string(out, field, text_escape(text, sizeof(text), bytes));
}

static bool has_state_bits(const char *release)
{
	size_t major = strspn(release, "0123456789");

	return major && release[major] == '.' && isdigit((unsigned char)release[major + 1]) &&
	       strverscmp(release, STATE_BITS_RELEASE) >= 0;
}

static void write_release(struct perfetto_writer *writer, const char *release)
{
	struct protobuf *out = &writer->out;
	struct open_packet open = begin_packet(writer, PACKET_SYSTEM_INFO);
	size_t utsname = protobuf_begin(out, SYSTEM_INFO_UTSNAME);

	protobuf_string(out, UTSNAME_SYSNAME, "Linux");
	put_text(out, UTSNAME_RELEASE,
		 has_state_bits(release) ? release : STATE_BITS_RELEASE ".0-vgpumon");
	put_text(out, UTSNAME_VERSION, release);
	protobuf_end(out, utsname);
	write_packet(writer, open);
}

struct perfetto_writer *perfetto_writer_new(struct sink sink, const char *release)
{
	struct perfetto_writer *writer = memory_zeroed(1, sizeof(*writer));
	struct perfetto_layouts known;

	writer->sink = sink;
	for (int kind = 0; kind < EVENT_KINDS; kind++)
		writer->layouts[kind] =
			(struct perfetto_layout){ perfetto_schema_of(kind), FTRACE_GENERIC, { 0 } };
	perfetto_layouts_init(&known);
	for (const struct perfetto_layout *layout = known.all; layout < known.all + known.count;
	     layout++)
		if (KINDS_DRAWN & EVENT_BIT(layout->schema->kind) &&
		    writer->layouts[layout->schema->kind].schema == layout->schema)
			writer->layouts[layout->schema->kind] = *layout;
	write_release(writer, release);
	return writer;
}

static void write_bundle(struct perfetto_writer *writer, unsigned int cpu)
{
	struct open_packet open;

	if (!writer->bundles[cpu].size)
		return;
	open = begin_packet(writer, PACKET_FTRACE_EVENTS);
	protobuf_uint(&writer->out, BUNDLE_CPU, cpu);
	protobuf_move(&writer->out, &writer->bundles[cpu]);
	write_packet(writer, open);
}

void perfetto_writer_flush(struct perfetto_writer *writer)
{
	for (unsigned int cpu = 0; cpu < PERFETTO_CPUS_MAX; cpu++)
		write_bundle(writer, cpu);
}

void perfetto_writer_finish(struct perfetto_writer *writer)
{
	perfetto_writer_flush(writer);
	for (unsigned int cpu = 0; cpu < PERFETTO_CPUS_MAX; cpu++)
		protobuf_exit(&writer->bundles[cpu]);
	protobuf_exit(&writer->out);
	free(writer);
}

static void put_words(struct protobuf *out, uint32_t field, const struct event_body *body)
{
	char text[BODY_WORDS * sizeof("ffffffff") + 1] = "", *end = text;

	for (size_t i = 0; i < body->count; i++)
		end += sprintf(end, i ? " %x" : "%x", body->word[i]);
	protobuf_string(out, field, text);
}

/* A @number of 0 asks for the one that a generic event's field has for a value of that type. */
static void put_value(struct protobuf *out, uint32_t number, const struct schema_field *field,
		      const struct event *event)
{
	unsigned int unused_bits = 64 - 8 * field->size;

	if (field->type == FIELD_TEXT)
		put_text(out, number ? number : GENERIC_FIELD_STRING,
			 (const char *)event + field->offset);
	else if (field->type == FIELD_WORDS)
		put_words(out, GENERIC_FIELD_STRING, &event->body);
	else if (field->type == FIELD_STATE)
		protobuf_uint(out, number, state_bits[event->sw.prev_state]);
	else if (field->type == FIELD_SIGNED)
		protobuf_int(out, number ? number : GENERIC_FIELD_INT,
			     (int64_t)(schema_number(event, field) << unused_bits) >> unused_bits);
	else
		protobuf_uint(out, number ? number : GENERIC_FIELD_UINT,
			      schema_number(event, field));
}

static size_t begin_named(struct protobuf *out, const char *name)
{
	size_t named = protobuf_begin(out, GENERIC_FIELD);

	protobuf_string(out, GENERIC_FIELD_NAME, name);
	return named;
}

/* A GPU event's queue name is left out, or Perfetto would draw its own tracks, and mispair. */
static void put_fields(struct protobuf *out, const struct perfetto_layout *layout,
		       const struct event *event)
{
	const struct schema_event *schema = layout->schema;
	bool generic = layout->number == FTRACE_GENERIC;
	bool complete = schema->group != GROUP_GPU || event->gpu.has_seqno;

	if (generic)
		protobuf_string(out, GENERIC_NAME, schema->name);
	for (size_t i = 0; schema->fields[i].name; i++) {
		const struct schema_field *field = &schema->fields[i];
		size_t named;

		if (field->type == FIELD_UNUSED || (field->optional && !complete))
			continue;
		named = generic ? begin_named(out, field->name) : 0;
		put_value(out, layout->fields[i], field, event);
		if (generic)
			protobuf_end(out, named);
	}
	if (generic && event->derived) {
		size_t named = begin_named(out, PERFETTO_DERIVED);

		protobuf_uint(out, GENERIC_FIELD_UINT, true);
		protobuf_end(out, named);
	}
}

static void add_event(struct perfetto_writer *writer, const struct event *event, unsigned int cpu)
{
	const struct perfetto_layout *layout = &writer->layouts[event->kind];
	struct protobuf *out = &writer->bundles[cpu];
	size_t outer, inner;

	/* Events of one time are read back in the order of their bundles. */
	if (event->time_ns == writer->last_ns && cpu != writer->last_cpu)
		write_bundle(writer, writer->last_cpu);
	writer->last_ns = event->time_ns;
	writer->last_cpu = cpu;
	outer = protobuf_begin(out, BUNDLE_EVENT);
	protobuf_uint(out, FTRACE_TIMESTAMP, event->time_ns);
	protobuf_uint(out, FTRACE_PID, (uint32_t)event->tid);
	/* Perfetto gives the flags a row of their own, so write only those that matter. */
	if (event->irq > (event->kind == EVENT_WAKING ? IRQ_UNKNOWN : IRQ_NONE))
		protobuf_uint(out, FTRACE_COMMON_FLAGS, irq_flags[event->irq]);
	inner = protobuf_begin(out, layout->number);
	put_fields(out, layout, event);
	protobuf_end(out, inner);
	protobuf_end(out, outer);
	if (out->size >= BUNDLE_BYTES)
		write_bundle(writer, cpu);
}

/* The flag tells Perfetto that events were lost before those in its bundle. */
static void mark_loss(struct perfetto_writer *writer, unsigned int cpu, uint64_t count)
{
	struct protobuf *out = &writer->out;
	struct open_packet open;
	size_t entry;

	write_bundle(writer, cpu);
	protobuf_uint(&writer->bundles[cpu], BUNDLE_LOST_EVENTS, true);
	if (!count)
		return;
	writer->lost[cpu] += count;
	open = begin_packet(writer, PACKET_FTRACE_STATS);
	protobuf_uint(out, STATS_PHASE, PHASE_END);
	entry = protobuf_begin(out, STATS_CPU);
	protobuf_uint(out, CPU_STATS_CPU, cpu);
	protobuf_uint(out, CPU_STATS_OVERRUN, writer->lost[cpu]);
	protobuf_end(out, entry);
	write_packet(writer, open);
}

static void write_process_tree(struct perfetto_writer *writer, const struct event *event)
{
	const struct event_task *task = &event->task;
	struct protobuf *out = &writer->out;
	struct open_packet open = begin_packet(writer, PACKET_PROCESS_TREE);
	size_t entry;

	/*
	 * Describe only the processes that predate the trace. We know no parent, and without one
	 * Perfetto takes a process whose fork it saw for a second process.
	 */
	if (task->tid == task->pid && !event->derived) {
		entry = protobuf_begin(out, TREE_PROCESS);
		protobuf_int(out, PROCESS_PID, task->pid);
		put_text(out, PROCESS_CMDLINE, task->name);
		protobuf_end(out, entry);
	}
	/* A thread's name given here would outrank the later ones in its switches. */
	entry = protobuf_begin(out, TREE_THREAD);
	protobuf_int(out, THREAD_TID, task->tid);
	protobuf_int(out, THREAD_TGID, task->pid);
	protobuf_end(out, entry);
	write_packet(writer, open);
}

void perfetto_writer_add(struct perfetto_writer *writer, const struct event *event)
{
	/* A fact belongs to no CPU, and Perfetto would show the one that recordings keep it on. */
	unsigned int cpu = event_from_guest(event) ? event->cpu : 0;
	struct event written = *event;

	if (cpu >= PERFETTO_CPUS_MAX)
		return;
	if (event->kind == EVENT_WORK_QUEUED || event->kind == EVENT_WORK_BEGIN)
		written.work.id &= ADDRESS_BITS_KEPT;
	add_event(writer, &written, cpu);
	if (event->kind == EVENT_LOSS || event->kind == EVENT_GAP)
		mark_loss(writer, cpu, event->kind == EVENT_LOSS ? event->span.lost : 0);
	else if (event->kind == EVENT_THREAD && event->task.pid)
		write_process_tree(writer, event);
}

void perfetto_writer_carry(struct perfetto_writer *writer, const struct event *event,
			   uint64_t start_ns)
{
	struct event carried = *event;

	if (!(KINDS_LASTING & EVENT_BIT(event->kind)))
		return;
	carried.time_ns = start_ns;
	if (event->kind == EVENT_START)
		carried.start.wall_ns += start_ns - event->time_ns;
	perfetto_writer_add(writer, &carried);
}
