/* The numbers here are those of Perfetto's protos/perfetto/trace/, apart from the reader's. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include <cmocka.h>

#include "collector/file/perfetto/layouts.h"
#include "collector/file/perfetto/writer.h"
#include "tests/unit/trace_reading.h"

#define FIELDS(...) \
	join((const struct bytes[]){ __VA_ARGS__ }, ARRAY_SIZE(((struct bytes[]){ __VA_ARGS__ })))
#define MESSAGE(field, ...) nested(field, FIELDS(__VA_ARGS__))
#define PACKED(field, ...) \
	packed(field, (const uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))
#define PACKET(...) MESSAGE(1, __VA_ARGS__)
#define BUNDLE(cpu, ...) MESSAGE(1, number(1, cpu), __VA_ARGS__)
#define EVENT(time, field, ...) \
	MESSAGE(2, number(1, time), number(2, 7), MESSAGE(field, __VA_ARGS__))
#define PRINT(time) EVENT(time, 3, text(2, "B|7|x"))

struct bytes {
	size_t size;
	uint8_t data[1024];
};

static struct reading reading;

static struct bytes join(const struct bytes *parts, size_t count)
{
	struct bytes all = { 0 };

	for (size_t i = 0; i < count; i++) {
		assert_true(all.size + parts[i].size <= sizeof(all.data));
		memcpy(all.data + all.size, parts[i].data, parts[i].size);
		all.size += parts[i].size;
	}
	return all;
}

static struct bytes varint(uint64_t value)
{
	struct bytes bytes = { 0 };

	for (; value > 0x7f; value >>= 7)
		bytes.data[bytes.size++] = (uint8_t)(value | 0x80);
	bytes.data[bytes.size++] = (uint8_t)value;
	return bytes;
}

static struct bytes number(uint64_t field, uint64_t value)
{
	return FIELDS(varint(8 * field), varint(value));
}

static struct bytes nested(uint64_t field, struct bytes content)
{
	return FIELDS(varint(8 * field + 2), varint(content.size), content);
}

static struct bytes text(uint64_t field, const char *string)
{
	struct bytes content = { .size = strlen(string) };

	memcpy(content.data, string, content.size);
	return nested(field, content);
}

static struct bytes packed(uint64_t field, const uint64_t *values, size_t count)
{
	struct bytes content = { 0 };

	for (size_t i = 0; i < count; i++)
		content = FIELDS(content, varint(values[i]));
	return nested(field, content);
}

static void read_trace(struct bytes trace, int error)
{
	reading_from_bytes(&reading, trace.data, trace.size);
	assert_int_equal(reading.error, error);
}

static struct bytes fence(uint64_t time_ns, uint64_t field)
{
	return EVENT(time_ns, field, number(1, 5), text(2, "virtio_gpu"), number(3, 6),
		     text(4, "controlq"));
}

static void reads_each_kind_of_event(void **state)
{
	const struct event *event;

	read_trace(
		PACKET(BUNDLE(
			2, EVENT(1, 17, text(1, "a"), number(2, 8), number(3, 120), number(5, 1)),
			EVENT(2, 114, text(1, "b"), number(2, 9), number(3, 120), number(5, 3)),
			EVENT(3, 237, text(1, "/bin/sh"), number(2, 7), number(3, 10)),
			EVENT(4, 238, text(1, "sh"), number(2, 7), number(3, 6), number(4, 99)),
			MESSAGE(2, number(1, 5), number(2, 7), number(5, 0x09),
				MESSAGE(36, number(1, 24), text(2, "virtio0"))),
			EVENT(6, 125, number(1, 254)),
			EVENT(7, 409, number(1, 1), number(2, 1), number(3, 77)), fence(8, 415),
			fence(9, 416), fence(10, 417), fence(11, 418),
			EVENT(12, 468, number(1, 3), number(2, 2), number(3, 50), number(4, 1),
			      number(8, 0x207), number(9, 1)),
			EVENT(13, 327, text(1, "virtio_gpu_cmd_response"),
			      MESSAGE(2, text(1, "type"), number(5, 0x1100)),
			      MESSAGE(2, text(1, "num_free"), number(5, 64)),
			      MESSAGE(2, text(1, "seqno"), number(5, 4))),
			PRINT(14))),
		0);
	assert_int_equal(reading.count, 14);
	event = reading.events;
	assert_true(event->kind == EVENT_WAKEUP && event->cpu == 2 && event->tid == 7 &&
		    event->task.tid == 8 && event->irq == IRQ_UNKNOWN);
	assert_int_equal(reading_find(&reading, EVENT_WAKING, 0)->task.target_cpu, 3);
	assert_int_equal(reading_find(&reading, EVENT_TASK_EXEC, 0)->task.old_tid, 10);
	assert_int_equal(reading_find(&reading, EVENT_TASK_EXIT, 0)->task.prio, 99);
	event = reading_find(&reading, EVENT_IRQ, 0);
	assert_true(event->interrupt.number == 24 && event->irq == IRQ_HARD);
	assert_string_equal(event->interrupt.name, "virtio0");
	assert_int_equal(reading_count(&reading, EVENT_DISK_DONE), 1);
	assert_int_equal(reading_find(&reading, EVENT_VBLANK, 0)->vblank.seq, 77);
	for (enum event_kind kind = EVENT_FENCE_EMIT; kind <= EVENT_FENCE_WAIT_END; kind++) {
		event = reading_find(&reading, kind, 0);
		assert_true(event->fence.context == 5 && event->fence.seqno == 6);
		assert_string_equal(event->fence.timeline, "controlq");
	}
	event = reading_find(&reading, EVENT_GPU_QUEUE, 0);
	assert_true(event->gpu.context == 3 && event->gpu.device == 2 &&
		    event->gpu.fence_id == 50 && event->gpu.flags == 1 &&
		    event->gpu.type == 0x207 && event->gpu.queue == 1 && !event->gpu.has_seqno);
	event = reading_find(&reading, EVENT_GPU_RESPONSE, 0);
	assert_true(event->gpu.type == 0x1100 && event->gpu.has_seqno && event->gpu.seqno == 4);
}

static void reads_memory_stalls_and_work(void **state)
{
	static const enum event_kind kinds[] = { EVENT_MEMORY_BEGIN, EVENT_MEMORY_END,
						 EVENT_MEMORY_BEGIN, EVENT_MEMORY_END,
						 EVENT_MEMORY_BEGIN, EVENT_WORK_QUEUED,
						 EVENT_WORK_BEGIN };

	read_trace(PACKET(BUNDLE(0, EVENT(1, 46, number(1, 0)), EVENT(2, 47, number(1, 32)),
				 EVENT(3, 99, number(1, 1)), EVENT(4, 103, number(1, 1)),
				 EVENT(5, 327, text(1, "mm_vmscan_memcg_reclaim_begin")),
				 EVENT(6, 59, number(1, 77), number(2, 5)),
				 EVENT(7, 58, number(1, 77), number(2, 5)))),
		   0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		assert_int_equal(reading.events[i].kind, kinds[i]);
	assert_true(reading.events[5].work.id == 77 && reading.events[6].work.id == 77);
}

/* Switches at @time_ns and 20 later, to tasks 11 and 12, with task 13 woken between them. */
static struct bytes compact(uint64_t time_ns)
{
	return MESSAGE(4, text(5, "one"), text(5, "two"), PACKED(1, time_ns, 20),
		       PACKED(2, 1, 0x100), PACKED(3, 11, 12), PACKED(4, (uint64_t)-1, 120),
		       PACKED(6, 0, 1), PACKED(7, time_ns + 10), PACKED(8, 13), PACKED(9, 1),
		       PACKED(10, 100), PACKED(11, 1), PACKED(12, 0x10));
}

