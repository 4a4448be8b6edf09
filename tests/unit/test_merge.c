#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/pages/merge.h"
#include "tests/unit/trace_maker.h"

#define STREAMS 70
#define EVENTS 3000

struct rig {
	struct catalog *catalog;
	const struct page_layout *layout;
	struct merge *merge;
	struct made_stream streams[STREAMS];
	size_t given[STREAMS];
	bool dry[STREAMS];
};

struct entry {
	uint64_t time_ns;
	unsigned int stream;
	int32_t tid;
};

static const void *next_page(void *context, unsigned int stream)
{
	struct rig *rig = context;

	assert_false(rig->dry[stream]);
	rig->dry[stream] = rig->given[stream] == rig->streams[stream].count;
	return rig->dry[stream] ?
		       NULL :
		       rig->streams[stream].pages + rig->given[stream]++ * rig->layout->size;
}

static void rig_init(struct rig *rig, unsigned int streams)
{
	*rig = (struct rig){ .catalog = made_catalog(made_kernels) };
	rig->layout = catalog_layout(rig->catalog);
	rig->merge = merge_new(rig->catalog, streams, (struct page_source){ next_page, rig });
}

static void rig_exit(struct rig *rig)
{
	for (size_t i = 0; i < STREAMS; i++)
		free(rig->streams[i].pages);
	merge_free(rig->merge);
	catalog_free(rig->catalog);
}

static void add(struct rig *rig, unsigned int stream, uint64_t time_ns, int32_t tid)
{
	uint8_t record[64];

	made_stream_add(&rig->streams[stream], rig->layout, time_ns, record,
			made_switch(made_kernels, record, tid, 0));
}

/* Puts one event on a page of its own. */
static uint8_t *add_page(struct rig *rig, unsigned int stream, uint64_t time_ns)
{
	uint8_t *page = made_stream_turn(&rig->streams[stream], rig->layout);

	add(rig, stream, time_ns, 1);
	return page;
}

static void resume(struct rig *rig)
{
	memset(rig->dry, 0, sizeof(rig->dry));
	merge_resume(rig->merge);
}

/* Each event as CPU@TIME, and a loss with -UNTIL/LOST after that. */
static void expect(struct rig *rig, uint64_t watermark_ns, const char *expected)
{
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct event event;

	while (merge_read(rig->merge, watermark_ns, &event, 1)) {
		fprintf(out, "%s%u@%u", ftell(out) ? " " : "", event.cpu,
			(unsigned int)event.time_ns);
		assert_int_equal(event.derived, event.kind == EVENT_LOSS);
		if (event.kind == EVENT_LOSS && event.span.until_ns == TIME_MAX_NS)
			fputs("-end", out);
		else if (event.kind == EVENT_LOSS)
			fprintf(out, "-%u/%u", (unsigned int)event.span.until_ns,
				(unsigned int)event.span.lost);
	}
	fclose(out);
	assert_string_equal(text, expected);
}

static int by_time(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->stream != b->stream ? (int)a->stream - (int)b->stream : a->tid - b->tid;
}

static void agrees_with_a_sort(void **state)
{
	static struct entry entries[EVENTS];

	for (unsigned int streams = 1; streams <= STREAMS; streams++) {
		uint64_t seed = streams, times_ns[STREAMS] = { 0 }, watermark_ns = 0;
		struct rig rig;

		rig_init(&rig, streams);
		for (int32_t i = 0; i < EVENTS; i++) {
			unsigned int stream = made_random(&seed) % streams;

			times_ns[stream] += made_random(&seed) % 4;
			entries[i] = (struct entry){ times_ns[stream], stream, i };
			add(&rig, stream, times_ns[stream], i);
		}
		qsort(entries, EVENTS, sizeof(*entries), by_time);
		for (const struct entry *next = entries; next < entries + EVENTS;) {
			struct event events[20];
			size_t count = merge_read(rig.merge, watermark_ns, events,
						  1 + made_random(&seed) % 20);

			for (size_t i = 0; i < count; i++, next++)
				assert_true(events[i].time_ns == next->time_ns &&
					    events[i].cpu == next->stream &&
					    events[i].tid == next->tid &&
					    next->time_ns <= watermark_ns);
			if (!count) {
				assert_true(next->time_ns > watermark_ns);
				watermark_ns += made_random(&seed) % 30;
			}
		}
		expect(&rig, UINT64_MAX, "");
		rig_exit(&rig);
	}
}

static void a_loss_comes_at_the_start_of_its_span(void **state)
{
	struct rig rig;

	rig_init(&rig, 3);
	add(&rig, 0, 10, 1);
	add(&rig, 0, 30, 1);
	add(&rig, 1, 20, 1);
	page_mark_loss(rig.layout, made_stream_turn(&rig.streams[1], rig.layout), 2);
	page_mark_loss(rig.layout, add_page(&rig, 1, 40), 5);
	page_mark_loss(rig.layout, add_page(&rig, 2, 50), 0);
	expect(&rig, 9, "");
	expect(&rig, 99, "2@10-50/0 0@10 1@20 1@20-40/7 0@30 1@40 2@50");
	assert_int_equal(merge_counters(rig.merge)->lost_events, 7);
	rig_exit(&rig);
}

static void a_resumed_stream_never_takes_time_back(void **state)
{
	struct rig rig;

	rig_init(&rig, 3);
	expect(&rig, 99, "");
	add(&rig, 0, 20, 1);
	expect(&rig, 99, "");
	resume(&rig);
	expect(&rig, 99, "0@20");
	add(&rig, 1, 15, 1);
	add(&rig, 1, 25, 1);
	page_mark_loss(rig.layout, add_page(&rig, 2, 200), 3);
	resume(&rig);
	expect(&rig, 99, "1@20 2@20-200/3 1@25");
	assert_int_equal(merge_counters(rig.merge)->late_events, 1);
	rig_exit(&rig);
}

static void damage_is_counted_and_is_a_loss(void **state)
{
	uint8_t record[64];
	struct rig rig;

	rig_init(&rig, 2);
	merge_set_file_stream(rig.merge, 1, 9, rig.layout->size, UINT32_MAX);
	add(&rig, 1, 10, 1);
	add_page(&rig, 1, 20)[10] = 0xff;
	add_page(&rig, 1, 30);
	add_page(&rig, 1, 40)[10] = 0xff;
	made_stream_add(&rig.streams[0], rig.layout, 35, record,
			made_switch(made_kernels, record, 1, 0) - 8);
	add(&rig, 0, 36, 1);
	expect(&rig, 99, "9@10 9@10-30/0 9@30 9@30-end 0@36");
	assert_int_equal(merge_counters(rig.merge)->bad_pages, 2);
	assert_int_equal(merge_counters(rig.merge)->bad_records, 1);
	assert_int_equal(merge_counters(rig.merge)->first_bad_stream, 1);
	assert_int_equal(merge_counters(rig.merge)->first_bad_ns, 10);
	rig_exit(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_sort),
		cmocka_unit_test(a_loss_comes_at_the_start_of_its_span),
		cmocka_unit_test(a_resumed_stream_never_takes_time_back),
		cmocka_unit_test(damage_is_counted_and_is_a_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
