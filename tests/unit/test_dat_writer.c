#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/flight/flight.h"
#include "cli/flight/flight_save.h"
#include "collector/file/dat/writer.h"
#include "tests/unit/trace_maker.h"
#include "tests/unit/trace_reading.h"

/* CPUs 0 and 2 are busy, CPU 1 has nothing, and the last holds facts. */
#define STREAMS 4

struct rig {
	const struct made_kernel *kernel;
	struct catalog *catalog;
	struct dat_writer *writer;
	int fd, last_error;
	uint64_t seed;
	size_t added, flushed; /* switches */
	struct reading reading;
};

static void (*after_write)(struct rig *rig);
static struct rig *watched;

/* Stands in for the C library's, to show a test each state in which a kill could leave the file. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
	size_t part = MIN(size, 4096 - (size_t)offset % 4096);
	ssize_t wrote =
		lseek(fd, offset, SEEK_SET) < 0 ? -1 : write(fd, data, after_write ? part : size);

	if (after_write)
		after_write(watched);
	return wrote;
}

static void rig_init(struct rig *rig, const struct made_kernel *kernel)
{
	*rig = (struct rig){ kernel, made_catalog(kernel), .fd = memfd_create("recording", 0),
			     .seed = 1 };
	assert_int_equal(dat_writer_open(&rig->writer, rig->fd, rig->catalog, STREAMS, "6.12.1"),
			 0);
}

static void rig_exit(struct rig *rig)
{
	reading_free(&rig->reading);
	catalog_free(rig->catalog);
	close(rig->fd);
}

/* Full pages, with random task ids so that they do not shrink to nothing. */
static void add_pages(struct rig *rig, size_t pages)
{
	static uint8_t page[16384];

	for (size_t i = 0; i < pages; i++) {
		struct page_builder builder;
		uint8_t record[64];
		int error;

		page_builder_init(&builder, catalog_layout(rig->catalog), page);
		while (page_builder_add(&builder, NS_PER_S + rig->added * NS_PER_US, record,
					made_switch(rig->kernel, record,
						    (int32_t)(made_random(&rig->seed) >> 1), 0)))
			rig->added++;
		error = dat_writer_add(rig->writer, i % 3 ? 0 : 2, page);
		if (error)
			rig->last_error = error;
	}
}

static void add_fact(struct rig *rig, const struct event *fact)
{
	static uint8_t page[16384];
	uint8_t record[CATALOG_FACT_MAX];
	struct page_builder builder;

	page_builder_init(&builder, catalog_layout(rig->catalog), page);
	page_builder_add(&builder, fact->time_ns, record,
			 catalog_encode_fact(rig->catalog, fact, record));
	assert_int_equal(dat_writer_add(rig->writer, STREAMS - 1, page), 0);
}

static size_t read_back(struct rig *rig)
{
	lseek(rig->fd, 0, SEEK_SET);
	reading_from_fd(&rig->reading, rig->fd);
	return reading_count(&rig->reading, EVENT_SWITCH);
}

/* What a shell command prints, in a file of its own. The recording is its $0. */
static int run_on_recording(const struct rig *rig, const char *command)
{
	int out = memfd_create("output", 0), status;
	char path[64];
	pid_t child = fork();

	if (!child) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", rig->fd);
		dup2(out, STDOUT_FILENO);
		execlp("sh", "sh", "-ec", command, path, NULL);
		_exit(1);
	}
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	lseek(out, 0, SEEK_SET);
	return out;
}

static size_t read_output(struct rig *rig, const char *command)
{
	int out = run_on_recording(rig, command);

	reading_from_fd(&rig->reading, out);
	close(out);
	assert_int_equal(rig->reading.error, 0);
	assert_int_equal(rig->reading.info.unread_lines, 0);
	return reading_count(&rig->reading, EVENT_SWITCH);
}

static size_t read_report(struct rig *rig)
{
	return read_output(rig, "trace-cmd report -t -r sched_switch -i $0");
}

