/* Scrapes the metrics of a recording ten times a second, as if it were a live run. */
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "analyzer/report/metrics/prometheus.h"
#include "analyzer/snapshot/snapshot.h"
#include "tests/unit/scene.h"
#include "tests/unit/trace_reading.h"

#define SCRAPE_NS (100 * NS_PER_MS)

/* Other recordings can be tried by giving a pattern on the command line. */
static const char *pattern = "tests/fixtures/{,*/}*.dat";

/* @last has the value of each series that is not a gauge. Returns how many have fallen. */
static size_t scrape(const struct analysis *analysis, json_t *highest, json_t *last,
		     const char *path)
{
	struct snapshot_detail detail = { 0, PART_TOTAL | PART_QUEUES | PART_OBJECTS };
	json_t *snapshot = snapshot_build(analysis, &(struct snapshot_source){ 0 }, detail);
	char *text, *rest, *line;
	size_t size, fallen = 0;
	FILE *out = open_memstream(&text, &size);
	bool gauge = false;

	report_metrics(out, snapshot, highest);
	fclose(out);
	for (rest = text; *(line = strsep(&rest, "\n"));) {
		char *figure = strrchr(line, ' ');
		double value = strtod(figure, NULL);

		if (!strncmp(line, "# TYPE", strlen("# TYPE")))
			gauge = !strcmp(figure, " gauge");
		if (*line == '#' || gauge)
			continue;
		*figure = '\0';
		if (value < json_real_value(json_object_get(last, line))) {
			print_error("%s: %s fell from %g to %g\n", path, line,
				    json_real_value(json_object_get(last, line)), value);
			fallen++;
		}
		json_object_set_new(last, line, json_real(value));
	}
	free(text);
	json_decref(snapshot);
	return fallen;
}

static size_t replay(const struct reading *trace, const char *path)
{
	struct analysis_config config = { .window_ns = 10 * NS_PER_S, .top = 1 };
	json_t *highest = json_object(), *last = json_object();
	struct analysis *analysis;
	size_t fallen = 0;

	rules_config_init(&config.rules);
	analysis = analysis_new(&config, &(struct analysis_listener){ 0 });
	for (size_t from = 0, to = 0; from < trace->count; from = to) {
		while (to < trace->count &&
		       trace->events[to].time_ns < trace->events[from].time_ns + SCRAPE_NS)
			to++;
		analysis_feed(analysis, trace->events + from, to - from);
		fallen += scrape(analysis, highest, last, path);
	}
	analysis_finish(analysis);
	fallen += scrape(analysis, highest, last, path);
	assert_true(json_real_value(json_object_get(last, "vgpumon_events_total")) > 0);
	analysis_free(analysis);
	json_decref(highest);
	json_decref(last);
	return fallen;
}

/* Turns a few events into blind spans and resets of the device, which make trackers forget. */
static void disturb(struct reading *trace, uint64_t seed)
{
	for (int i = 0; i < 4; i++) {
		struct event *event = &trace->events[1 + dice(&seed, trace->count - 1)];
		uint64_t until_ns = event->time_ns + dice(&seed, NS_PER_S / 2);

		*event = (struct event){ .time_ns = event->time_ns, .cpu = event->cpu };
		event->kind = i % 2 ? EVENT_GAP : EVENT_DEVICE;
		if (i % 2)
			event->span.until_ns = until_ns;
		else
			event->device = (struct event_device){ until_ns, 0, DEVICE_RESET };
	}
}

static void no_counter_or_histogram_ever_falls(void **state)
{
	struct reading trace = { 0 };
	size_t fallen = 0;
	glob_t paths;

	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = open(paths.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		reading_from_fd(&trace, fd);
		close(fd);
		assert_int_equal(trace.error, 0);
		disturb(&trace, i + 1);
		fallen += replay(&trace, paths.gl_pathv[i]);
	}
	reading_free(&trace);
	globfree(&paths);
	assert_int_equal(fallen, 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_counter_or_histogram_ever_falls) };

	if (argc > 1)
		pattern = argv[1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
