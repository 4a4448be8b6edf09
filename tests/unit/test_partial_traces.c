/*
 * Takes events out of real recordings, as filters and editors do, and checks that the verdict never
 * says more than what is left supports. SEEDS=N tries more ways.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/scene.h"
#include "tests/unit/trace_reading.h"

#define SEEDS 60

static const uint8_t droppable[] = { EVENT_SWITCH,	 EVENT_WAKING,	  EVENT_TASK_NEW,
				     EVENT_TASK_RENAME,	 EVENT_TASK_EXIT, EVENT_GPU_QUEUE,
				     EVENT_GPU_RESPONSE, EVENT_GPU_BODY };

/* What is taken out. */
struct cut {
	uint64_t kinds, from_ns, until_ns;
	int32_t cpu, tid; /* -1: none */
};

static struct reading trace;

static int free_trace(void **state)
{
	reading_free(&trace);
	return scene_end(state);
}

static void read_fixture(const char *name)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "tests/fixtures/%s.dat", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		fail_msg("cannot open %s: run this from the top of the tree", path);
	reading_from_fd(&trace, fd);
	close(fd);
	assert_int_equal(trace.error, 0);
}

static const struct event *pick_event(uint64_t *seed)
{
	const struct event *event;

	do
		event = &trace.events[dice(seed, trace.count)];
	while (!event_from_guest(event));
	return event;
}

static struct cut pick_cut(uint64_t seed)
{
	struct cut cut = { .cpu = -1, .tid = -1 };
	uint64_t way = seed % 6;

	dice(&seed, 1);
	if (way == 0) {
		while (!cut.kinds || dice(&seed, 2))
			cut.kinds |= EVENT_BIT(droppable[dice(&seed, ARRAY_SIZE(droppable))]);
	} else if (way == 1 && !dice(&seed, 4)) {
		cut.cpu = pick_event(&seed)->cpu;
	} else if (way <= 2) {
		cut.tid = pick_event(&seed)->tid;
	} else {
		cut.from_ns = pick_event(&seed)->time_ns;
		cut.until_ns = cut.from_ns + dice(&seed, MS(4) << dice(&seed, 11));
	}
	return cut;
}

static bool is_cut(const struct cut *cut, const struct event *event)
{
	if (event->time_ns >= cut->from_ns && event->time_ns < cut->until_ns)
		return true;
	return event_from_guest(event) && (cut->kinds & EVENT_BIT(event->kind) ||
					   event->cpu == cut->cpu || event->tid == cut->tid);
}

/*
 * Whether a span that was cut out leaves a mark: a task that leaves a CPU on which it did not
 * arrive, or a jump in a queue's seqnos. docs/rules.md names the other cuts as beyond any reader.
 */
static bool leaves_a_mark(const struct cut *cut)
{
	const struct event *switches[2] = { 0 }, *commands[2][GPU_QUEUES] = { 0 }, **last;

	for (const struct event *at = trace.events; at < trace.events + trace.count; at++) {
		if (is_cut(cut, at))
			continue;
		if (at->kind == EVENT_SWITCH) {
			assert_true(at->cpu < ARRAY_SIZE(switches));
			last = &switches[at->cpu];
			if (*last && (*last)->sw.next_tid != at->sw.prev_tid)
				return true;
			*last = at;
		} else if (at->kind == EVENT_GPU_QUEUE && at->gpu.has_seqno) {
			last = &commands[at->gpu.device % 2][at->gpu.queue];
			if (*last && (*last)->gpu.seqno + 1 != at->gpu.seqno)
				return true;
			*last = at;
		}
	}
	return !cut->until_ns;
}

static void replay(const struct cut *cut)
{
	scene_start_empty("");
	for (const struct event *event = trace.events; event < trace.events + trace.count; event++)
		if (!is_cut(cut, event))
			analysis_feed(scene.analysis, event, 1);
	analysis_finish(scene.analysis);
}

