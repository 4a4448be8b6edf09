/* The rules on work that is refused, wrong, late or wasted. */
#include "tests/unit/scene.h"

#define FIRST "findings.0."

static void assert_culprit(const char *rule, const char *side, const char *task)
{
	assert_found(rule);
	assert_is(FIRST "blame", side);
	assert_is(FIRST "task.name", task);
}

static void create(int32_t by, uint32_t resource)
{
	trip(US(200), GPU_RESOURCE_CREATE_2D, by, .resource = resource, .word = { 0, 1, 8, 8 });
}

static void release(int32_t by, uint32_t resource)
{
	trip(US(200), GPU_RESOURCE_UNREF, by, .resource = resource);
}

static void knock_on_errors_are_folded_into_the_refusal(void **state)
{
	for (unsigned int traits = PLAIN; traits <= PROBE; traits += PROBE) {
		scene_start(traits);
		for (int i = 0; i < 3; i++) {
			refuse(GPU_ERR_OUT_OF_MEMORY, GPU_RESOURCE_CREATE_2D, OTHER, .resource = 5);
			refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_RESOURCE_ATTACH_BACKING, OTHER,
			       .resource = 5);
			pass(SECONDS(20));
			refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_RESOURCE_UNREF, FLIPPER,
			       .resource = 5);
		}
		assert_culprit("error-response", "host", "other");
		assert_is(FIRST "command", "RESOURCE_CREATE_2D");
		assert_has(FIRST "message", "ERR_OUT_OF_MEMORY");
		assert_has(FIRST "advice", "max_hostmem");
		assert_number(FIRST "count", 3);
		assert_number(FIRST "folded", 6);
		assert_number(CONTROL "errors", 9);
	}
}

static void an_unrelated_error_is_its_own_finding(void **state)
{
	scene_start(PROBE);
	refuse(GPU_ERR_UNSPEC, GPU_RESOURCE_MAP_BLOB, .resource = 5);
	refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_SET_SCANOUT, .resource = 6);
	assert_found("error-response error-response");
	assert_has("findings.command=RESOURCE_MAP_BLOB.advice", "page size");
	assert_has("findings.command=SET_SCANOUT.advice", "lose its state");
}

static void a_host_that_lost_its_state_is_one_finding(void **state)
{
	scene_start(PROBE);
	for (int i = 0; i < 5; i++) {
		refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_SET_SCANOUT, APP, .resource = 5);
		refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_RESOURCE_FLUSH, APP, .resource = 5);
	}
	assert_culprit("error-response", "host", "app");
	assert_is(FIRST "reply", "ERR_INVALID_RESOURCE_ID");
	refuse(GPU_ERR_INVALID_CONTEXT_ID, GPU_SUBMIT_3D, OTHER, .context = 2);
	refuse(GPU_ERR_INVALID_CONTEXT_ID, GPU_SUBMIT_3D, HOG, .context = 3);
	assert_found("error-response");
	assert_has(FIRST "message",
		   "lost its resources and contexts, and refused 12 commands from 3 processes");
	assert_is(FIRST "task", "null");
}

static void errors_that_are_far_apart_are_no_loss_of_state(void **state)
{
	scene_start(PROBE);
	refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_SET_SCANOUT, APP, .resource = 5);
	pass(SECONDS(120));
	refuse(GPU_ERR_INVALID_RESOURCE_ID, GPU_SET_SCANOUT, OTHER, .resource = 6);
	assert_number(FIRST "count", 2);
	assert_has(FIRST "message", "The host refused SET_SCANOUT");
}

static void set_scanout(uint32_t scanout, uint32_t resource)
{
	trip(MS(1), GPU_SET_SCANOUT, .resource = resource, .word = { 0, 0, 64, 64, scanout });
}

static void draw(uint32_t resource, uint64_t length_ns)
{
	for (uint64_t i = 0; i < length_ns / MS(100); i++) {
		trip(MS(1), GPU_RESOURCE_FLUSH, .resource = resource, .word = { 0, 0, 64, 64 });
		pass(MS(99));
	}
}

static void a_display_that_is_off_is_reported_only_if_it_is_drawn_to(void **state)
{
	scene_start(PROBE);
	/* Another head may have been on since before the trace. */
	set_scanout(1, 0);
	draw(5, SECONDS(3));
	set_scanout(0, 5);
	draw(5, SECONDS(3));
	for (int i = 0; i < 2; i++) {
		set_scanout(0, 0);
		draw(5, MS(1500));
		set_scanout(0, 5);
	}
	set_scanout(0, 0);
	pass(SECONDS(5));
	assert_found("");
	draw(5, SECONDS(3));
	assert_culprit("scanout-off", "guest", "app");
	assert_number(FIRST "evidence.scanout", 0);
	assert_number(FIRST "evidence.flushes", 30);
}