static void compact_events_get_the_running_task_from_the_switch_before(void **state)
{
	static const struct event_switch first = { "new", "two", 11, 12, -1, 120, END_PREEMPTED };
	static const struct event_switch second = { "two", "one", 12, 11, 120, -1, END_SLEEPING };
	const struct event *waking;

	read_trace(FIELDS(PACKET(BUNDLE(0, EVENT(115, 236, number(1, 11), text(3, "new")),
					compact(100))),
			  PACKET(BUNDLE(0, compact(200))),
			  PACKET(BUNDLE(0, number(3, 1), compact(300)))),
		   0);
	/* The first switch, and the one after the loss, do not show which task left. */
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 4);
	assert_memory_equal(&reading_find(&reading, EVENT_SWITCH, 0)->sw, &first, sizeof(first));
	assert_memory_equal(&reading_find(&reading, EVENT_SWITCH, 1)->sw, &second, sizeof(second));
	waking = reading_find(&reading, EVENT_WAKING, 0);
	assert_true(waking->time_ns == 110 && waking->tid == 11 && waking->irq == IRQ_SOFT &&
		    waking->task.tid == 13 && waking->task.prio == 100 &&
		    waking->task.target_cpu == 1);
}

static struct bytes three_cpus(void)
{
	return FIELDS(PACKET(BUNDLE(5, PRINT(3), PRINT(4))), PACKET(BUNDLE(5, PRINT(6))),
		      PACKET(BUNDLE(0, PRINT(2), PRINT(7))), PACKET(BUNDLE(1, PRINT(1), PRINT(5))));
}

