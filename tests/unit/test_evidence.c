/* What the verdict may say when events are missing, and where the guest is looked at first. */
#include "tests/unit/scene.h"

#define VERDICT "total.verdict."

static void flip(int count)
{
	for (int i = 0; i < count; i++) {
		trip(MS(1), GPU_RESOURCE_FLUSH);
		pass(MS(15));
	}
}

/* The host answers, and the trace does not have the reply. */
static void flip_unheard(int count)
{
	for (int i = 0; i < count; i++) {
		struct order order = send(GPU_RESOURCE_FLUSH);

		reclaim(&order, 1);
		pass(MS(16));
	}
}

static void assert_unknown(const char *missing)
{
	assert_found("");
	assert_is(VERDICT "status", "unknown");
	assert_has(VERDICT "missing", missing);
	assert_has(VERDICT "advice", "trace-cmd record -e virtio_gpu");
	assert_has(VERDICT "unchecked", "host-stall");
}

static void commands_without_replies_are_no_stall(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		scene_start(traits);
		flip_unheard(100);
		pass(SECONDS(3));
		assert_unknown("replies");
	}
}

static void replies_that_stop_being_recorded_are_no_stall(void **state)
{
	for (unsigned int traits = PLAIN; traits <= LIVE; traits += LIVE) {
		scene_start(traits);
		flip(100);
		flip_unheard(10);
		pass(SECONDS(3));
		assert_unknown("replies");

		/* Once they are back, so is the verdict. */
		flip(700);
		assert_is("window.verdict.status", "healthy");
		send(GPU_RESOURCE_FLUSH);
		pass(SECONDS(2));
		assert_found("host-stall");
	}
}

static void free_descriptors_show_a_stall_without_replies(void **state)
{
	scene_start(PLAIN);
	for (int i = 0; i < 16; i++) {
		send(GPU_RESOURCE_FLUSH);
		pass(MS(100));
	}
	pass(SECONDS(5));
	assert_found("host-stall");
	assert_number("findings.0.evidence.silent_ns", MS(1500));
}

static void a_jump_in_seqnos_withdraws_only_what_was_found_in_it(void **state)
{
	struct order order;

	scene_start(PLAIN);
	flip(10);
	trip(SECONDS(2), GPU_RESOURCE_FLUSH);
	flip(10);
	order = send(GPU_RESOURCE_FLUSH);
	pass(SECONDS(4));
	assert_number("findings.0.count", 2);
	reclaim(&order, 1);
	scene.rings[0][GPU_CONTROL].seqno += 200;
	flip(10);
	assert_number("findings.0.count", 1);
	assert_number("findings.0.evidence.silent_ns", SECONDS(2));
	assert_number(COUNTER "findings_withdrawn", 1);
}