static void replies_with_data_and_cursor_replies_are_no_errors(void **state)
{
	scene_start(PLAIN);
	scene_trip(MS(1), GPU_OK_EDID, (struct order){ GPU_GET_EDID });
	scene_trip(MS(1), 0x11fe, (struct order){ 0x777 });
	trip(MS(1), GPU_MOVE_CURSOR);
	assert_found("");
	assert_is(CURSOR "replies.0.reply", "OK_NODATA");
	assert_number(CONTROL "replies.reply=0x11fe.count", 1);
	assert_number(CONTROL "commands.type=0x777.latency_ns.count", 1);
}

static void misuse_of_an_id_is_an_error(void **state)
{
	static const struct {
		uint32_t types[3], context, resource;
		const char *words;
	} cases[] = {
		{ { GPU_GET_EDID, GPU_RESOURCE_CREATE_2D, GPU_RESOURCE_CREATE_3D },
		  0,
		  5,
		  "creates resource 5" },
		{ { GPU_RESOURCE_CREATE_2D, GPU_RESOURCE_UNREF, GPU_RESOURCE_UNREF },
		  0,
		  5,
		  "releases resource 5" },
		{ { GPU_RESOURCE_CREATE_2D, GPU_RESOURCE_UNREF, GPU_RESOURCE_FLUSH },
		  0,
		  5,
		  "uses resource 5" },
		{ { GPU_CTX_CREATE, GPU_SUBMIT_3D, GPU_CTX_CREATE }, 3, 0, "creates context 3" },
		{ { GPU_CTX_CREATE, GPU_CTX_DESTROY, GPU_SUBMIT_3D }, 3, 0, "uses context 3" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scene_start(PROBE);
		for (int step = 0; step < 3; step++)
			trip(MS(1), cases[i].types[step], step == 2 ? OTHER : APP,
			     .context = cases[i].context, .resource = cases[i].resource);
		assert_culprit("object-lifetime", "guest", "other");
		assert_has(FIRST "message", cases[i].words);
	}
}

static void old_objects_and_reused_ids_are_no_misuse(void **state)
{
	scene_start(PROBE);
	trip(MS(1), GPU_CTX_ATTACH_RESOURCE, .context = 3, .resource = 5);
	for (int i = 0; i < 3; i++) {
		release(APP, 5);
		trip(MS(1), GPU_CTX_DESTROY, .context = 3);
		create(OTHER, 5);
		trip(MS(1), GPU_CTX_CREATE, OTHER, .context = 3);
	}
	trip(MS(1), GPU_RESOURCE_CREATE_2D, .device = 1, .resource = 5);
	assert_found("");
	assert_number("objects.resources", 2);
}

static void a_missed_release_or_create_is_no_misuse(void **state)
{
	for (int marked = 0; marked <= 1; marked++) {
		scene_start(PROBE);
		create(APP, 5);
		release(APP, 6);
		if (marked)
			lose(4, MS(1));
		reclaim(&(struct order){ 0 }, 2);
		send(GPU_RESOURCE_UNREF, .resource = 5, .unseen = true);
		send(GPU_RESOURCE_CREATE_2D, .resource = 6, .unseen = true);
		pass(MS(2));
		create(APP, 5);
		release(APP, 6);
		assert_found(marked ? "events-lost" : "");
		assert_number(COUNTER "seqnos_missing", 2);
	}
}

/* Keeps @depth commands in flight; the first ones may have been queued before monitoring began. */
static void keep_busy(size_t depth, bool begun, uint64_t length_ns)
{
	struct order orders[64];
	size_t next = 0;

	for (size_t i = 0; i < depth; i++)
		orders[i] = send(GPU_TRANSFER_TO_HOST_3D, i % 10 ? OTHER : APP, .unseen = begun);
	for (; next < length_ns / MS(5); next++) {
		pass(MS(5));
		answer(orders[next % depth]);
		orders[next % depth] = send(GPU_TRANSFER_TO_HOST_3D, next % 10 ? OTHER : APP);
	}
	for (size_t i = 0; i < depth; i++)
		answer(orders[(next + i) % depth]);
}

static void a_backlog_names_who_queues_most(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		scene_start(traits);
		keep_busy(30, false, MS(1200));
		assert_culprit("queue-backlog", "guest", "other");
	}
}