static void cpus_are_merged_from_plain_or_compressed_packets(void **state)
{
	struct bytes plain = three_cpus(), zlib, zstd;
	uLongf size = sizeof(zlib.data);

	compress(zlib.data, &size, plain.data, plain.size);
	zlib.size = size;
	zstd.size = ZSTD_compress(zstd.data, sizeof(zstd.data), plain.data, plain.size, 1);
	for (int form = 0; form < 3; form++) {
		read_trace(form ? PACKET(number(10, 1),
					 form == 1 ? nested(50, zlib) : nested(133, zstd)) :
				  plain,
			   0);
		assert_int_equal(reading.count, 7);
		for (size_t i = 0; i < reading.count; i++)
			assert_true(reading.events[i].time_ns == i + 1 &&
				    reading.events[i].cpu == "1055150"[i] - '0');
	}
}

static void bundles_and_their_events_may_come_in_any_order(void **state)
{
	const struct bytes packets[] = {
		PACKET(number(10, 2), BUNDLE(0, PRINT(1), PRINT(3 * NS_PER_S))),
		PACKET(number(10, 3),
		       BUNDLE(0, PRINT(2), PRINT(6 * NS_PER_S), PRINT(2 * NS_PER_S))),
		PACKET(number(10, 2), BUNDLE(0, number(10, 3 * NS_PER_S), PRINT(5 * NS_PER_S))),
		PACKET(number(10, 3), BUNDLE(1, PRINT(4 * NS_PER_S))),
	};
	static const uint64_t times[] = {
		1, 2, 2 * NS_PER_S, 3 * NS_PER_S, 4 * NS_PER_S, 5 * NS_PER_S, 6 * NS_PER_S
	};

	for (unsigned int order = 0; order < 256; order++) {
		unsigned int a = order % 4, b = order / 4 % 4, c = order / 16 % 4, d = order / 64;

		if ((1 << a | 1 << b | 1 << c | 1 << d) != 15)
			continue;
		read_trace(FIELDS(packets[a], packets[b], packets[c], packets[d]), 0);
		assert_int_equal(reading.count, ARRAY_SIZE(times));
		for (size_t i = 0; i < reading.count; i++)
			assert_int_equal(reading.events[i].time_ns, times[i]);
	}
}

static void the_running_task_is_followed_across_writers(void **state)
{
	read_trace(FIELDS(PACKET(number(10, 2), BUNDLE(0, compact(100))),
			  PACKET(number(10, 2), BUNDLE(0, compact(300))),
			  PACKET(number(10, 3),
				 BUNDLE(0, MESSAGE(4, text(5, "x"), PACKED(1, 200), PACKED(2, 1),
						   PACKED(3, 99), PACKED(4, 120), PACKED(6, 0))))),
		   0);
	assert_int_equal(reading_find(&reading, EVENT_SWITCH, 1)->sw.prev_tid, 12);
	assert_int_equal(reading_find(&reading, EVENT_SWITCH, 2)->sw.prev_tid, 99);
}

