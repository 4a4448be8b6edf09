#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/unit/dat_maker.h"
#include "tests/unit/trace_reading.h"

#define START_NS (100 * NS_PER_S)

static const struct made_kernel small_pages = { 256, 8, false };
static const struct {
	int version;
	const char *compression;
} containers[] = { { 6, "none" }, { 7, "none" }, { 7, "zstd" }, { 7, "zlib" } };

static struct made_dat new_dat(const struct made_kernel *kernel, size_t container)
{
	return (struct made_dat){ kernel, containers[container].version,
				  containers[container].compression, .instance_count = 1,
				  .instances = { { .name = "", .clock = "mono" } } };
}

/* Event n is about tid n, comes n seconds in, and goes to each of the CPUs in @cpus in turn. */
static void fill(struct made_dat *dat, size_t instance, enum event_kind kind, int32_t count,
		 const char *cpus)
{
	const struct made_kernel *kernel = dat->kernel;
	struct page_layout layout = {
		kernel->page_size, 0, 8, kernel->long_size, 8 + kernel->long_size,
		kernel->big_endian
	};

	for (int32_t n = 0; n < count; n++) {
		uint8_t record[64];
		size_t size = kind == EVENT_SWITCH ? made_switch(kernel, record, n, 1) :
						     made_waking(kernel, record, n);

		made_stream_add(
			&dat->instances[instance].cpus[cpus[(size_t)n % strlen(cpus)] - '0'],
			&layout, START_NS + (uint64_t)n * NS_PER_S, record, size);
	}
}

static void build_and_read(struct made_dat *dat, struct reading *reading)
{
	made_dat_build(dat);
	reading_from_bytes(reading, dat->bytes, dat->size);
	made_dat_free(dat);
}

static void reads_every_container_from_every_machine(void **state)
{
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(made_kernels) * ARRAY_SIZE(containers); i++) {
		struct made_dat dat = new_dat(&made_kernels[i / ARRAY_SIZE(containers)],
					      i % ARRAY_SIZE(containers));

		fill(&dat, 0, EVENT_SWITCH, 3000, "13");
		build_and_read(&dat, &reading);
		assert_int_equal(reading.error, 0);
		assert_string_equal(reading.info.kernel, MADE_RELEASE);
		assert_string_equal(reading.info.warning, "");
		assert_int_equal(reading.info.bytes_read, reading.info.bytes);
		assert_int_equal(reading.count, 3001);
		assert_true(reading.events->kind == EVENT_THREAD && reading.events->derived &&
			    reading.events->time_ns == START_NS && reading.events->task.tid == 42);
		assert_string_equal(reading.events->task.name, "a name");
		for (int32_t n = 0; n < 3000; n++) {
			const struct event *event = &reading.events[n + 1];

			assert_int_equal(event->time_ns, START_NS + (uint64_t)n * NS_PER_S);
			assert_true(event->cpu == (n % 2 ? 3 : 1) && event->sw.next_tid == n + 1);
		}
	}
	reading_free(&reading);
}

static void a_file_with_no_events_is_whole(void **state)
{
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		struct made_dat dat = new_dat(made_kernels, i);

		build_and_read(&dat, &reading);
		assert_int_equal(reading.error, 0);
		assert_int_equal(reading.count, 0);
	}
	reading_free(&reading);
}

/* Every switch that is missing must lie in a loss of its CPU. Returns how many are there. */
static size_t check_survivors(const struct reading *reading, size_t total)
{
	size_t count = reading_count(reading, EVENT_SWITCH);

	for (size_t n = 0; n < total && count; n++) {
		uint64_t time_ns = START_NS + n * NS_PER_S;
		bool covered = false;

		for (const struct event *event = reading->events;
		     event < reading->events + reading->count; event++) {
			if (event->cpu != n % 2)
				continue;
			covered |= event->kind == EVENT_SWITCH && event->time_ns == time_ns &&
				   event->tid == (int32_t)n;
			/* Nothing is known, or concluded, before the first event. */
			covered |= event->kind == EVENT_LOSS && time_ns < event->span.until_ns &&
				   (event->time_ns <= time_ns ||
				    event->time_ns == reading->events->time_ns);
		}
		assert_true(covered);
	}
	return count;
}

