/* The live run's outputs when the disk is slow or limited, and its reading of steal time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/flight/flight.h"
#include "cli/flight/flight_log.h"
#include "cli/live/recorder.h"
#include "cli/output/growing_file.h"
#include "collector/live/system/steal.h"
#include "tests/unit/trace_maker.h"
#include "tests/unit/trace_reading.h"

static char directory[32];

static const char *in_directory(const char *name, int number)
{
	static char path[96];

	snprintf(path, sizeof(path), "%s/%s%d", directory, name, number);
	return path;
}

static int make_directory(void **state)
{
	snprintf(directory, sizeof(directory), "/tmp/vgpumon-test-XXXXXX");
	return !mkdtemp(directory);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at)
{
	return remove(path);
}

static int remove_directory(void **state)
{
	return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static sem_t disk;

static void wait_for_disk(struct job *job)
{
	sem_wait(&disk);
}

/* Holds up everything after it until the test posts the semaphore, as a hung disk would. */
static void stall(struct io_worker *io_worker)
{
	struct job *job = memory_zeroed(1, sizeof(*job));

	sem_init(&disk, 0, 0);
	job->run = wait_for_disk;
	assert_true(io_worker_submit(io_worker, job));
}

static void unstall(struct io_worker *io_worker)
{
	sem_post(&disk);
	while (!io_worker_is_idle(io_worker))
		usleep(1000);
}

static uint64_t record_pages(struct recorder *recorder, const struct catalog *catalog, size_t pages)
{
	static uint64_t page[4096 / sizeof(uint64_t)], time_ns;
	uint8_t record[64];
	size_t size = made_waking(&made_kernels[0], record, 9);
	struct page_builder builder;
	uint64_t events = 0;

	while (pages--) {
		page_builder_init(&builder, catalog_layout(catalog), page);
		while (page_builder_add(&builder, time_ns += 1000, record, size))
			events++;
		recorder_add(recorder, 0, page);
	}
	return events;
}

static void a_hung_disk_leaves_a_counted_gap_in_a_recording(void **state)
{
	struct catalog *catalog = made_catalog(&made_kernels[0]);
	const char *path = in_directory("recording", 0);
	struct reading reading = { 0 };
	struct recorder *recorder;
	struct problem problem;
	uint64_t events;
	int fd;

	assert_int_equal(recorder_open(&recorder, path, catalog, 1, "6.12", &problem), 0);
	stall(recorder_io_worker(recorder));
	events = record_pages(recorder, catalog, 34 * MIB / 4096);
	recorder_flush(recorder, false);
	assert_true(recorder_dropped_batches(recorder) > 0);
	unstall(recorder_io_worker(recorder));

	events += record_pages(recorder, catalog, 1);
	recorder_end(recorder);
	assert_int_equal(recorder_free(recorder), -ENOBUFS);

	fd = open(path, O_RDONLY);
	reading_from_fd(&reading, fd);
	assert_int_equal(reading_count(&reading, EVENT_LOSS), 1);
	assert_int_equal(reading_count(&reading, EVENT_WAKING) + reading_lost(&reading), events);
	reading_free(&reading);
	close(fd);
	catalog_free(catalog);
}

static void a_hung_disk_costs_a_growing_file_only_whole_records(void **state)
{
	static const char record[1000] = { 0 };
	const char *path = in_directory("growing", 0);
	struct growing_file growing;
	struct stat status;
	struct sink sink;

	growing_init(&growing, path, true);
	sink = growing_sink(&growing);
	stall(growing.io_worker);
	for (int i = 0; i < 20000; i++)
		sink.write(sink.context, record, sizeof(record));
	unstall(growing.io_worker);
	assert_int_equal(growing_finish(&growing, true), -ENOBUFS);
	assert_int_equal(stat(path, &status), 0);
	assert_in_range(status.st_size, 15 * MIB, 17 * MIB);
	assert_int_equal(status.st_size % sizeof(record), 0);
}

static void make_file(const char *path, size_t bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	assert_int_equal(ftruncate(fd, (off_t)bytes), 0);
	close(fd);
}

static void save_file(int number, size_t bytes)
{
	make_file(in_directory("vgpumon-flight-", number), bytes);
	flight_log_add(directory, in_directory("vgpumon-flight-", number));
}

static bool is_there(int number)
{
	return !access(in_directory("vgpumon-flight-", number), F_OK);
}

static void only_the_oldest_files_that_we_made_are_deleted(void **state)
{
	make_file(in_directory("vgpumon-flight-", 1000), 1);
	save_file(0, 1);
	make_file(in_directory("vgpumon-flight-", 0), 2); /* now the user's own */
	for (int i = 1; i <= FLIGHT_FILES_MAX + 5; i++)
		save_file(i, 1);
	assert_true(is_there(1000) && is_there(0));
	for (int i = 1; i <= FLIGHT_FILES_MAX + 5; i++)
		assert_int_equal(is_there(i), i > 5);
}

