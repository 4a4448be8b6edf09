/* Stacks as facts, their store, and the words that are chosen from them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analyzer/stacks/words.h"
#include "collector/stacks/tree.h"

#define TID 7
#define START "__libc_start_main@libc.so.6 _start@game"

static struct stacks store;

static int clear(void **state)
{
	stacks_exit(&store);
	store = (struct stacks){ .sampling.installed = 1 };
	return 0;
}

/* "FUNCTION@FILE ...", the innermost first. A function that is a number is only an offset. */
static struct whole_stack parse(const char *text)
{
	struct whole_stack stack = { 0 };
	char *words = strdupa(text);

	for (char *word; (word = strsep(&words, " "));) {
		struct stack_frame *frame = &stack.frames[stack.depth++];
		const char *function = strsep(&word, "@");

		frame->offset = strtoull(function, NULL, 0);
		snprintf(frame->function, sizeof(frame->function), "%s",
			 frame->offset ? "" : function);
		snprintf(frame->file, sizeof(frame->file), "%s", word);
		strcpy(frame->build_id, "beef");
	}
	return stack;
}

static struct hitch hitch_at(uint64_t start_ms, uint64_t duration_ms)
{
	return (struct hitch){ .start_ns = start_ms * NS_PER_MS,
			       .duration_ns = duration_ms * NS_PER_MS,
			       .culprit.thread.id = TID };
}

static struct event_stacks about(struct hitch hitch)
{
	return (struct event_stacks){
		hitch.start_ns, hitch.start_ns, hitch_end_ns(&hitch), TID, TID, "loader", 0,
		STACK_COMPLETE
	};
}

static void feed(struct event_stacks header, const struct whole_stack *stacks, size_t count,
		 uint32_t weight)
{
	struct fact_list facts = { 0 };

	tree_write(&facts, &header, stacks, count, weight);
	for (size_t i = 0; i < facts.count; i++)
		stacks_note(&store, &facts.items[i]);
	free(facts.items);
}

static void sample(struct event_stacks header, uint32_t samples, const char *text)
{
	struct whole_stack stack = parse(text);

	feed(header, &stack, 1, samples);
}

static void random_stacks_survive_as_facts(void **state)
{
	static struct whole_stack stacks[50];
	struct hitch hitch = hitch_at(1000, 500);
	unsigned int seed = 1;

	for (size_t round = 0; round < 200; round++) {
		struct hitch_stacks list;
		uint64_t total = 0;

		clear(NULL);
		memset(stacks, 0, sizeof(stacks));
		for (struct whole_stack *stack = stacks; stack < stacks + ARRAY_SIZE(stacks);
		     stack++) {
			stack->depth =
				1 + (size_t)rand_r(&seed) % (round % 2 ? 3 : STACK_DEPTH_MAX);
			for (size_t i = 0; i < stack->depth; i++) {
				int kind = rand_r(&seed) % 3;

				/* Over the rounds, a name has every length. */
				memset(stack->frames[i].function, 'a' + kind,
				       kind ? round % 192 : 0);
				memset(stack->frames[i].build_id, 'f', kind == 1 ? round % 72 : 0);
				stack->frames[i].offset = (uint64_t)kind;
			}
		}
		feed(about(hitch), stacks, ARRAY_SIZE(stacks), 2);
		list = stacks_select(&store, &hitch, 0);
		for (const struct hitch_stack *item = list.items; item < list.items + list.count;
		     item++) {
			uint64_t equal = 0;

			for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
				bool same = stacks[i].depth == item->stack->depth;

				for (size_t at = 0; same && at < stacks[i].depth; at++)
					same = !memcmp(&stacks[i].frames[at],
						       &item->stack->frames[at]->frame,
						       sizeof(struct stack_frame));
				equal += same;
			}
			assert_int_equal(item->samples, 2 * equal);
			assert_true(item == list.items || item->samples <= item[-1].samples);
			total += item->samples;
		}
		assert_int_equal(total, 2 * ARRAY_SIZE(stacks));
		free(list.items);
	}
}