static void a_cut_at_any_byte_gives_what_is_intact(void **state)
{
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		struct made_dat dat = new_dat(&small_pages, i);
		size_t before = 0;

		fill(&dat, 0, EVENT_SWITCH, 12, "01");
		made_dat_build(&dat);
		for (size_t size = 0; size < dat.size; size++) {
			size_t count;

			reading_from_bytes(&reading, dat.bytes, size);
			assert_int_equal(reading.error, size < 10 ? -ENOMSG : -EBADMSG);
			if (size >= 10)
				assert_non_null(strstr(reading.problem.text, "cut short at byte"));
			count = check_survivors(&reading, 12);
			assert_true(count >= before);
			before = count;
		}
		assert_int_equal(before, dat.version == 6 ? 9 : 12);
		made_dat_free(&dat);
	}
	reading_free(&reading);
}

static void reading_goes_on_after_a_damaged_page(void **state)
{
	static const struct {
		size_t container, at, size;
		uint8_t value;
	} blows[] = {
		{ 0, 256, 256, 0 }, /* blank */
		{ 0, 256 + 6, 1, 1 }, /* far in the future */
		{ 0, 6, 1, 1 }, /* the same, with no page before it */
		{ 0, 256 + 4, 1, 0 }, /* far in the past */
		{ 0, 256 + 16 + 68 + 6, 1, 1 }, /* a leap after its first record */
		{ 1, 256 + 9, 1, 0x7f }, /* longer than a page */
		{ 1, 256 + 16, 8, 0 }, /* a record of no length */
		{ 2, 4 + 8, 4, 0 }, /* not zstd */
		{ 3, 4 + 8 + 20, 4, 0x55 },
	};
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(blows); i++) {
		struct made_dat dat = new_dat(&small_pages, blows[i].container);

		fill(&dat, 0, EVENT_SWITCH, 30, "01");
		made_dat_build(&dat);
		memset(dat.bytes + dat.cpu_at[1] + blows[i].at, blows[i].value, blows[i].size);
		reading_from_bytes(&reading, dat.bytes, dat.size);
		assert_int_equal(reading.error, -EBADMSG);
		assert_non_null(strstr(reading.problem.text, "CPU 1's data"));
		assert_int_equal(check_survivors(&reading, 30), 27);
		made_dat_free(&dat);
	}
	reading_free(&reading);
}

/* Pages are read several at a time, and the last of those has a neighbour too. */
static void a_page_from_the_future_costs_only_itself(void **state)
{
	struct made_dat dat = new_dat(made_kernels, 0);
	struct reading reading = { 0 };

	fill(&dat, 0, EVENT_SWITCH, 2000, "0");
	made_dat_build(&dat);
	for (size_t page = 0; page + 1 < dat.instances[0].cpus[0].count; page++) {
		uint8_t *top_of_time = dat.bytes + dat.cpu_at[0] + page * 4096 + 6;

		*top_of_time = 1;
		reading_from_bytes(&reading, dat.bytes, dat.size);
		*top_of_time = 0;
		assert_int_equal(reading.error, -EBADMSG);
		/* 4080 bytes hold a record of 68, and 52 more that each follow a time entry of 8.
		 */
		assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2000 - 53);
		assert_int_equal(reading.events[reading.count - 1].time_ns,
				 START_NS + 1999 * NS_PER_S);
	}
	reading_free(&reading);
	made_dat_free(&dat);
}