static struct bytes command(uint64_t time_ns, uint64_t seqno)
{
	return EVENT(time_ns, 468, number(6, 9), number(7, seqno));
}

static void an_event_that_two_data_sources_recorded_counts_once(void **state)
{
	struct bytes both = BUNDLE(0, compact(100), command(130, 1), command(130, 2));

	read_trace(
		FIELDS(PACKET(number(10, 2), both), PACKET(number(10, 3), both),
		       PACKET(number(10, 4), BUNDLE(0, EVENT(120, 4, number(2, 11), number(6, 12)),
						    command(130, 3)))),
		0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 1);
	assert_int_equal(reading_count(&reading, EVENT_WAKING), 1);
	assert_int_equal(reading_count(&reading, EVENT_GPU_QUEUE), 3);
}

static void of_several_machines_the_one_with_the_gpu_is_read(void **state)
{
	struct bytes guest =
		FIELDS(PACKET(number(98, 5), BUNDLE(0, PRINT(8), command(9, 1))),
		       PACKET(number(98, 5), MESSAGE(45, MESSAGE(1, text(3, "guest")))));
	struct bytes host = FIELDS(three_cpus(), PACKET(MESSAGE(45, MESSAGE(1, text(3, "host")))),
				   PACKET(MESSAGE(2, MESSAGE(2, number(1, 7), number(3, 6)))),
				   PACKET(BUNDLE(0, number(3, 1), PRINT(20))));

	for (int host_first = 0; host_first < 2; host_first++) {
		read_trace(host_first ? FIELDS(host, guest) : FIELDS(guest, host), 0);
		assert_true(reading.count == 2 && reading.events[1].kind == EVENT_GPU_QUEUE);
		assert_string_equal(reading.info.kernel, "guest");
	}
	read_trace(FIELDS(guest, PACKET(BUNDLE(0, command(9, 1)))), -ENOTSUP);
	assert_non_null(strstr(reading.problem.text, "several machines"));
}

static void an_event_may_be_described_in_its_bundle(void **state)
{
	struct bytes description =
		MESSAGE(11, number(1, 65536),
			MESSAGE(2, text(1, "input"), MESSAGE(2, number(3, 1), text(1, "value")),
				MESSAGE(2, number(3, 2), text(1, "type"))));

	read_trace(PACKET(BUNDLE(0, EVENT(1, 65536, number(1, 2), number(2, 1)), description)), 0);
	assert_true(reading.events->kind == EVENT_INPUT && reading.events->input.type == 1 &&
		    reading.events->input.value == 2);
}

static void write_to_file(void *file, const void *data, size_t size)
{
	assert_int_equal(fwrite(data, 1, size, file), size);
}

/* Gives every field a value of its own, which fills it as far as the registry allows. */
static void fill(struct event *event, const struct schema_event *schema)
{
	schema_begin(event, schema->kind, 40 + schema->kind);
	event->irq = schema->kind == EVENT_WAKING ? IRQ_NONE : IRQ_SOFT + schema->kind % 2;
	event->derived = schema->kind == EVENT_LOSS || schema->kind == EVENT_THREAD;
	for (const struct schema_field *field = schema->fields; field->name; field++) {
		uint64_t value = schema->group == GROUP_INPUT ? 77 : UINT64_MAX - field->offset;
		char name[FACT_TEXT_SIZE];

		memset(name, 'a' + field->offset % 26, sizeof(name));
		memcpy(name, "ä¸­ä", 5);
		if (field->type == FIELD_TEXT)
			schema_set_text(event, field, name, sizeof(name));
		else if (field->type == FIELD_WORDS)
			schema_set_words(event, (const uint8_t *)name, sizeof(name));
		else if (field->type == FIELD_STATE)
			event->sw.prev_state = END_PREEMPTED;
		else if (field->type != FIELD_UNUSED)
			schema_set_number(event, field, field->most ? field->most : value);
	}
	assert_true(schema_finish(schema, event, true));
}

