#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/events/schema.h"
#include "tests/unit/trace_maker.h"

static struct event decode(const struct catalog *catalog, const void *data, size_t size)
{
	struct page_record record = { 0, data, (uint32_t)size };
	struct event event;

	memset(&event, 0x55, sizeof(event));
	assert_true(catalog_decode(catalog, &record, &event));
	assert_false(event.derived);
	return event;
}

static bool decodes(const struct catalog *catalog, const void *data, size_t size)
{
	struct event event = { 0 };

	return catalog_decode(catalog, &(struct page_record){ 0, data, (uint32_t)size }, &event);
}

/* The event is given the id 5. */
static struct catalog *catalog_with(const char *system, const char *name, const char *fields,
				    int error)
{
	struct catalog *catalog = made_catalog(made_kernels);
	struct problem problem;
	char text[2048];

	snprintf(text, sizeof(text), "name: %s\nID: 5\n" MADE_COMMON "%s\nprint fmt: sizeof(\n",
		 name, fields);
	assert_int_equal(catalog_add(catalog, system, text, &problem), error);
	return catalog;
}

static void decodes_scheduler_events_of_every_machine(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(made_kernels); i++) {
		struct catalog *original = made_catalog(&made_kernels[i]),
			       *catalog = catalog_copy(original);
		struct event_switch sw = { "prev", "next", 70000, 70001, 120, -1, END_BLOCKED };
		uint8_t record[64];
		size_t size = made_switch(&made_kernels[i], record, 70000, 2);
		struct event event;

		catalog_free(original);
		event = decode(catalog, record, size);
		assert_int_equal(event.kind, EVENT_SWITCH);
		assert_int_equal(event.tid, 70000);
		assert_memory_equal(&event.sw, &sw, sizeof(sw));
		assert_false(decodes(catalog, record, size - 1));

		event = decode(catalog, record, made_waking(&made_kernels[i], record, 9));
		assert_int_equal(event.kind, EVENT_WAKING);
		assert_string_equal(event.task.name, "woken");
		assert_true(event.task.tid == 9 && event.task.prio == 100 &&
			    event.task.target_cpu == 3);

		catalog_set_record_id(catalog, record, MADE_UNKNOWN_ID);
		assert_int_equal(catalog_record_id(catalog, &(struct page_record){ 0, record, 8 }),
				 MADE_UNKNOWN_ID);
		event = decode(catalog, record, 8);
		assert_true(event.kind == EVENT_OTHER && event.tid == 7);
		assert_false(decodes(catalog, record, 4));
		catalog_free(catalog);
	}
}

static void names_are_terminated_and_padded(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(made_kernels); i++) {
		struct catalog *catalog = made_catalog(&made_kernels[i]);

		for (size_t length = 0; length <= TASK_NAME_SIZE; length++) {
			char expected[TASK_NAME_SIZE] = "";
			uint8_t record[64];
			size_t size = made_waking(&made_kernels[i], record, 1);
			struct event event;

			for (size_t at = 0; at < TASK_NAME_SIZE; at++)
				record[8 + at] = at == length ? 0 : "\x01\x80\xff"[at % 3];
			memcpy(expected, record + 8, MIN(length, TASK_NAME_SIZE - 1));
			event = decode(catalog, record, size);
			assert_memory_equal(event.task.name, expected, TASK_NAME_SIZE);
		}
		catalog_free(catalog);
	}
}