static void a_table_that_leaves_data_out_is_damage(void **state)
{
	static const struct {
		size_t container;
		const char *landmark; /* with its terminator */
		ptrdiff_t distance;
		uint8_t value;
		size_t survivors;
	} blows[] = {
		{ 0, "flyrecord", 10 + 9, 1, 21 }, /* CPU 0 has one page of its two */
		{ 0, "gpu", -14, 99, 12 }, /* the instance's option has an unknown id */
		{ 1, "mono", 5 + 4, 1, 24 }, /* one CPU of the two is counted */
		{ 2, "gpu", 4 + 5 + 4, 3, 24 }, /* three are */
	};
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(blows); i++) {
		struct made_dat dat = new_dat(&small_pages, blows[i].container);
		uint8_t *landmark;

		dat.instance_count = 2;
		dat.instances[1] = (struct made_instance){ .name = "gpu", .clock = "mono" };
		fill(&dat, 0, EVENT_SWITCH, 12, "01");
		fill(&dat, 1, EVENT_WAKING, 12, "01");
		made_dat_build(&dat);
		landmark = memmem(dat.bytes, dat.size, blows[i].landmark,
				  strlen(blows[i].landmark) + 1);
		landmark[blows[i].distance] = blows[i].value;
		reading_from_bytes(&reading, dat.bytes, dat.size);
		assert_int_equal(reading.error, -EBADMSG);
		assert_non_null(strstr(reading.problem.text, " of CPUs"));
		assert_int_equal(reading_count(&reading, EVENT_SWITCH) +
					 reading_count(&reading, EVENT_WAKING),
				 blows[i].survivors);
		made_dat_free(&dat);
	}
	reading_free(&reading);
}

static void instances_are_merged_and_nothing_counts_twice(void **state)
{
	struct reading reading = { 0 };

	for (size_t i = 0; i < 3 * ARRAY_SIZE(containers); i++) {
		static const char *const warnings[] = { "", "hold the same kinds",
							"its clock is boot" };
		struct made_dat dat = new_dat(made_kernels, i / 3);

		dat.instance_count = 3;
		dat.instances[1] = (struct made_instance){ .name = "gpu", .clock = "mono" };
		dat.instances[2] = (struct made_instance){ .name = "other",
							   .clock = i % 3 == 2 ? "boot" : "mono" };
		fill(&dat, 0, EVENT_WAKING, 100, "01");
		fill(&dat, 1, EVENT_SWITCH, 200, "12");
		fill(&dat, 2, i % 3 == 2 ? EVENT_WAKING : EVENT_SWITCH, i % 3 ? 150 : 0, "12");
		build_and_read(&dat, &reading);
		assert_int_equal(reading.error, 0);
		assert_int_equal(reading_count(&reading, EVENT_WAKING), 100);
		assert_int_equal(reading_count(&reading, EVENT_SWITCH), 200);
		assert_non_null(strstr(reading.info.warning, warnings[i % 3]));
		assert_int_equal(!reading.info.warning[0], i % 3 == 0);
	}
	reading_free(&reading);
}

static void warns_of_losses_that_only_the_statistics_show(void **state)
{
	struct made_dat dat = new_dat(made_kernels, 2);
	struct reading reading = { 0 };

	dat.statistics[0] =
		"CPU: 0\nentries: 0\noverrun: 30\ncommit overrun: 0\ndropped events: 4\n";
	fill(&dat, 0, EVENT_SWITCH, 1, "0");
	build_and_read(&dat, &reading);
	assert_int_equal(reading.error, 0);
	assert_non_null(strstr(reading.info.warning, "34 lost events"));
	reading_free(&reading);
}

static void a_buffer_with_losses_alone_may_claim_any_page_size(void **state)
{
	for (uint32_t size = 1; size <= 32; size++) {
		struct made_dat dat = new_dat(made_kernels, 2);
		struct reading reading = { 0 };

		dat.statistics[0] = "CPU: 0\ndropped events: 4\n";
		dat.empty_page_size = size;
		build_and_read(&dat, &reading);
		assert_int_equal(reading.error, 0);
		assert_int_equal(reading.info.counters.lost_events, 4);
		reading_free(&reading);
	}
}

