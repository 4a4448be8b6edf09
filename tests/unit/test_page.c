#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <kbuffer.h>

#include "tests/unit/trace_maker.h"

static const struct page_layout usual = { 4096, 0, 8, 8, 16, false };

struct raw_page {
	struct page_layout layout;
	uint32_t used;
	uint8_t bytes[16384];
};

static void put_word(struct raw_page *page, uint32_t word)
{
	const struct page_layout *layout = &page->layout;

	bytes_store(page->bytes + layout->data_offset + page->used, 4, layout->big_endian, word);
	page->used += 4;
	bytes_store(page->bytes + 8, layout->commit_size, layout->big_endian, page->used);
}

static void put_entry(struct raw_page *page, uint32_t type, uint32_t delta)
{
	put_word(page, page->layout.big_endian ? type << 27 | delta : delta << 5 | type);
}

static void put_random_entry(struct raw_page *page, uint64_t *seed)
{
	uint32_t type = made_random(seed) % 32, words = type;

	put_entry(page, type, 1 + made_random(seed) % ((1U << 27) - 1));
	if (type == 0 || type == 29) {
		words = 1 + made_random(seed) % 60;
		put_word(page, 4 * words + 4);
	} else if (type > 29) {
		words = 1;
	}
	while (words--)
		put_word(page, made_random(seed) % 1000);
}