static void a_backlog_older_than_the_monitor_is_found(void **state)
{
	scene_start(PLAIN);
	keep_busy(62, true, SECONDS(3));
	assert_culprit("queue-backlog", "guest", "other");
	assert_number(CONTROL "depth_max", 62);
	assert_number(CONTROL "blame.handling_ns", 0);
}

static void a_burst_or_a_shallow_queue_is_no_backlog(void **state)
{
	scene_start(PLAIN);
	keep_busy(60, false, MS(500));
	keep_busy(15, false, SECONDS(5));
	assert_found("");
}

static void flip(int count, uint64_t latency_ns)
{
	for (int i = 0; i < count; i++) {
		trip(latency_ns, GPU_RESOURCE_FLUSH);
		pass(MS(15));
	}
}

static void slow_flushes_name_the_work_ahead_of_them(void **state)
{
	scene_start(SCHED);
	flip(100, MS(1));
	for (int i = 0; i < 10; i++) {
		struct order decode = send(GPU_SUBMIT_3D, OTHER), flush;

		pass(MS(1));
		flush = send(GPU_RESOURCE_FLUSH);
		pass(MS(24));
		answer(decode);
		pass(MS(1));
		answer(flush);
	}
	assert_culprit("slow-present", "host", "app");
	assert_has(FIRST "detail", "behind SUBMIT_3D from other");
	assert_has(FIRST "advice", "display path");
}

static void flushes_of_whole_frames_point_to_vsync(void **state)
{
	scene_start(SCHED);
	flip(20, MS(33));
	assert_has(FIRST "advice", "vsync");
}

static void a_frame_is_as_long_as_the_guests_mode_says_unless_it_is_set(void **state)
{
	for (int i = 0; i < 3; i++) {
		scene_start_with(SCHED, i == 2 ? "slow-present.frame=16.7ms" : "");
		if (i)
			happen(.kind = EVENT_DISPLAY, .display.refresh_mhz = 120000);
		flip(20, MS(12));
		assert_found(i == 1 ? "slow-present" : "");
	}
}

static void a_few_slow_flushes_are_normal(void **state)
{
	scene_start(PLAIN);
	flip(3, MS(40));
	pass(SECONDS(10));
	for (int i = 0; i < 30; i++) {
		flip(32, MS(1));
		flip(1, MS(40));
	}
	assert_found("");
}