static void flight_recordings_keep_within_their_disk_space(void **state)
{
	for (int i = 0; i < 5; i++)
		save_file(i, FLIGHT_DISK_MAX_BYTES / 3);
	for (int i = 0; i < 5; i++)
		assert_int_equal(is_there(i), i >= 2);
}

static void findings_wait_their_turn_and_the_user_does_not(void **state)
{
	struct flight flight = { .saved_ns = 100 * NS_PER_S };

	flight_trigger(&flight, 102 * NS_PER_S, false);
	assert_false(flight_is_due(&flight, 109 * NS_PER_S));
	assert_true(flight_is_due(&flight, 110 * NS_PER_S));
	flight_trigger(&flight, 103 * NS_PER_S, true);
	assert_false(flight_is_due(&flight, 103 * NS_PER_S));
	assert_true(flight_is_due(&flight, 104 * NS_PER_S));
}

/* A flight recorder whose analysis knows of one freeze. Times are in seconds before @now_ns. */
static void begin_flight(struct flight *flight, uint64_t now_ns, uint64_t began, uint64_t ended)
{
	struct analysis_config config = { .window_ns = NS_PER_S };
	struct analysis *analysis;

	rules_config_init(&config.rules);
	analysis = analysis_new(&config, &(struct analysis_listener){ 0 });
	analysis->trackers.timeline.now_ns = now_ns;
	store_add(&analysis->hitches.store,
		  &(struct hitch){ .start_ns = now_ns - began * NS_PER_S,
				   .duration_ns = (began - ended) * NS_PER_S,
				   .ended = true });
	flight_init(flight, directory, made_catalog(made_kernels), analysis, 2, "6.12");
}

static void end_flight(struct flight *flight)
{
	flight_exit(flight);
	analysis_free((struct analysis *)flight->analysis);
	catalog_free((struct catalog *)flight->catalog);
}

/* Of a page for each of the last 30 s, how old is the oldest that stays? */
static uint64_t seconds_kept(uint64_t began, uint64_t ended)
{
	static const uint64_t page[4096 / sizeof(uint64_t)];
	uint64_t now_ns = 100 * NS_PER_S, kept;
	struct flight flight;

	begin_flight(&flight, now_ns, began, ended);
	for (uint64_t age = 30; age; age--)
		kept_pages_add(&flight.pages, catalog_layout(flight.catalog), 0, page)->kept_ns =
			now_ns - age * NS_PER_S;
	flight_is_due(&flight, now_ns);
	kept = (now_ns - flight.pages.first->kept_ns) / NS_PER_S;
	end_flight(&flight);
	return kept;
}

static void pages_are_kept_from_before_a_freeze_that_reaches_into_the_last_15_s(void **state)
{
	for (uint64_t began = 1; began <= 26; began++)
		for (uint64_t ended = 0; ended < began; ended++)
			assert_int_equal(seconds_kept(began, ended),
					 ended <= 15 ? MAX(began + 3, 15) : 15);
}

static size_t gaps_if_saved_from(uint64_t age)
{
	const uint64_t now_ns = 100 * NS_PER_S;
	struct reading reading = { 0 };
	struct flight flight;
	char pattern[64];
	glob_t found;
	size_t gaps;
	int fd;

	begin_flight(&flight, now_ns, 20, 5);
	flight.whole_from_ns = now_ns - age * NS_PER_S;
	flight_save(&flight, json_object());
	end_flight(&flight);
	snprintf(pattern, sizeof(pattern), "%s/*.dat", directory);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	fd = open(found.gl_pathv[0], O_RDONLY);
	unlink(found.gl_pathv[0]);
	globfree(&found);
	reading_from_fd(&reading, fd);
	close(fd);
	assert_int_equal(reading_count(&reading, EVENT_START), 1);
	gaps = reading_count(&reading, EVENT_GAP);
	reading_free(&reading);
	return gaps;
}

static void a_recording_that_begins_inside_a_freeze_has_a_gap(void **state)
{
	assert_int_equal(gaps_if_saved_from(21), 0);
	assert_int_equal(gaps_if_saved_from(19), 1);
	assert_int_equal(gaps_if_saved_from(6), 1);
	assert_int_equal(gaps_if_saved_from(4), 0);
}

/* Polls @text as /proc/stat, and returns the steal time told of CPU 1, or UNKNOWN. */
static uint64_t steal_of(struct steal *steal, const struct catalog *catalog, const char *text)
{
	uint64_t steal_ns = UNKNOWN;
	struct page_record record;
	struct page_walk walk;
	struct facts facts;
	struct event event;
	const void *page;

	close(steal->fd);
	steal->fd = memfd_create("stat", 0);
	dprintf(steal->fd, "%s", text);
	facts_init(&facts, catalog);
	steal_poll(steal, &facts, 1);
	while ((page = facts_next(&facts))) {
		assert_int_equal(page_walk_init(&walk, catalog_layout(catalog), page), 0);
		while (page_walk_next(&walk, &record) > 0)
			if (catalog_decode(catalog, &record, &event) && event.steal.cpu == 1)
				steal_ns = event.steal.steal_ns;
	}
	return steal_ns;
}