static void a_buffer_that_stopped_is_a_loss_to_the_end(void **state)
{
	struct reading reading = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		struct made_dat dat = new_dat(made_kernels, i);
		const struct event *loss;

		dat.instance_count = 2;
		dat.instances[1] = (struct made_instance){ .name = "gpu", .clock = "mono" };
		dat.statistics[0] = "CPU: 0\ndropped events: 0\n";
		dat.statistics[1] = "\nBuffer: gpu\n\n";
		dat.statistics[2] = "CPU: 1\ndropped events: 40\n";
		fill(&dat, 1, EVENT_SWITCH, 5, "01000");
		build_and_read(&dat, &reading);
		assert_int_equal(reading.error, 0);
		assert_int_equal(reading_count(&reading, EVENT_LOSS), 1);
		loss = reading_find(&reading, EVENT_LOSS, 0);
		assert_true(loss->cpu == 1 && loss->time_ns == START_NS + NS_PER_S);
		assert_true(loss->span.until_ns == TIME_MAX_NS && loss->span.lost == 40);
	}
	reading_free(&reading);
}

static void the_statistics_show_how_long_a_last_silence_was(void **state)
{
	static const struct {
		bool scheduler;
		unsigned int events, silence_s, shown_s;
	} cases[] = {
		{ false, 1, 10, 7 }, { false, 1, 2, 0 }, { true, 1, 10, 0 }, { false, 9, 10, 0 }
	};
	struct reading reading = { 0 };
	char text[128], *name;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct made_dat dat = new_dat(made_kernels, 0);

		snprintf(text, sizeof(text),
			 "CPU: 0\nentries: 0\nnow ts: %5u.000000\nread events: %u\n",
			 (unsigned int)(START_NS / NS_PER_S) + cases[i].silence_s, cases[i].events);
		dat.statistics[0] = text;
		fill(&dat, 0, EVENT_SWITCH, 1, "0");
		made_dat_build(&dat);
		while (!cases[i].scheduler && (name = memmem(dat.bytes, dat.size, "sched_", 6)))
			*name = 'x';
		reading_from_bytes(&reading, dat.bytes, dat.size);
		made_dat_free(&dat);
		assert_int_equal(reading.events[reading.count - 1].time_ns,
				 START_NS + cases[i].shown_s * NS_PER_S);
	}
	reading_free(&reading);
}

static void expect_refusal(struct reading *reading, int error, const char *words)
{
	assert_int_equal(reading->error, error);
	assert_non_null(strstr(reading->problem.text, words));
	reading_free(reading);
}

static void refuses_by_name_what_it_cannot_read(void **state)
{
	struct reading reading = { 0 };
	struct made_dat dat;
	uint8_t *options;

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++) {
		dat = new_dat(made_kernels, i);
		dat.instances[0].clock = "x86-tsc";
		fill(&dat, 0, EVENT_SWITCH, 1, "0");
		build_and_read(&dat, &reading);
		expect_refusal(&reading, -ENOTSUP, "'x86-tsc'");
	}
	dat = new_dat(made_kernels, 2);
	dat.compression = "lz4";
	build_and_read(&dat, &reading);
	expect_refusal(&reading, -ENOTSUP, "'lz4'");

	dat = new_dat(made_kernels, 0);
	made_dat_build(&dat);
	options = memmem(dat.bytes, dat.size, "options  ", 10);
	bytes_store(options - 4, 4, false, CPUS_MAX + 1);
	reading_from_bytes(&reading, dat.bytes, dat.size);
	expect_refusal(&reading, -E2BIG, "4097 CPUs");
	dat.bytes[10] = '8';
	reading_from_bytes(&reading, dat.bytes, dat.size);
	expect_refusal(&reading, -ENOTSUP, "version 8");
	made_dat_free(&dat);

	reading_from_bytes(&reading, "BZh9", 4);
	expect_refusal(&reading, -ENOTSUP, "bzcat");
}