static size_t compare_with_kbuffer(const struct page_layout *layout, uint8_t *page)
{
	struct kbuffer *oracle =
		kbuffer_alloc(layout->commit_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			      layout->big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
	unsigned long long time_ns;
	struct page_record record;
	struct page_walk walk;
	size_t count = 0;

	assert_int_equal(kbuffer_load_subbuffer(oracle, page), 0);
	assert_int_equal(page_walk_init(&walk, layout, page), 0);
	if (walk.after_loss)
		assert_int_equal(kbuffer_missed_events(oracle), walk.lost ? (int)walk.lost : -1);
	for (void *data = kbuffer_read_event(oracle, &time_ns); data;
	     data = kbuffer_next_event(oracle, &time_ns), count++) {
		assert_int_equal(page_walk_next(&walk, &record), 1);
		assert_ptr_equal(record.data, data);
		assert_int_equal(record.size, kbuffer_event_size(oracle));
		assert_int_equal(record.time_ns, time_ns);
	}
	assert_int_equal(page_walk_next(&walk, &record), 0);
	kbuffer_free(oracle);
	return count;
}

static struct page_layout layout_of(const struct made_kernel *kernel)
{
	return (struct page_layout){
		kernel->page_size, 0, 8, kernel->long_size, 8 + kernel->long_size,
		kernel->big_endian
	};
}

static void walks_every_kind_of_entry_as_kbuffer_does(void **state)
{
	uint64_t seed = 1;

	for (size_t round = 0; round < 500; round++) {
		struct raw_page page = { .layout = layout_of(
						 &made_kernels[round % ARRAY_SIZE(made_kernels)]) };

		bytes_store(page.bytes, 8, page.layout.big_endian, made_random(&seed));
		while (page.used < page.layout.size - 300)
			put_random_entry(&page, &seed);
		assert_true(compare_with_kbuffer(&page.layout, page.bytes) > 10);
	}
}

static void builds_pages_that_kbuffer_reads(void **state)
{
	static uint8_t page[16384], data[200];
	uint64_t seed = 2;

	for (size_t round = 0; round < 200; round++) {
		struct page_layout layout =
			layout_of(&made_kernels[round % ARRAY_SIZE(made_kernels)]);
		uint64_t times_ns[2048] = { 5 };
		struct page_builder builder;
		struct page_record record;
		struct page_walk walk;
		size_t count = 0;

		page_builder_init(&builder, &layout, page);
		for (; page_builder_add(&builder, times_ns[count], data,
					1 + made_random(&seed) % 200);
		     count++)
			times_ns[count + 1] = times_ns[count] + (made_random(&seed) >> (round % 8));
		page_mark_loss(&layout, page, round);
		assert_int_equal(compare_with_kbuffer(&layout, page), count);
		page_walk_init(&walk, &layout, page);
		for (size_t i = 0; page_walk_next(&walk, &record) > 0; i++)
			assert_int_equal(record.time_ns, times_ns[i]);
	}
}

static void loss_marks_add_up_where_there_is_room(void **state)
{
	static uint8_t page[4096], data[4072];
	struct page_builder builder;
	struct page_walk walk;

	page_builder_init(&builder, &usual, page);
	page_mark_loss(&usual, page, 5);
	page_mark_loss(&usual, page, 7);
	/* As a 64-bit kernel leaves it. */
	memset(page + 12, 0xff, 4);
	assert_int_equal(page_walk_init(&walk, &usual, page), 0);
	assert_true(walk.after_loss);
	assert_int_equal(walk.lost, 12);

	page_builder_init(&builder, &usual, page);
	assert_true(page_builder_add(&builder, 1, data, sizeof(data)));
	page_mark_loss(&usual, page, 5);
	assert_int_equal(page_walk_init(&walk, &usual, page), 0);
	assert_true(walk.after_loss);
	assert_int_equal(walk.lost, 0);
}

static void a_dropped_page_takes_its_own_count_with_it(void **state)
{
	static uint8_t page[4096], data[200];
	struct page_builder builder;
	uint64_t lost = 100;

	page_builder_init(&builder, &usual, page);
	for (uint64_t i = 0; i < 3; i++)
		page_builder_add(&builder, i * NS_PER_S, data, sizeof(data));
	page_mark_loss(&usual, page, 20);
	assert_int_equal(page_count_as_lost(&usual, page, &lost), 3);
	assert_int_equal(lost, 123);
}

static int walk_one(uint64_t time_ns, uint32_t type, uint32_t second, struct page_record *record)
{
	static struct raw_page page;
	struct page_walk walk;

	page = (struct raw_page){ .layout = usual };
	bytes_store(page.bytes, 8, false, time_ns);
	put_entry(&page, type, type ? 1 : 0);
	put_word(&page, second);
	put_entry(&page, 1, 0);
	put_word(&page, 0);
	return page_walk_init(&walk, &usual, page.bytes) ? -EINVAL : page_walk_next(&walk, record);
}

static void refuses_lengths_and_times_that_cannot_be(void **state)
{
	uint8_t page[4096] = { [8] = 0xf1, [9] = 0x0f };
	struct page_record record;
	struct page_walk walk;

	assert_int_equal(page_walk_init(&walk, &usual, page), -EBADMSG);
	assert_int_equal(walk_one(1, 1, 0, &record), 1);
	assert_int_equal(walk_one(1, 4, 0, &record), -EBADMSG);
	assert_int_equal(walk_one(1, 0, 0, &record), -EBADMSG);
	assert_int_equal(walk_one(1, 0, UINT32_MAX, &record), -EBADMSG);
	assert_int_equal(walk_one(1, 29, UINT32_MAX - 3, &record), -EBADMSG);
	assert_int_equal(walk_one(TIME_MAX_NS, 1, 0, &record), -EINVAL);
	assert_int_equal(walk_one(TIME_MAX_NS - 1, 1, 0, &record), -EBADMSG);
}

static void a_time_stamp_keeps_the_top_bits_of_the_clock(void **state)
{
	uint64_t top = UINT64_C(3) << 59;
	struct page_record record = { 0 };

	assert_int_equal(walk_one(top + 9, 31, 2, &record), 1);
	assert_int_equal(record.time_ns, top + (UINT64_C(2) << 27) + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(walks_every_kind_of_entry_as_kbuffer_does),
		cmocka_unit_test(builds_pages_that_kbuffer_reads),
		cmocka_unit_test(loss_marks_add_up_where_there_is_room),
		cmocka_unit_test(a_dropped_page_takes_its_own_count_with_it),
		cmocka_unit_test(refuses_lengths_and_times_that_cannot_be),
		cmocka_unit_test(a_time_stamp_keeps_the_top_bits_of_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