static void the_function_is_the_one_that_tells_most(void **state)
{
	static const char *const cases[][2] = {
		{ "inflate@libz.so.1 load_level@game main@game " START,
		  "inflate (libz), called from load_level" },
		{ "0x10@libz.so.1 inflate@libz.so.1 uncompress@libz.so.1 load_level@game " START,
		  "inflate (libz), called from load_level" },
		{ "solve@game step@game main@game " START, "solve, called from step" },
		{ "0x10@game 0x20@game " START, "game+0x10" },
		{ "lzma_code@liblzma.so.5 0x20@xz " START, "lzma_code (liblzma)" },
		{ "0x10@libm.so.6 solve@game " START, "libm.so.6+0x10, called from solve" },
		{ "urandom@[kernel] read@libc.so.6 seed@game " START,
		  "read (libc), called from seed" },
		{ "msort@libc.so.6 qsort@libc.so.6 0x20@game " START,
		  "qsort (libc), called from game+0x20" },
		{ "0x10@libc.so.6 copy@game " START, "copy" },
		{ "clear_page@[kernel] page_fault@[kernel] fill@game " START, "fill" },
		{ "compact_zone@[kernel] kthread@[kernel]", "compact_zone (kernel)" },
		{ "walk@game walk@game walk@game main@game " START, "walk, called from main" },
		{ "\033[2J@game " START, "\\x1b[2J" },
	};
	struct hitch hitch = hitch_at(1000, 500);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		clear(NULL);
		sample(about(hitch), 30, cases[i][0]);
		assert_string_equal(stacks_running_in(&store, &hitch, TID).s, cases[i][1]);
	}
}

static void a_function_is_named_only_with_most_of_the_samples(void **state)
{
	struct hitch hitch = hitch_at(1000, 500);

	for (uint32_t samples = 1; samples < 100; samples++) {
		clear(NULL);
		sample(about(hitch), samples, "parse@game load@game " START);
		sample(about(hitch), 100 - samples, "decode@game load@game " START);
		assert_string_equal(stacks_running_in(&store, &hitch, TID).s,
				    samples > 50 ? "parse, called from load" :
				    samples < 50 ? "decode, called from load" :
						   "load");
	}
}

static void a_stack_of_the_kernel_alone_does_not_hide_the_program(void **state)
{
	struct hitch hitch = hitch_at(1000, 500);

	sample(about(hitch), 60, "vfs_read@[kernel] syscall@[kernel] read@libc.so.6 seed@game");
	sample(about(hitch), 30, "read@libc.so.6 seed@game");
	sample(about(hitch), 1, "do_exit@[kernel] syscall@[kernel]");
	assert_string_equal(stacks_running_in(&store, &hitch, TID).s,
			    "read (libc), called from seed");
}

static void advice_resolves_an_offset_or_says_why_not(void **state)
{
	struct hitch first = hitch_at(1000, 500), second = hitch_at(2000, 500);
	struct event_stacks failed = about(second);

	sample(about(first), 30, "0x1a0@libz.so.1 inflate@libz.so.1 " START);
	assert_non_null(strstr(
		stacks_advice(&store, &first, TID).s,
		"addr2line -Cfe libz.so.1 0x1a0 on an unstripped copy with the build id beef"));
	assert_string_equal(stacks_advice(&store, &second, TID).s, "");
	for (failed.failure = 1; failed.failure < STACK_FAILURES; failed.failure++) {
		feed(failed, NULL, 0, 0);
		assert_non_null(strstr(stacks_advice(&store, &second, TID).s, "unknown: "));
	}
}

/* The advice may be pasted into root's shell, and anyone can choose a file's name. */
static void advice_holds_no_command_from_a_name(void **state)
{
	struct hitch hitch = hitch_at(1000, 500);

	sample(about(hitch), 30, "0x1a0@x;reboot;$(id) " START);
	assert_non_null(strstr(stacks_advice(&store, &hitch, TID).s, "addr2line -Cfe FILE 0x1a0 "));
}