static void every_kind_of_event_is_read_back_as_it_was_written(void **state)
{
	struct event events[EVENT_KINDS];
	FILE *file = tmpfile();
	struct perfetto_writer *writer =
		perfetto_writer_new((struct sink){ write_to_file, file }, "3.10.0");

	for (int kind = 0; kind < EVENT_KINDS; kind++) {
		/* Several share each time, and not in the order of their CPUs. */
		events[kind].time_ns = 100 + kind / 5;
		events[kind].cpu = kind_is_fact(kind) ? 0 : 2 - kind % 3;
		fill(&events[kind], perfetto_schema_of(kind));
		perfetto_writer_add(writer, &events[kind]);
	}
	perfetto_writer_finish(writer);
	rewind(file);
	reading_from_fd(&reading, fileno(file));
	fclose(file);
	assert_int_equal(reading.error, 0);
	assert_string_equal(reading.info.kernel, "3.10.0");
	assert_int_equal(reading.count, EVENT_KINDS);
	for (int kind = 0; kind < EVENT_KINDS; kind++)
		assert_memory_equal(&reading.events[kind], &events[kind], sizeof(*events));
}

static void processes_are_named_before_the_first_event(void **state)
{
	const struct event *events;

	read_trace(
		FIELDS(PACKET(MESSAGE(45, MESSAGE(1, text(3, "6.6.0")))), three_cpus(),
		       PACKET(MESSAGE(
			       2, MESSAGE(1, number(1, 6), text(3, "/usr/bin/game"), text(3, "-v")),
			       MESSAGE(1, number(1, 3), text(3, "kworker/0:1")),
			       MESSAGE(2, number(1, 7), text(2, "render"), number(3, 6))))),
		0);
	events = reading.events;
	assert_string_equal(reading.info.kernel, "6.6.0");
	assert_true(events[0].kind == EVENT_THREAD && events[0].derived && events[0].task.pid == 6);
	assert_string_equal(events[0].task.name, "game");
	assert_string_equal(events[1].task.name, "kworker/0:1");
	assert_string_equal(events[2].task.name, "render");
	assert_true(events[2].task.tid == 7 && events[2].task.pid == 6);
}

static struct bytes overruns(uint64_t phase, uint64_t count)
{
	return PACKET(MESSAGE(34, number(1, phase), MESSAGE(2, number(1, 1), number(3, count))));
}

static void expect_loss(uint64_t from_ns, uint64_t until_ns, uint64_t count)
{
	const struct event *loss = reading_find(&reading, EVENT_LOSS, 0);

	assert_int_equal(reading_count(&reading, EVENT_LOSS), 1);
	assert_true(loss->cpu == 1 && loss->time_ns == from_ns);
	assert_true(loss->span.until_ns == until_ns && loss->span.lost == count);
}

static void losses_in_the_kernel_and_in_perfetto_are_marked(void **state)
{
	struct bytes start =
		FIELDS(PACKET(number(10, 2), number(42, 1), BUNDLE(0, PRINT(1), PRINT(5))),
		       PACKET(number(10, 2), BUNDLE(1, PRINT(2))));

	read_trace(FIELDS(start, PACKET(number(10, 2), BUNDLE(1, number(3, 1), PRINT(9))),
			  overruns(1, 10), overruns(2, 40)),
		   0);
	expect_loss(2, 9, 30);
	/* Another writer's events do not shorten it, nor does a bundle that only marks it. */
	read_trace(FIELDS(start, PACKET(number(10, 2), BUNDLE(1, number(3, 1))),
			  PACKET(number(10, 3), BUNDLE(1, PRINT(4))),
			  PACKET(number(10, 2), BUNDLE(1, PRINT(9)))),
		   0);
	expect_loss(2, 9, 0);
	read_trace(FIELDS(start, PACKET(number(10, 3), number(42, 1)), PACKET(BUNDLE(1, PRINT(8))),
			  overruns(2, 4)),
		   0);
	assert_int_equal(reading_count(&reading, EVENT_LOSS), 0);
	assert_non_null(strstr(reading.info.warning, "4 lost events"));
	read_trace(FIELDS(start, PACKET(number(10, 2), number(42, 1), BUNDLE(1, PRINT(9)))), 0);
	expect_loss(2, 9, 0);
	read_trace(FIELDS(PACKET(BUNDLE(0, PRINT(1))), PACKET(BUNDLE(1, number(10, 6), PRINT(9)))),
		   0);
	expect_loss(1, 9, 0);
}