static void a_recording_reads_back_here_and_in_trace_cmd(void **state)
{
	static const struct event stuck = { NS_PER_S, .cpu = STREAMS - 1, .kind = EVENT_STUCK,
					    .stuck = { UINT64_C(1) << 40, "a tid=1", "wait_here", 9,
						       -1 } };

	for (size_t i = 0; i < ARRAY_SIZE(made_kernels); i++) {
		struct rig rig;

		rig_init(&rig, &made_kernels[i]);
		add_fact(&rig, &stuck);
		add_pages(&rig, 100);
		assert_int_equal(dat_writer_close(rig.writer, true), 0);
		assert_int_equal(read_back(&rig), rig.added);
		assert_int_equal(rig.reading.error, 0);
		assert_string_equal(rig.reading.info.kernel, "6.12.1");
		assert_memory_equal(reading_find(&rig.reading, EVENT_STUCK, 0), &stuck,
				    sizeof(stuck));
		/* No more than the headers and small gaps beside the data. */
		assert_true((uint64_t)lseek(rig.fd, 0, SEEK_END) <
			    rig.reading.info.bytes * 17 / 16 + 12 * KIB);
		assert_int_equal(read_report(&rig), rig.added);
		assert_memory_equal(reading_find(&rig.reading, EVENT_STUCK, 0), &stuck,
				    sizeof(stuck));
		rig_exit(&rig);
	}
}

#define BY_TRACE_CMD(words)                                      \
	"d=$(mktemp -d); trap 'rm -r $d' EXIT; trace-cmd " words \
	" -i $0 -o $d/out 2>$d/log >&2 || cat $d/log >&2; cat $d/out*"

static void trace_cmd_converts_and_splits_a_recording(void **state)
{
	struct rig rig;

	rig_init(&rig, made_kernels);
	add_pages(&rig, 100);
	assert_int_equal(dat_writer_close(rig.writer, true), 0);
	assert_int_equal(
		read_output(&rig, BY_TRACE_CMD("convert --file-version 6 --compression none")),
		rig.added);
	assert_int_equal(read_output(&rig, BY_TRACE_CMD("convert --compression none")), rig.added);
	assert_int_equal(read_output(&rig, BY_TRACE_CMD("split -e 1000")), 1000);
	rig_exit(&rig);
}

static void check_moment(struct rig *rig)
{
	size_t count = read_back(rig);

	assert_true(count == rig->flushed || count == rig->added);
	assert_int_equal(reading_count(&rig->reading, EVENT_LOSS), 0);
	assert_true(!rig->reading.error || strstr(rig->reading.problem.text, "was not closed"));
	assert_in_range(read_report(rig), rig->flushed, rig->added);
}

static void the_file_can_be_read_after_every_write(void **state)
{
	struct rig rig;

	rig_init(&rig, made_kernels);
	watched = &rig;
	after_write = check_moment;
	for (size_t round = 0; round < 4; round++) {
		add_pages(&rig, 30);
		assert_int_equal(dat_writer_flush(rig.writer), 0);
		rig.flushed = rig.added;
		assert_int_equal(read_back(&rig), rig.added);
		assert_int_equal(rig.reading.error, -EBADMSG);
		if (round == 1)
			assert_int_equal(dat_writer_set_catalog(rig.writer, rig.catalog), 0);
	}
	assert_int_equal(dat_writer_close(rig.writer, true), 0);
	after_write = NULL;
	watched = NULL;
	read_back(&rig);
	assert_int_equal(rig.reading.error, 0);
	rig_exit(&rig);
}

static void events_learnt_later_are_in_the_file(void **state)
{
	static const char format[] = "name: cmd_body\nID: 300\n" MADE_COMMON MADE_FIELD(
		"u32 type", 8, 4, 0) "\nprint fmt: \"\"\n";
	char *header = made_header_page(made_kernels);
	struct catalog *later;
	struct problem problem;
	struct rig rig;

	rig_init(&rig, made_kernels);
	add_pages(&rig, 1);
	assert_int_equal(catalog_new(&later, header, 4096, false, &problem), 0);
	assert_int_equal(catalog_add(later, "probes", format, &problem), 0);
	assert_int_equal(dat_writer_set_catalog(rig.writer, later), 0);
	catalog_free(later);
	assert_int_equal(dat_writer_close(rig.writer, false), 0);
	read_back(&rig);
	assert_int_equal(reading_count(&rig.reading, EVENT_GPU_BODY), rig.added);
	assert_int_equal(rig.reading.error, -EBADMSG);
	free(header);
	rig_exit(&rig);
}

static void limit_file_size(rlim_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &limit);
}