static void a_hitch_has_only_its_own_threads_and_time(void **state)
{
	struct hitch hitch = hitch_at(1000, 500);
	struct event_stacks bystander = about(hitch), holder = about(hitch_at(1200, 0));

	bystander.tid = bystander.waiter_tid = TID + 1;
	holder.tid = TID + 2;
	holder.waiting = 1;
	sample(about(hitch_at(500, 510)), 50, "before@game");
	sample(about(hitch_at(1490, 500)), 50, "after@game");
	sample(bystander, 50, "elsewhere@game");
	assert_string_equal(stacks_running_in(&store, &hitch, TID).s, "");
	assert_string_equal(stacks_running_in(&store, &hitch, TID + 1).s, "");
	sample(holder, 1,
	       "futex_wait@[kernel] pthread_mutex_lock@libc.so.6 std::mutex::lock@game flush@game");
	assert_string_equal(stacks_waiting_in(&store, &hitch, TID + 2).s, "flush");
	/* An earlier wait says nothing of a deadlock. */
	assert_string_equal(stacks_waiting_in(&store, NULL, TID + 2).s, "");
	holder.until_ns += 10 * NS_PER_S;
	sample(holder, 1, "save@game");
	assert_string_equal(stacks_waiting_in(&store, NULL, TID + 2).s, "save");
	assert_string_equal(stacks_running_in(&store, &hitch, TID + 2).s, "");
}

static void a_tree_with_a_hole_is_cut_there(void **state)
{
	struct hitch hitch = hitch_at(1000, 500);
	struct event_stacks header = about(hitch);
	struct whole_stack stack = parse("inner@game middle@game outer@game");
	struct fact_list facts = { 0 };

	tree_write(&facts, &header, &stack, 1, 30);
	for (size_t i = 0; i < facts.count; i++)
		if (facts.items[i].kind != EVENT_STACK_FRAME ||
		    facts.items[i].stack_frame.depth != 1)
			stacks_note(&store, &facts.items[i]);
	assert_string_equal(stacks_running_in(&store, &hitch, TID).s, "");
	free(facts.items);
}

static struct hitch kept[101];

static void keep_all(void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		stacks_keep(&store, &kept[i]);
}

static void kept_hitches_keep_their_stacks_through_a_long_run(void **state)
{
	char text[64];

	store.keep_all = keep_all;
	/* The last is a low frame rate, which lasts from the 200th second to the 1000th. */
	for (uint64_t i = 0; i < ARRAY_SIZE(kept); i++)
		kept[i] = i < 100 ? hitch_at(1000 * i, 200) : hitch_at(200000, 800000);
	for (int second = 0; second < 10 * STACKS_RECORDS_MAX; second++) {
		snprintf(text, sizeof(text), "f%d@game main@game",
			 second / 200 % 5 && second < 1000 ? -1 : second);
		sample(about(hitch_at(1000 * (uint64_t)second, second < 100 ? 200 : 500)), 20,
		       text);
		assert_true(store.record_count <= STACKS_RECORDS_MAX);
	}
	for (int i = 0; i <= 100; i++) {
		snprintf(text, sizeof(text), "f%d, called from main", i < 100 ? i : -1);
		assert_string_equal(stacks_running_in(&store, &kept[i], TID).s, text);
	}
	assert_int_equal(store.evicted, 0);
}

static void the_store_is_bounded_even_if_all_is_wanted(void **state)
{
	static struct whole_stack stack = { .depth = STACK_DEPTH_MAX };
	uint64_t offset = 0;

	store.keep_all = keep_all;
	for (uint64_t i = 0; i < 1000; i++) {
		kept[i % 100] = hitch_at(1000 * (i % 100), 200 + i % 100);
		for (size_t at = 0; at < stack.depth; at++)
			stack.frames[at].offset = ++offset;
		feed(about(kept[i % 100]), &stack, 1, 1);
		assert_true(HASH_COUNT(store.frames) <= STACKS_FRAMES_MAX + STACK_DEPTH_MAX);
	}
	assert_true(store.evicted > 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, clear, clear)
	const struct CMUnitTest tests[] = {
		TEST(random_stacks_survive_as_facts),
		TEST(the_function_is_the_one_that_tells_most),
		TEST(a_function_is_named_only_with_most_of_the_samples),
		TEST(a_stack_of_the_kernel_alone_does_not_hide_the_program),
		TEST(advice_resolves_an_offset_or_says_why_not),
		TEST(advice_holds_no_command_from_a_name),
		TEST(a_hitch_has_only_its_own_threads_and_time),
		TEST(a_tree_with_a_hole_is_cut_there),
		TEST(kept_hitches_keep_their_stacks_through_a_long_run),
		TEST(the_store_is_bounded_even_if_all_is_wanted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