static void steal_time_is_the_rise_in_the_eighth_column(void **state)
{
	struct catalog *catalog = made_catalog(&made_kernels[0]);
	struct steal steal;

	steal_init(&steal, 2);
	assert_true(steal_of(&steal, catalog,
			     "cpu  1 2 3 4 5 6 7 0 9 9\ncpu0 1 2 3 4 5 6 7 0 9 9\n"
			     "cpu1 1 2 3 4 5 6 7 0 9 9\nintr 5\n") == UNKNOWN);
	assert_int_equal(steal_of(&steal, catalog,
				  "cpu  9 9 9 9 9 9 9 32 9 9\ncpu0 9 9 9 9 9 9 9 7 9 9\n"
				  "cpu1 9 9 9 9 9 9 9 25 9 9\nintr 5\n"),
			 25 * NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	steal_exit(&steal);
	catalog_free(catalog);
}

static void a_fact_that_comes_early_keeps_its_time_and_moves_no_other(void **state)
{
	struct catalog *catalog = made_catalog(&made_kernels[0]);

	for (uint64_t early_ns = 5; early_ns <= 45; early_ns += 5) {
		uint64_t beat_ns = 0, last_ns = 0, waits = 0;
		struct page_record record;
		struct page_walk walk;
		struct facts facts;
		struct event event;

		facts_init(&facts, catalog);
		facts_add_early(&facts,
				&(struct event){ .time_ns = early_ns, .kind = EVENT_LOCK_WAIT });
		for (uint64_t ns = 10; ns <= 40; ns += 10)
			facts_add(&facts,
				  &(struct event){ .time_ns = ns, .kind = EVENT_HEARTBEAT });
		assert_int_equal(page_walk_init(&walk, catalog_layout(catalog), facts_next(&facts)),
				 0);
		while (page_walk_next(&walk, &record) > 0) {
			assert_true(catalog_decode(catalog, &record, &event));
			assert_true(record.time_ns >= last_ns);
			last_ns = record.time_ns;
			waits += event.kind == EVENT_LOCK_WAIT;
			beat_ns += event.kind == EVENT_HEARTBEAT ? 10 : 0;
			assert_int_equal(last_ns,
					 event.kind == EVENT_LOCK_WAIT ? early_ns : beat_ns);
		}
		assert_int_equal(beat_ns, 40);
		assert_int_equal(waits, early_ns <= 40);
		facts_exit(&facts);
	}
	catalog_free(catalog);
}

/* If set, a directory that has just been made is exchanged for a user's link to this. */
static const char *exchange_for;

int mkdirat(int parent_fd, const char *name, mode_t mode)
{
	if (syscall(SYS_mkdirat, parent_fd, name, mode))
		return -1;
	return exchange_for && (unlinkat(parent_fd, name, AT_REMOVEDIR) ||
				symlinkat(exchange_for, parent_fd, name) ||
				fchownat(parent_fd, name, 4242, 4242, AT_SYMLINK_NOFOLLOW));
}

static uid_t owner_after_preparing(const char *path)
{
	struct problem problem;
	struct stat status;

	assert_int_equal(flight_prepare(path, &problem), 0);
	assert_int_equal(stat(path, &status), 0);
	return status.st_uid;
}

static void only_the_directory_that_we_made_is_given_to_the_user(void **state)
{
	if (geteuid()) {
		print_error("NOT RUN: only root can give a directory away\n");
		assert_null(getenv("CI"));
		skip();
	}
	setenv("SUDO_UID", "4242", true);
	setenv("SUDO_GID", "4242", true);
	assert_int_equal(owner_after_preparing(in_directory("flight", 0)), 4242);
	/* Like /tmp, it is root's, and a user's link may lead there. */
	assert_int_equal(chmod(directory, 01777), 0);
	exchange_for = directory;
	assert_int_equal(owner_after_preparing(in_directory("flight", 1)), 0);
	exchange_for = NULL;
	unsetenv("SUDO_UID");
}

#define WITH_FILES(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FILES(a_hung_disk_leaves_a_counted_gap_in_a_recording),
		WITH_FILES(a_hung_disk_costs_a_growing_file_only_whole_records),
		WITH_FILES(only_the_oldest_files_that_we_made_are_deleted),
		WITH_FILES(flight_recordings_keep_within_their_disk_space),
		cmocka_unit_test(findings_wait_their_turn_and_the_user_does_not),
		cmocka_unit_test(
			pages_are_kept_from_before_a_freeze_that_reaches_into_the_last_15_s),
		WITH_FILES(a_recording_that_begins_inside_a_freeze_has_a_gap),
		cmocka_unit_test(steal_time_is_the_rise_in_the_eighth_column),
		cmocka_unit_test(a_fact_that_comes_early_keeps_its_time_and_moves_no_other),
		WITH_FILES(only_the_directory_that_we_made_is_given_to_the_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