static void a_full_disk_leaves_a_gap_of_known_size(void **state)
{
	for (int recovers = 0; recovers < 2; recovers++) {
		const struct event *loss;
		uint64_t dropped;
		struct rig rig;

		rig_init(&rig, made_kernels);
		limit_file_size(64 * KIB);
		add_pages(&rig, 300);
		dat_writer_flush(rig.writer);
		/* Either all the room in the world, or only enough to rewrite the tables. */
		limit_file_size(recovers ? RLIM_INFINITY : 4 * KIB);
		add_pages(&rig, 10);
		dat_writer_flush(rig.writer);
		dropped = dat_writer_dropped(rig.writer);
		dat_writer_close(rig.writer, true);
		limit_file_size(RLIM_INFINITY);
		assert_int_equal(rig.last_error, -EFBIG);
		assert_in_range(dropped, 1, rig.added - 1000);
		assert_int_equal(read_back(&rig), rig.added - dropped);
		assert_int_equal(reading_lost(&rig.reading), dropped);
		loss = reading_find(&rig.reading, EVENT_LOSS,
				    reading_count(&rig.reading, EVENT_LOSS) - 1);
		assert_int_equal(loss->span.until_ns == TIME_MAX_NS, !recovers);
		assert_int_equal(read_report(&rig), rig.added - dropped);
		rig_exit(&rig);
	}
}

/* Two switches, a second apart, after @lost events. */
static void keep_page(struct flight_save *save, unsigned int cpu, uint64_t second, uint64_t lost)
{
	const struct page_layout *layout = catalog_layout(save->catalog);
	uint8_t page[4096], record[64];
	struct page_builder builder;

	page_builder_init(&builder, layout, page);
	for (uint64_t i = 0; i < 2; i++)
		page_builder_add(&builder, (second + i) * NS_PER_S, record,
				 made_switch(made_kernels, record, 1, 0));
	page_mark_loss(layout, page, lost);
	kept_pages_add(&save->pages, layout, cpu, page);
}

static void a_flight_recording_has_the_losses_of_its_own_time(void **state)
{
	char directory[] = "/tmp/vgpumon-test-XXXXXX", pattern[64];
	struct flight_save save = { mkdtemp(directory),		"6.12.1",
				    made_catalog(made_kernels), STREAMS,
				    .from_ns = 10 * NS_PER_S,	.until_ns = 20 * NS_PER_S,
				    .snapshot = json_object() };
	struct reading reading = { 0 };
	glob_t found;

	keep_page(&save, 0, 9, 1); /* over before the recording begins */
	keep_page(&save, 1, 12, 20);
	keep_page(&save, 1, 21, 300); /* from 13 s until after it ends */
	assert_int_equal(flight_save_write(&save), 0);
	snprintf(pattern, sizeof(pattern), "%s/{.[!.],}*", directory);
	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
	for (char **path = found.gl_pathv; *path; path++) {
		int fd = open(*path, O_RDONLY);

		if (strstr(*path, ".dat"))
			reading_from_fd(&reading, fd);
		close(fd);
		unlink(*path);
	}
	globfree(&found);
	assert_int_equal(rmdir(directory), 0);
	assert_int_equal(reading.error, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 3);
	assert_int_equal(reading_lost(&reading), 320);
	assert_int_equal(reading_find(&reading, EVENT_LOSS, 1)->time_ns, 13 * NS_PER_S);
	reading_free(&reading);
}

static void a_backlog_that_overflows_the_flight_recorder_keeps_its_end(void **state)
{
	struct catalog *catalog = made_catalog(made_kernels);
	uint8_t page[4096], record[64];
	struct page_builder builder;
	struct page_walk oldest;
	struct flight flight;
	uint64_t time_ns = 1;

	flight_init(&flight, "unused", catalog, NULL, STREAMS, "6.12.1");
	while (!flight.whole_from_ns) {
		page_builder_init(&builder, catalog_layout(catalog), page);
		while (page_builder_add(&builder, time_ns, record,
					made_switch(made_kernels, record, 1, 0)))
			time_ns++;
		flight_add(&flight, 0, page);
	}
	page_walk_init(&oldest, catalog_layout(catalog), flight.pages.first->data);
	assert_int_equal(flight.whole_from_ns, oldest.time_ns);
	flight_exit(&flight);
	catalog_free(catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recording_reads_back_here_and_in_trace_cmd),
		cmocka_unit_test(trace_cmd_converts_and_splits_a_recording),
		cmocka_unit_test(the_file_can_be_read_after_every_write),
		cmocka_unit_test(events_learnt_later_are_in_the_file),
		cmocka_unit_test(a_full_disk_leaves_a_gap_of_known_size),
		cmocka_unit_test(a_backlog_that_overflows_the_flight_recorder_keeps_its_end),
		cmocka_unit_test(a_flight_recording_has_the_losses_of_its_own_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