/* Each list starts inside the one before, and so is nearly as long as the file. */
static void refuses_options_that_a_small_file_only_seems_to_hold(void **state)
{
	static uint8_t file[MIB] = "\027\010Dtracing7\0\0\10\0\20\0\0none\0\0\40";
	struct reading reading = { 0 };

	for (size_t at = 32; at <= 32 * 20; at += 32) {
		bytes_store(file + at + 8, 8, false, sizeof(file) - at - 16);
		bytes_store(file + at + 18, 4, false, 8);
		bytes_store(file + at + 22, 8, false, at + 32);
	}
	reading_from_bytes(&reading, file, sizeof(file));
	expect_refusal(&reading, -E2BIG, "bytes of options");
}

/* 100 pages of 1 MiB, which zstd shrinks to almost nothing. Each has a switch and @others. */
static void read_shrunken(struct reading *reading, size_t others)
{
	static const struct made_kernel large_pages = { MIB, 8, false };
	struct page_layout layout = { MIB, 0, 8, 8, 16, false };
	struct made_dat dat = new_dat(&large_pages, 2);
	struct made_stream *stream = &dat.instances[0].cpus[0];
	uint8_t record[64], unknown[96] = { 0 };

	bytes_store(unknown, 2, false, MADE_UNKNOWN_ID);
	for (int32_t n = 0; n < 100; n++) {
		made_stream_turn(stream, &layout);
		made_stream_add(stream, &layout, START_NS, record,
				made_switch(&large_pages, record, n, 1));
		for (size_t i = 0; i < others; i++)
			made_stream_add(stream, &layout, START_NS, unknown, sizeof(unknown));
	}
	build_and_read(&dat, reading);
}

static void the_limit_on_unpacking_counts_events_and_not_empty_space(void **state)
{
	struct reading reading = { 0 };

	/* 10,000 records of 100 bytes, header included, pass 64 MiB with the 68th page. */
	read_shrunken(&reading, 10000);
	assert_int_equal(reading.error, -EBADMSG);
	assert_non_null(strstr(reading.problem.text, "200 times their size"));
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 68);

	read_shrunken(&reading, 0);
	assert_int_equal(reading.error, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 100);
	reading_free(&reading);
}

static void reads_from_a_pipe(void **state)
{
	struct made_dat dat = new_dat(made_kernels, 1);
	struct reading reading = { 0 };
	int ends[2];
	pid_t child;

	fill(&dat, 0, EVENT_SWITCH, 5000, "01");
	made_dat_build(&dat);
	assert_int_equal(pipe(ends), 0);
	child = fork();
	if (!child)
		_exit(write(ends[1], dat.bytes, dat.size) < 0);
	close(ends[1]);
	reading_from_fd(&reading, ends[0]);
	close(ends[0]);
	waitpid(child, NULL, 0);
	assert_int_equal(reading.error, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 5000);
	reading_free(&reading);
	made_dat_free(&dat);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_container_from_every_machine),
		cmocka_unit_test(a_file_with_no_events_is_whole),
		cmocka_unit_test(a_cut_at_any_byte_gives_what_is_intact),
		cmocka_unit_test(reading_goes_on_after_a_damaged_page),
		cmocka_unit_test(a_page_from_the_future_costs_only_itself),
		cmocka_unit_test(a_table_that_leaves_data_out_is_damage),
		cmocka_unit_test(instances_are_merged_and_nothing_counts_twice),
		cmocka_unit_test(warns_of_losses_that_only_the_statistics_show),
		cmocka_unit_test(a_buffer_with_losses_alone_may_claim_any_page_size),
		cmocka_unit_test(a_buffer_that_stopped_is_a_loss_to_the_end),
		cmocka_unit_test(the_statistics_show_how_long_a_last_silence_was),
		cmocka_unit_test(refuses_by_name_what_it_cannot_read),
		cmocka_unit_test(refuses_options_that_a_small_file_only_seems_to_hold),
		cmocka_unit_test(the_limit_on_unpacking_counts_events_and_not_empty_space),
		cmocka_unit_test(reads_from_a_pipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