static void a_cut_or_damaged_trace_gives_what_is_intact(void **state)
{
	struct bytes first = PACKET(BUNDLE(1, PRINT(1))),
		     whole = FIELDS(first, PACKET(BUNDLE(1, PRINT(2))));

	while (--whole.size > first.size) {
		read_trace(whole, -EBADMSG);
		assert_non_null(strstr(reading.problem.text, "cut short"));
		assert_int_equal(reading_count(&reading, EVENT_OTHER), 1);
		/* CPU 0 may have had events after the cut too. */
		assert_int_equal(reading_count(&reading, EVENT_LOSS), 2);
		assert_int_equal(reading_find(&reading, EVENT_LOSS, 1)->span.until_ns, TIME_MAX_NS);
	}
	/* The second bundle has a time and no other column. */
	read_trace(FIELDS(first, PACKET(BUNDLE(1, MESSAGE(4, PACKED(1, 2)))),
			  PACKET(BUNDLE(1, PRINT(3)))),
		   -EBADMSG);
	assert_non_null(strstr(reading.problem.text, "damaged in CPU 1"));
	expect_loss(1, 3, 0);
}

static void the_statistics_show_how_long_a_last_silence_was(void **state)
{
	const struct bytes ten_seconds = { 9, { 7 * 8 + 1, 0, 0, 0, 0, 0, 0, 0x24, 0x40 } };
	struct bytes statistics = PACKET(MESSAGE(34, number(1, 2), MESSAGE(2, ten_seconds)));

	read_trace(FIELDS(PACKET(BUNDLE(0, PRINT(1))), statistics), 0);
	assert_int_equal(reading.events[reading.count - 1].time_ns, 9500 * NS_PER_MS);
	read_trace(FIELDS(PACKET(BUNDLE(0, compact(100))), statistics), 0);
	assert_int_equal(reading.events[reading.count - 1].time_ns, 120);
}

static void says_why_a_trace_cannot_be_used(void **state)
{
	read_trace(PACKET(number(10, 1), MESSAGE(11, text(23, "a slice"))), -ENOMSG);
	assert_non_null(strstr(reading.problem.text, "linux.ftrace"));
	read_trace(FIELDS(three_cpus(), varint(0x0a), varint(17 * MIB)), -EBADMSG);
	assert_non_null(strstr(reading.problem.text, "16 MiB"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_each_kind_of_event),
		cmocka_unit_test(reads_memory_stalls_and_work),
		cmocka_unit_test(compact_events_get_the_running_task_from_the_switch_before),
		cmocka_unit_test(cpus_are_merged_from_plain_or_compressed_packets),
		cmocka_unit_test(bundles_and_their_events_may_come_in_any_order),
		cmocka_unit_test(the_running_task_is_followed_across_writers),
		cmocka_unit_test(an_event_that_two_data_sources_recorded_counts_once),
		cmocka_unit_test(of_several_machines_the_one_with_the_gpu_is_read),
		cmocka_unit_test(an_event_may_be_described_in_its_bundle),
		cmocka_unit_test(every_kind_of_event_is_read_back_as_it_was_written),
		cmocka_unit_test(processes_are_named_before_the_first_event),
		cmocka_unit_test(losses_in_the_kernel_and_in_perfetto_are_marked),
		cmocka_unit_test(a_cut_or_damaged_trace_gives_what_is_intact),
		cmocka_unit_test(the_statistics_show_how_long_a_last_silence_was),
		cmocka_unit_test(says_why_a_trace_cannot_be_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