static void states_follow_the_letters_of_their_own_kernel(void **state)
{
	static const char old[] =
		"{ 1, \"S\"} , { 2, \"D\" }, { 4, \"T\" }, { 64, \"x\" }, { 128, \"K\" }, "
		"{ 256, \"W\" }, { 512, \"P\" }, { 1024, \"N\" }";
	static const struct {
		const char *letters;
		uint32_t raw;
		enum end_state state;
	} cases[] = {
		{ NULL, 0, END_RUNNABLE },    { NULL, 256, END_PREEMPTED },
		{ NULL, 1, END_SLEEPING },    { NULL, 8, END_STOPPED },
		{ NULL, 32, END_DEAD },	      { NULL, 64, END_IDLE },
		{ NULL, 128, END_IDLE },      { old, 64, END_DEAD },
		{ old, 130, END_BLOCKED },    { old, 132, END_STOPPED },
		{ old, 256, END_RUNNABLE },   { old, 1026, END_IDLE },
		{ old, 2048, END_PREEMPTED }, { "", 128, END_IDLE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *header = made_header_page(made_kernels),
		     *format = made_switch_format(made_kernels, cases[i].letters);
		struct catalog *catalog;
		struct problem problem;
		uint8_t record[64];
		size_t size = made_switch(made_kernels, record, 1, cases[i].raw);

		assert_int_equal(catalog_new(&catalog, header, 4096, false, &problem), 0);
		assert_int_equal(catalog_add(catalog, "sched", format, &problem), 0);
		assert_int_equal(decode(catalog, record, size).sw.prev_state, cases[i].state);
		catalog_free(catalog);
		free(header);
		free(format);
	}
}

static void reads_any_size_sign_and_place(void **state)
{
	uint8_t record[] = { 5,	   0,	 0, 0, 1, 0, 0, 0, 20,	0,   3, 0,
			     0xfe, 0xfe, 9, 1, 0, 0, 0, 0, 'h', 'i', 0, 0 };
	struct catalog *catalog = catalog_with(
		"sched", "sched_wakeup",
		MADE_FIELD("__data_loc char[] comm", 8, 4, 0) MADE_FIELD("s8 prio", 12, 1, 1)
			MADE_FIELD("u8 target_cpu", 13, 1, 0) MADE_FIELD("short pid", 14, 2, 1),
		0);
	struct event event = decode(catalog, record, sizeof(record));

	assert_string_equal(event.task.name, "hi");
	assert_true(event.task.prio == -2 && event.task.target_cpu == 254 && event.task.tid == 265);
	record[10] = 5;
	assert_false(decodes(catalog, record, sizeof(record)));
	catalog_free(catalog);
}

static void a_rename_with_no_pid_is_of_the_running_task(void **state)
{
	uint8_t record[24] = { 5, 0, 0, 0, 77, 0, 0, 0, 'n' };
	struct catalog *catalog =
		catalog_with("task", "task_rename", MADE_FIELD("char newcomm[16]", 8, 16, 0), 0);
	struct event event = decode(catalog, record, sizeof(record));

	assert_true(event.kind == EVENT_TASK_RENAME && event.task.tid == 77);
	assert_string_equal(event.task.name, "n");
	catalog_free(catalog);
}

#define GPU_FIELDS                                \
	MADE_FIELD("int dev", 8, 4, 1)            \
	MADE_FIELD("unsigned int vq", 12, 4, 0)   \
	MADE_FIELD("const char * name", 16, 4, 0) \
	MADE_FIELD("u32 type", 20, 4, 0)          \
	MADE_FIELD("u32 flags", 24, 4, 0)         \
	MADE_FIELD("u64 fence_id", 32, 8, 0) MADE_FIELD("u32 ctx_id", 40, 4, 0)

static void says_whether_a_kernel_has_seqno(void **state)
{
	uint8_t record[52] = {
		5, [8] = 2, [12] = 1, [21] = 1, [24] = 1, [39] = 1, [40] = 6, [44] = 60, [48] = 9
	};
	struct catalog *old = catalog_with("virtio_gpu", "virtio_gpu_cmd_queue", GPU_FIELDS, 0);
	struct catalog *recent = catalog_with("virtio_gpu", "virtio_gpu_cmd_response",
					      GPU_FIELDS MADE_FIELD("u32 num_free", 44, 4, 0)
						      MADE_FIELD("u32 seqno", 48, 4, 0),
					      0);
	struct event event = decode(old, record, 44);

	assert_true(event.kind == EVENT_GPU_QUEUE && !event.gpu.has_seqno);
	assert_true(event.gpu.device == 2 && event.gpu.queue == 1 && event.gpu.type == 0x100);
	assert_true(event.gpu.flags == 1 && event.gpu.fence_id == UINT64_C(1) << 56 &&
		    event.gpu.context == 6);
	event = decode(recent, record, sizeof(record));
	assert_true(event.kind == EVENT_GPU_RESPONSE && event.gpu.has_seqno);
	assert_true(event.gpu.num_free == 60 && event.gpu.seqno == 9);
	catalog_free(old);
	catalog_free(recent);
}

static void a_body_may_be_any_array(void **state)
{
	static const struct {
		const char *fields;
		uint32_t count;
	} cases[] = {
		{ MADE_FIELD("u32 type", 8, 4, 0) MADE_FIELD("u32 body[]", 12, 48, 0), 12 },
		{ MADE_FIELD("u32 type", 8, 4, 0) MADE_FIELD("u8 body[10]", 12, 10, 0), 2 },
		{ MADE_FIELD("u32 type", 8, 4, 0) MADE_FIELD("u64 body[12]", 12, 96, 0),
		  BODY_WORDS },
	};
	uint8_t record[108] = { 5, [9] = 2, [12] = 3, [17] = 5 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct catalog *catalog = catalog_with("any_group", "cmd_body", cases[i].fields, 0);
		struct event event = decode(catalog, record, sizeof(record));

		assert_true(event.kind == EVENT_GPU_BODY && event.body.type == 0x200);
		assert_int_equal(event.body.count, cases[i].count);
		assert_true(event.body.word[0] == 3 && event.body.word[1] == 1280);
		catalog_free(catalog);
	}
}

static void the_flags_say_whether_an_interrupt_was_running(void **state)
{
	static const uint8_t cases[][2] = { { 0, IRQ_NONE },	{ 0xa7, IRQ_NONE },
					    { 0x10, IRQ_SOFT }, { 0x09, IRQ_HARD },
					    { 0x18, IRQ_HARD }, { 0x40, IRQ_HARD } };

	for (size_t i = 0; i < ARRAY_SIZE(made_kernels); i++) {
		struct catalog *catalog = made_catalog(&made_kernels[i]);
		uint8_t record[64];
		size_t size = made_waking(&made_kernels[i], record, 9);

		for (size_t n = 0; n < ARRAY_SIZE(cases); n++) {
			record[2] = cases[n][0];
			assert_int_equal(decode(catalog, record, size).irq, cases[n][1]);
		}
		catalog_free(catalog);
	}
}

static void sched_wakeup_is_not_sched_waking(void **state)
{
	struct catalog *catalog = catalog_with("sched", "sched_wakeup",
					       strstr(made_waking_format, "\tfield:char comm"), 0);
	uint8_t record[64];
	size_t size = made_waking(made_kernels, record, 9);
	struct event event;

	catalog_set_record_id(catalog, record, 5);
	event = decode(catalog, record, size);
	assert_true(event.kind == EVENT_WAKEUP && event.task.tid == 9);
	catalog_free(catalog);
}

static void refuses_formats_that_it_cannot_use(void **state)
{
	struct catalog *catalog = catalog_with("irq", "softirq_entry", "((((", 0);
	char *header = made_header_page(made_kernels);
	struct problem problem;

	assert_int_equal(catalog_add(catalog, "sched", made_waking_format, &problem), -EEXIST);
	catalog_free(catalog);
	catalog_free(catalog_with("task", "task_rename", "", -EINVAL));
	catalog_free(catalog_with("task", "task_rename", MADE_FIELD("char newcomm[(]", 8, 16, 0),
				  -EINVAL));
	catalog_free(catalog_with("task", "task_rename", MADE_FIELD("char newcomm[16]", -8, 16, 0),
				  -EINVAL));
	catalog_free(catalog_with(
		"task", "task_rename",
		MADE_FIELD("char newcomm[16]", 8, 16, 0) MADE_FIELD("int pid", 8, 3, 0), -EINVAL));
	assert_int_equal(catalog_new(&catalog, "", 4096, false, &problem), -EINVAL);
	assert_int_equal(catalog_new(&catalog, header, 2 * MIB, false, &problem), -EINVAL);
	free(header);
}

static void every_fact_survives_encoding(void **state)
{
	static const struct event facts[] = {
		{ .kind = EVENT_START, .tid = 5, .start = { UINT64_C(1) << 60, 8, 1 } },
		{ .kind = EVENT_HEARTBEAT, .heartbeat = { 3 } },
		{ .kind = EVENT_LATE, .span.until_ns = 99 },
		{ .kind = EVENT_GAP, .span = { TIME_MAX_NS, 4, "why" } },
		{ .kind = EVENT_STEAL, .steal = { 1000, 3 } },
		{ .kind = EVENT_THREAD, .task = { "fifteen letters", .tid = 8, .pid = 7 } },
		{ .kind = EVENT_DEVICE, .device = { 5, 2, DEVICE_GONE } },
		{ .kind = EVENT_MASTER, .master = { "Xorg", 1, 600 } },
		{ .kind = EVENT_STUCK,
		  .stuck = { 12, "load", "virtio_gpu_queue_fenced_ctrl_buffer", 9, -1 } },
		{ .kind = EVENT_PROBE, .probe = { 1, "lockdown" } },
		{ .kind = EVENT_DISPLAY, .display = { 1, 2, 59940 } },
		{ .kind = EVENT_FEATURES, .features = { UINT64_C(1) << 40, 6, 3 } },
		{ .kind = EVENT_HELD,
		  .held = { 12, 9, 8, "weston", "do_signal_stop", END_STOPPED, 1 } },
		{ .kind = EVENT_THROTTLED, .throttled = { 5000, 8 } },
		{ .kind = EVENT_BLOCKED, .held = { 12, 9, 8, "foot", "msleep", END_BLOCKED, 0 } },
		{ .kind = EVENT_LOCK_WAIT, .lock_wait = { 9, 8, 10 } },
		{ .kind = EVENT_INPUT_PROBE, .probe = { 0, "lockdown" } },
		{ .kind = EVENT_STACK_PROBE, .probe = { 0, "forbidden" } },
		{ .kind = EVENT_STACKS, .stacks = { 1, 2, 3, 9, 8, "loader", 1, STACK_BUSY } },
		{ .kind = EVENT_STACK_TEXT, .stack_text = { "inflate", STACK_FILE, 63 } },
		{ .kind = EVENT_STACK_FRAME, .stack_frame = { UINT64_C(1) << 40, 30, 2 } },
	};

	assert_int_equal(ARRAY_SIZE(facts), __builtin_popcountll(schema_kinds(GROUP_FACT)));
	for (size_t i = 0; i < ARRAY_SIZE(made_kernels); i++) {
		struct catalog *catalog = made_catalog(&made_kernels[i]);
		uint8_t record[CATALOG_FACT_MAX];

		for (const struct event *fact = facts; fact < facts + ARRAY_SIZE(facts); fact++) {
			struct event event =
				decode(catalog, record, catalog_encode_fact(catalog, fact, record));

			event.time_ns = event.cpu = 0;
			assert_memory_equal(&event, fact, sizeof(event));
		}
		assert_false(decodes(catalog, record,
				     catalog_encode_fact(catalog,
							 &(struct event){ .kind = EVENT_STEAL,
									  .steal.cpu = CPUS_MAX },
							 record)));
		catalog_free(catalog);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decodes_scheduler_events_of_every_machine),
		cmocka_unit_test(names_are_terminated_and_padded),
		cmocka_unit_test(states_follow_the_letters_of_their_own_kernel),
		cmocka_unit_test(reads_any_size_sign_and_place),
		cmocka_unit_test(a_rename_with_no_pid_is_of_the_running_task),
		cmocka_unit_test(says_whether_a_kernel_has_seqno),
		cmocka_unit_test(a_body_may_be_any_array),
		cmocka_unit_test(the_flags_say_whether_an_interrupt_was_running),
		cmocka_unit_test(sched_wakeup_is_not_sched_waking),
		cmocka_unit_test(refuses_formats_that_it_cannot_use),
		cmocka_unit_test(every_fact_survives_encoding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