static void alternate(uint64_t fenced_ns, uint64_t unfenced_ns)
{
	for (int i = 0; i < 100; i++) {
		trip(i % 4 ? MS(2) : fenced_ns, GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		trip(i % 4 ? MS(1) : unfenced_ns, GPU_RESOURCE_FLUSH);
		pass(MS(12));
	}
}

static void only_a_peak_of_fenced_replies_at_10_ms_is_polling(void **state)
{
	scene_start(PLAIN);
	alternate(MS(10), MS(1));
	assert_found("fence-polling");
	assert_is(FIRST "blame", "host");
	assert_is("total.verdict.status", "healthy");
	scene_start(PLAIN);
	alternate(MS(10), MS(10));
	assert_found("");
	scene_start(PLAIN);
	alternate(MS(14), MS(1));
	assert_found("");
	/* A GPU that is the bottleneck spreads them evenly, from 4 ms up. */
	for (uint64_t longest_ms = 12, seed = 1; longest_ms <= 16; longest_ms++) {
		scene_start(PLAIN);
		for (int i = 0; i < 1000; i++)
			trip(MS(4) + dice(&seed, MS(longest_ms - 4)), GPU_SUBMIT_3D,
			     .flags = GPU_FLAG_FENCE);
		assert_found("");
	}
}

/* For 70 s, 20 times a second: other keeps a new resource, and app may make and free one. */
static void gain(bool beside_app, bool frees_an_old_one)
{
	for (uint32_t i = 1; i <= 1400; i++) {
		create(OTHER, 10000 + i);
		if (frees_an_old_one)
			release(FLIPPER, 5000 + i);
		if (beside_app) {
			create(APP, 1);
			release(APP, 1);
		}
		pass(MS(50));
	}
}

static void a_leak_is_credited_only_where_it_is_certain(void **state)
{
	scene_start(PROBE);
	gain(true, false);
	assert_culprit("resource-leak", "guest", "other");
	assert_number(FIRST "evidence.resources", 1400);
	scene_start(PLAIN);
	gain(false, false);
	assert_culprit("resource-leak", "guest", "other");
	scene_start(PLAIN);
	gain(true, false);
	assert_found("resource-leak");
	assert_is(FIRST "task", "null");
}

static void replacing_old_resources_or_loading_a_level_is_no_leak(void **state)
{
	scene_start(PROBE);
	gain(true, true);
	assert_found("");
	scene_start(PROBE);
	for (uint32_t i = 1; i <= 3000; i++)
		create(APP, i);
	pass(SECONDS(90));
	create(APP, 3001);
	assert_found("");
}

static void repeat(uint32_t type, unsigned int rate, unsigned int seconds)
{
	for (unsigned int i = 0; i < rate * seconds; i++) {
		trip(US(200), type, OTHER);
		if (type == GPU_RESOURCE_CREATE_3D)
			answer(send(GPU_RESOURCE_UNREF, OTHER));
		pass(NS_PER_S / rate - US(200));
	}
}

static void rates_give_advice_only_when_high_and_lasting(void **state)
{
	static const struct {
		uint32_t type;
		unsigned int rate, seconds;
		const char *rule;
	} cases[] = {
		{ GPU_RESOURCE_CREATE_3D, 120, 11, "resource-churn" },
		{ GPU_RESOURCE_CREATE_3D, 90, 20, "" },
		{ GPU_RESOURCE_CREATE_3D, 1000, 3, "" },
		{ GPU_TRANSFER_FROM_HOST_3D, 60, 2, "sync-readback" },
		{ GPU_TRANSFER_FROM_HOST_3D, 20, 20, "" },
		{ GPU_TRANSFER_TO_HOST_3D, 60, 2, "" },
		{ GPU_RESOURCE_FLUSH, 200, 6, "unpaced-frames" },
		{ GPU_RESOURCE_FLUSH, 110, 20, "" },
		{ GPU_RESOURCE_FLUSH, 1000, 3, "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scene_start(PLAIN);
		repeat(cases[i].type, cases[i].rate, cases[i].seconds);
		assert_found(cases[i].rule);
		assert_is("total.verdict.status", "healthy");
		if (*cases[i].rule)
			assert_culprit(cases[i].rule, "guest", "other");
	}
}

static void slow_readbacks_count_by_their_time_unless_they_are_few(void **state)
{
	scene_start(PLAIN);
	for (int i = 0; i < 6; i++)
		trip(MS(500), GPU_TRANSFER_FROM_HOST_3D);
	assert_found("");
	for (int i = 0; i < 30; i++)
		trip(MS(100), GPU_TRANSFER_FROM_HOST_3D);
	assert_culprit("sync-readback", "guest", "app");
}

static void settings_move_a_threshold(void **state)
{
	scene_start_with(PLAIN, "unpaced-frames.refresh=144");
	repeat(GPU_RESOURCE_FLUSH, 200, 6);
	assert_found("");
	scene_start_with(PLAIN, "-all");
	trip(SECONDS(5), GPU_RESOURCE_FLUSH);
	assert_found("");
	assert_is("total.verdict.status", "unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(knock_on_errors_are_folded_into_the_refusal),
		scene_test(an_unrelated_error_is_its_own_finding),
		scene_test(errors_that_are_far_apart_are_no_loss_of_state),
		scene_test(a_host_that_lost_its_state_is_one_finding),
		scene_test(a_display_that_is_off_is_reported_only_if_it_is_drawn_to),
		scene_test(replies_with_data_and_cursor_replies_are_no_errors),
		scene_test(misuse_of_an_id_is_an_error),
		scene_test(old_objects_and_reused_ids_are_no_misuse),
		scene_test(a_missed_release_or_create_is_no_misuse),
		scene_test(a_backlog_names_who_queues_most),
		scene_test(a_backlog_older_than_the_monitor_is_found),
		scene_test(a_burst_or_a_shallow_queue_is_no_backlog),
		scene_test(slow_flushes_name_the_work_ahead_of_them),
		scene_test(flushes_of_whole_frames_point_to_vsync),
		scene_test(a_frame_is_as_long_as_the_guests_mode_says_unless_it_is_set),
		scene_test(a_few_slow_flushes_are_normal),
		scene_test(only_a_peak_of_fenced_replies_at_10_ms_is_polling),
		scene_test(a_leak_is_credited_only_where_it_is_certain),
		scene_test(replacing_old_resources_or_loading_a_level_is_no_leak),
		scene_test(rates_give_advice_only_when_high_and_lasting),
		scene_test(slow_readbacks_count_by_their_time_unless_they_are_few),
		scene_test(settings_move_a_threshold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