static void a_jump_in_fence_ids_is_a_hole_without_seqnos(void **state)
{
	scene_start(NO_SEQNO);
	trip(MS(1), GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	pass(SECONDS(3));
	scene.last_fence_id += 50;
	trip(MS(1), GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	assert_unknown("commands");
}

static void a_silence_after_which_nothing_resumes_is_no_pause(void **state)
{
	scene_start(SCHED);
	flip(10);
	wake(OTHER);
	freeze(SECONDS(2));
	flip(50);
	assert_unknown("switches");
}

static void a_cpu_that_is_left_out_gives_no_verdict(void **state)
{
	scene_start(SCHED);
	flip(10);
	happen(.kind = EVENT_WAKING, .task = { "other", OTHER, .target_cpu = 2 });
	run(1, OTHER, END_RUNNABLE);
	flip(30);
	assert_is(VERDICT "status", "healthy");

	happen(.kind = EVENT_WAKING, .task = { "hog", HOG, .target_cpu = 3 });
	send(GPU_RESOURCE_FLUSH);
	pass(SECONDS(3));
	assert_unknown("cpus");
}

static void a_file_that_ends_on_an_unanswered_command_is_not_healthy(void **state)
{
	scene_start(PLAIN);
	flip(10);
	send(GPU_SUBMIT_3D);
	pass(MS(20));
	assert_is(VERDICT "status", "healthy");
	assert_length("total.pending", 0);
	pass(MS(280));
	assert_is(VERDICT "status", "unknown");
	assert_has(VERDICT "text", "SUBMIT_3D unanswered for 300 ms");
	assert_number("total.pending.0.age_ns", MS(300));
}

static void slow_flushes_have_no_side_without_wake_ups(void **state)
{
	scene_start_with(PLAIN, "-low-frame-rate");
	run(0, HOG, END_RUNNABLE);
	for (int i = 0; i < 20; i++)
		trip(MS(60), GPU_RESOURCE_FLUSH);
	assert_found("slow-present");
	assert_is(VERDICT "blame", "null");
	assert_is(CONTROL "blame.worker_ns", "null");
	assert_has("findings.0.advice", "sched_waking");
}

/* The worker takes @count replies off the ring, and handles the first. Returns the last command. */
static struct order begin_batch(unsigned int traits, uint32_t count)
{
	struct order first, last;

	scene_start(traits);
	flip(3);
	first = last = send(GPU_GET_DISPLAY_INFO);
	for (uint32_t i = 1; i < count; i++)
		last = send(GPU_RESOURCE_FLUSH);
	pass(MS(1));
	wake(REPLIER);
	run(0, REPLIER, END_RUNNABLE);
	reclaim(&first, count);
	handle(&first, GPU_OK_DISPLAY_INFO);
	pass(US(30));
	return last;
}

static void a_reply_worker_blocked_in_a_reply_is_the_guests_fault(void **state)
{
	static const unsigned int kinds[] = { SCHED, SCHED | NO_SEQNO, SCHED | LIVE };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct order first;

		begin_batch(kinds[i], 1);
		run(0, IDLE, END_BLOCKED);
		pass(US(10));
		first = send(GPU_RESOURCE_FLUSH);
		while (scene.rings[0][GPU_CONTROL].free)
			send(GPU_RESOURCE_FLUSH);
		pass(SECONDS(3));
		assert_found(kinds[i] & NO_SEQNO ? "guest-stall" : "guest-stall ring-full");
		assert_is(VERDICT "status", "error");
		assert_is(VERDICT "blame", "guest");
		assert_is("findings.0.task.name", "kworker/0:1");
		if (!(kinds[i] & NO_SEQNO))
			assert_is("findings.1.blame", "guest");

		wake(REPLIER);
		run(0, REPLIER, END_RUNNABLE);
		answer(first);
		assert_number("total.slowest.0.blame.handling_ns", SECONDS(3));
		assert_null(strstr(found(), "host-stall"));
		assert_null(strstr(found(), "guest-delay"));
	}
}

static void a_worker_blocked_in_mid_batch_is_found_though_the_ring_is_empty(void **state)
{
	begin_batch(SCHED, 3);
	pass(MS(50));
	run(0, IDLE, END_BLOCKED);
	pass(SECONDS(2));
	assert_found("guest-stall");
	assert_number(CONTROL "in_flight", 0);
}

static void an_unfinished_batch_is_no_host_stall_even_without_scheduler_events(void **state)
{
	for (int i = 0; i < 4; i++) {
		struct order first;

		scene_start(i % 2 ? LIVE : PLAIN);
		flip(3);
		first = send(GPU_RESOURCE_FLUSH);
		send(GPU_RESOURCE_FLUSH);
		reclaim(&first, 2);
		handle(&first, GPU_OK_NODATA);
		if (i / 2)
			send(GPU_RESOURCE_FLUSH);
		pass(SECONDS(3));
		assert_found("");
		assert_is(VERDICT "status", "unknown");
	}
}

static void a_worker_blocked_in_its_next_work_item_hides_no_host_stall(void **state)
{
	for (int submits = 0; submits <= 1; submits++) {
		begin_batch(SCHED, 1);
		send(GPU_RESOURCE_UNREF, submits ? REPLIER : APP);
		pass(submits ? 0 : MS(10));
		run(0, IDLE, END_BLOCKED);
		pass(SECONDS(3));
		assert_found("host-stall");
	}
}

/* A cheap command, a heavy one @later_ns later, and a flush. The first two share a batch or not. */
static void answer_three(uint64_t later_ns, bool together)
{
	struct order orders[3];

	scene_start(PLAIN);
	flip(1);
	orders[0] = send(GPU_CTX_ATTACH_RESOURCE, OTHER);
	pass(later_ns);
	orders[1] = send(GPU_TRANSFER_TO_HOST_3D, HOG);
	orders[2] = send(GPU_RESOURCE_FLUSH);
	pass(MS(50) - later_ns);
	answer(orders[0]);
	pass(together ? US(5) : MS(1));
	answer(orders[1]);
	pass(MS(1));
	answer(orders[2]);
}

static void replies_that_share_an_interrupt_name_no_slow_command(void **state)
{
	const char *behind = "total.slowest.type=RESOURCE_FLUSH.behind";

	answer_three(US(100), true);
	assert_is(behind, "null");
	assert_is("total.slowest.type=TRANSFER_TO_HOST_3D.behind", "null");
	answer_three(US(100), false);
	assert_has(behind, "CTX_ATTACH_RESOURCE");
	/* The first had the host to itself for 40 ms. */
	answer_three(MS(40), true);
	assert_has(behind, "CTX_ATTACH_RESOURCE");
}

static void a_host_with_no_cursor_queue_is_not_hung(void **state)
{
	scene_start(PLAIN);
	send(GPU_UPDATE_CURSOR);
	flip(200);
	assert_is(VERDICT "status", "healthy");
	assert_has("findings.0.message", "does not serve virtio0's cursor queue");

	scene_start(PLAIN);
	trip(MS(1), GPU_UPDATE_CURSOR);
	send(GPU_MOVE_CURSOR);
	flip(200);
	assert_is(VERDICT "status", "error");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(commands_without_replies_are_no_stall),
		scene_test(replies_that_stop_being_recorded_are_no_stall),
		scene_test(free_descriptors_show_a_stall_without_replies),
		scene_test(a_jump_in_seqnos_withdraws_only_what_was_found_in_it),
		scene_test(a_jump_in_fence_ids_is_a_hole_without_seqnos),
		scene_test(a_silence_after_which_nothing_resumes_is_no_pause),
		scene_test(a_cpu_that_is_left_out_gives_no_verdict),
		scene_test(a_file_that_ends_on_an_unanswered_command_is_not_healthy),
		scene_test(slow_flushes_have_no_side_without_wake_ups),
		scene_test(a_reply_worker_blocked_in_a_reply_is_the_guests_fault),
		scene_test(a_worker_blocked_in_mid_batch_is_found_though_the_ring_is_empty),
		scene_test(an_unfinished_batch_is_no_host_stall_even_without_scheduler_events),
		scene_test(a_worker_blocked_in_its_next_work_item_hides_no_host_stall),
		scene_test(replies_that_share_an_interrupt_name_no_slow_command),
		scene_test(a_host_with_no_cursor_queue_is_not_hung),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
