/* What a recording keeps of a page. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/pages/scrub.h"
#include "tests/unit/trace_maker.h"

#define PAGE 4096
#define WORK_ID 400
#define STALE 0xee
#define ADDRESS UINT64_C(0xffff888012345678)

/* clang-format off */
static const char work_format[] =
	"name: workqueue_queue_work\nID: 400\n" MADE_COMMON
	MADE_FIELD("void * work", 8, 8, 0)
	MADE_FIELD("void * function", 16, 8, 0)
	MADE_FIELD("unsigned long ip", 24, 8, 0)
	MADE_FIELD("unsigned long count", 32, 8, 0)
	MADE_FIELD("unsigned long long bytes", 40, 8, 0)
	MADE_FIELD("__data_loc char[] queue", 48, 4, 0)
	MADE_FIELD("char kind[4]", 52, 4, 0)
	"\nprint fmt: \"\"\n";
/* clang-format on */

struct work_record {
	uint16_t id;
	uint8_t common[6];
	uint64_t work, function, ip, count, bytes;
	uint32_t queue_place;
	char kind[4], hole[4], queue[12];
};

static struct catalog *catalog;
static struct scrubber *scrubber;
static struct page_builder builder;
static uint64_t page[PAGE / sizeof(uint64_t)];

static int begin(void **state)
{
	struct problem problem;

	catalog = made_catalog(made_kernels);
	scrubber = scrubber_new(catalog_layout(catalog));
	scrubber_learn(scrubber, catalog);
	assert_int_equal(catalog_add(catalog, "workqueue", work_format, &problem), 0);
	scrubber_learn(scrubber, catalog);
	page_builder_init(&builder, catalog_layout(catalog), page);
	return 0;
}

static int end(void **state)
{
	scrubber_free(scrubber);
	catalog_free(catalog);
	return 0;
}

/* As the kernel writes one: over whatever the page held before. */
static void add_work(uint16_t id, uint64_t work)
{
	struct work_record record;

	memset(&record, STALE, sizeof(record));
	memset(record.common, 1, sizeof(record.common));
	record.id = id;
	record.work = work;
	record.function = record.ip = record.bytes = ADDRESS;
	record.count = 32;
	record.queue_place = sizeof("events") << 16 | offsetof(struct work_record, queue);
	memcpy(record.kind, "R", sizeof("R"));
	memcpy(record.queue, "events", sizeof("events"));
	assert_true(page_builder_add(&builder, 1000 + builder.used, &record, sizeof(record)));
}

static size_t clean(struct work_record *records, size_t room)
{
	struct page_record record;
	struct page_walk walk;
	size_t count = 0;

	scrubber_clean(scrubber, page);
	assert_null(memchr(page, STALE, PAGE));
	assert_int_equal(page_walk_init(&walk, catalog_layout(catalog), page), 0);
	while (count < room && page_walk_next(&walk, &record) > 0)
		memcpy(&records[count++], record.data, sizeof(*records));
	return count;
}

static void addresses_and_stale_bytes_go_and_values_stay(void **state)
{
	struct work_record record = { 0 };

	add_work(WORK_ID, ADDRESS);
	assert_int_equal(clean(&record, 1), 1);
	assert_true(!record.function && !record.ip && record.count == 32 &&
		    record.bytes == ADDRESS);
	assert_string_equal(record.kind, "R");
	assert_string_equal((char *)&record + (record.queue_place & 0xffff), "events");
	assert_memory_equal(record.common, "\1\1\1\1\1\1", sizeof(record.common));
}

static void each_work_has_one_small_number(void **state)
{
	struct work_record records[3] = { 0 };

	add_work(WORK_ID, ADDRESS);
	add_work(WORK_ID, ADDRESS + 64);
	add_work(WORK_ID, ADDRESS);
	assert_int_equal(clean(records, 3), 3);
	assert_true(records[0].work == 1 && records[1].work == 2 && records[2].work == 1);
}

static void an_unknown_event_keeps_only_its_common_fields(void **state)
{
	static const uint8_t zeros[sizeof(struct work_record)];
	struct work_record record = { 0 };

	add_work(MADE_UNKNOWN_ID, ADDRESS);
	assert_int_equal(clean(&record, 1), 1);
	assert_int_equal(record.id, MADE_UNKNOWN_ID);
	assert_memory_equal((uint8_t *)&record + 8, zeros, sizeof(record) - 8);
}

static void a_discarded_record_and_the_end_of_the_page_are_wiped(void **state)
{
	uint8_t *data = (uint8_t *)page + catalog_layout(catalog)->data_offset;
	/* The kernel's rb_event_discard(): type 29, a time of at least 1, and then the length. */
	const uint32_t padding[] = { 1 << PAGE_TYPE_BITS | 29, sizeof(struct work_record) };
	struct work_record records[2] = { 0 };
	struct page_walk walk;

	add_work(WORK_ID, ADDRESS);
	add_work(WORK_ID, ADDRESS);
	memcpy(data, padding, sizeof(padding));
	memset(data + builder.used, STALE, 1000);
	page_mark_loss(catalog_layout(catalog), page, 7);
	assert_int_equal(clean(records, 2), 1);
	page_walk_init(&walk, catalog_layout(catalog), page);
	assert_int_equal(walk.lost, 7);
}

static void damage_at_any_byte_stays_inside_the_page(void **state)
{
	uint64_t seed = 1;

	add_work(WORK_ID, ADDRESS);
	add_work(WORK_ID, ADDRESS);
	for (int round = 0; round < 20000; round++) {
		uint8_t *copy = memcpy(test_malloc(PAGE), page, PAGE);

		copy[made_random(&seed) % (16 + builder.used)] = (uint8_t)made_random(&seed);
		scrubber_clean(scrubber, copy);
		test_free(copy); /* which checks the bytes around it */
	}
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(addresses_and_stale_bytes_go_and_values_stay),
		TEST(each_work_has_one_small_number),
		TEST(an_unknown_event_keeps_only_its_common_fields),
		TEST(a_discarded_record_and_the_end_of_the_page_are_wiped),
		TEST(damage_at_any_byte_stays_inside_the_page),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