static bool complain(const char *name, uint64_t seed, const struct cut *cut, const char *what)
{
	uint64_t start_ns = trace.events[0].time_ns;

	print_error("%s, seed %" PRIu64 " (kinds %#" PRIx64
		    ", CPU %d, task %d, %.6f to %.6f s): %s\n",
		    name, seed, cut->kinds, cut->cpu, cut->tid,
		    (double)excess(cut->from_ns, start_ns) / NS_PER_S,
		    (double)excess(cut->until_ns, start_ns) / NS_PER_S, what);
	return true;
}

static uint64_t seed_count(void)
{
	const char *given = getenv("SEEDS");

	return given ? strtoull(given, NULL, 10) : SEEDS;
}

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

/* The first finding or hitch that blames a side, and whose rule is not in @allowed; or NULL. */
static const char *find_blame(const char *allowed)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(at("findings"), index, finding)
		if (*text_of(finding, "blame") && !strstr(allowed, text_of(finding, "rule")))
			return text_of(finding, "message");
	json_array_foreach(at("hitches.worst"), index, finding)
		if (*text_of(finding, "blame") &&
		    (!strstr(allowed, "hitch") || !strcmp(text_of(finding, "blame"), "guest")))
			return text_of(finding, "text");
	return NULL;
}

static void no_part_of_a_healthy_trace_blames_anyone(void **state)
{
	static const char *const names[] = {
		"flip-6.12",	  "flip-6.1",	   "kmscube-6.12",	     "kmscube-6.1",
		"transfers-6.12", "two-gpus-6.12", "instance-odd-names-6.12"
	};
	unsigned int wrong = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		/* QEMU does poll for fences, and that advice is right. */
		const char *allowed = strstr(names[i], "kmscube") ? "fence-polling" : "";

		read_fixture(names[i]);
		replay(&(struct cut){ .cpu = -1, .tid = -1 });
		assert_is("total.verdict.status", "healthy");
		for (uint64_t seed = 0; seed < seed_count(); seed++) {
			struct cut cut = pick_cut(seed);

			replay(&cut);
			if (find_blame(allowed) && leaves_a_mark(&cut))
				wrong += complain(names[i], seed, &cut, find_blame(allowed));
		}
	}
	assert_int_equal(wrong, 0);
}

static void no_part_of_a_hang_is_healthy(void **state)
{
	const char *name = "gpu-hang-6.12";
	unsigned int wrong = 0, found_count = 0, unknown_count = 0;
	uint64_t hang_ns, end_ns;

	read_fixture(name);
	replay(&(struct cut){ .cpu = -1, .tid = -1 });
	hang_ns = scene_integer("findings.rule=host-stall.time_ns");
	end_ns = trace.events[trace.count - 1].time_ns;
	for (uint64_t seed = 0; seed < 4 * seed_count(); seed++) {
		struct cut cut = pick_cut(seed);

		/* Nothing shows that a trace ended before a hang began. */
		if (cut.until_ns > end_ns && cut.from_ns < hang_ns + MS(200))
			continue;
		replay(&cut);
		if ((find_blame("host-stall ring-full hitch") && leaves_a_mark(&cut)) ||
		    !strcmp(shown("total.verdict.blame"), "guest"))
			wrong += complain(name, seed, &cut,
					  find_blame("host-stall ring-full hitch"));
		else if (!strcmp(shown("total.verdict.status"), "healthy"))
			wrong += complain(name, seed, &cut, "healthy");
		found_count += !!strstr(found(), "host-stall");
		unknown_count += !strcmp(shown("total.verdict.status"), "unknown");
	}
	assert_int_equal(wrong, 0);
	/* Always saying "unknown" would pass the rest. */
	assert_true(unknown_count && found_count > unknown_count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(no_part_of_a_healthy_trace_blames_anyone, free_trace),
		cmocka_unit_test_teardown(no_part_of_a_hang_is_healthy, free_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
