/* host-stall, ring-full, fence-overdue, vm-pause and events-lost. */
#include "tests/unit/scene.h"

#define STALL "findings.rule=host-stall."
#define FULL "findings.rule=ring-full."
#define OVERDUE "findings.rule=fence-overdue."
#define SUBMIT_FENCED GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE

static const unsigned int every_kind[] = { PLAIN, NO_SEQNO, SCHED | PROBE, LIVE | NO_SEQNO,
					   LIVE | SCHED };

static void start_working(unsigned int traits)
{
	scene_start(traits);
	trip(MS(1), GPU_RESOURCE_FLUSH);
	trip(MS(1), GPU_MOVE_CURSOR);
	pass(MS(10));
}

static void stay_stuck(int32_t device, const char *function, uint64_t length_ns)
{
	struct event event = { .kind = EVENT_STUCK,
			       .stuck = { scene.now_ns, "app", "", APP, device } };

	snprintf(event.stuck.function, sizeof(event.stuck.function), "%s", function);
	for (uint64_t i = 0; i < length_ns / MS(200); i++) {
		pass(MS(200));
		scene_feed(event);
	}
}

static void a_hang_is_announced_within_two_seconds_and_at_its_end(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(every_kind); i++) {
		struct order first;
		uint64_t since_ns;

		start_working(every_kind[i]);
		since_ns = scene.now_ns;
		first = send(GPU_TRANSFER_TO_HOST_2D, OTHER);
		pass(SECONDS(3));
		assert_int_equal(scene.announced_count, 1);
		assert_in_range(scene.announced[0].time_ns - since_ns, SECONDS(1), SECONDS(2));
		assert_is(STALL "active", "true");
		assert_is(STALL "blame", "host");
		assert_is(STALL "task.name", "other");
		assert_is(STALL "command", "TRANSFER_TO_HOST_2D");
		assert_is("window.verdict.status", "error");
		assert_number(CONTROL "oldest.age_ns", SECONDS(3));

		answer(first);
		pass(MS(200));
		assert_int_equal(scene.announced_count, 2);
		assert_false(scene.announced[1].active);
		assert_found("host-stall");
		assert_number(STALL "count", 1);
		assert_number(STALL "time_ns", since_ns);
		assert_number(STALL "evidence.silent_ns", SECONDS(3));
		assert_is("total.verdict.ended", "true");
		assert_is(STALL "ongoing", "false");
	}
}

static void one_slow_command_and_silence_are_no_faults(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(every_kind); i++) {
		start_working(every_kind[i]);
		trip(MS(900), GPU_RESOURCE_FLUSH);
		pass(SECONDS(30));
		assert_is("window.verdict.status", "unknown");
		freeze(SECONDS(3600));
		trip(MS(1), GPU_RESOURCE_FLUSH);
		assert_found("");
		assert_is("total.verdict.status", "healthy");
	}
}

static void a_stall_counts_from_the_last_reply(void **state)
{
	struct order orders[5];

	start_working(PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		orders[i] = send(GPU_SUBMIT_3D);
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		pass(MS(800));
		answer(orders[i]);
	}
	assert_found("");
}

static void a_lost_reply_on_either_queue_is_no_stall(void **state)
{
	static const uint32_t types[] = { GPU_RESOURCE_FLUSH, GPU_MOVE_CURSOR };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(every_kind); i++) {
		struct order order;

		start_working(every_kind[i / 2]);
		order = send(types[i % 2]);
		lose(1, MS(5));
		reclaim(&order, 1);
		pass(SECONDS(4));
		assert_found("events-lost");
		assert_number(CONTROL "in_flight", 0);
	}
}

static void a_later_reply_or_the_ring_shows_an_unmarked_lost_reply(void **state)
{
	static const struct order kinds[] = { { GPU_RESOURCE_FLUSH },
					      { GPU_MOVE_CURSOR },
					      { SUBMIT_FENCED } };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		start_working(PLAIN);
		scene_send(kinds[i]);
		reclaim(&kinds[i], 1);
		pass(MS(5));
		scene_trip(MS(1), GPU_OK_NODATA, kinds[i]);
		pass(SECONDS(4));
		assert_found("");
	}
}

static void a_loss_that_only_the_kernel_counted_is_no_stall(void **state)
{
	start_working(LIVE);
	send(GPU_RESOURCE_FLUSH);
	pass(MS(200));
	happen(.kind = EVENT_HEARTBEAT, .heartbeat.lost = 3);
	pass(SECONDS(4));
	assert_found("events-lost");
	assert_number("health.lost_events", 3);
}

static void a_loss_is_counted_once_and_hides_no_later_hang(void **state)
{
	start_working(LIVE);
	lose(40, MS(5));
	pass(MS(100));
	send(GPU_RESOURCE_FLUSH);
	happen(.kind = EVENT_HEARTBEAT, .heartbeat.lost = 50);
	pass(SECONDS(2));
	assert_found("host-stall events-lost");
	assert_number("health.lost_events", 50);
	assert_number("health.gaps", 1);
}

static void a_reply_stamped_before_its_command_is_no_stall(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		start_working(traits);
		handle(&(struct order){ SUBMIT_FENCED, .seqno = 2, .fence_id = 1 }, GPU_OK_NODATA);
		pass(US(20));
		send(SUBMIT_FENCED);
		pass(SECONDS(4));
		assert_found("");
		assert_number(COUNTER "commands_written_off", 1);
	}
}

static void blindness_is_neither_health_nor_a_hang(void **state)
{
	start_working(LIVE | SCHED);
	send(GPU_RESOURCE_FLUSH);
	happen(.kind = EVENT_GAP, .span = { scene.now_ns + SECONDS(60), 0, "tracing was off" });
	pass(SECONDS(59));
	assert_found("events-lost");
	assert_is("window.verdict.status", "warning");
	assert_has("findings.0.message", "tracing was off");
	pass(SECONDS(20));
	trip(MS(1), GPU_RESOURCE_FLUSH);
	assert_is("window.verdict.status", "healthy");
}

static void a_hang_older_than_the_monitor_is_found(void **state)
{
	for (int32_t device = -1; device <= 0; device++) {
		scene_start(LIVE | SCHED);
		happen(.kind = EVENT_DEVICE, .device.change = DEVICE_FOUND);
		stay_stuck(device, "virtio_gpu_queue_fenced_ctrl_buffer", MS(1600));
		assert_found("host-stall ring-full");
		assert_is(STALL "task.name", "app");
		assert_is(STALL "blame", "host");
		pass(SECONDS(1));
		assert_is(STALL "active", "false");
		assert_is(FULL "active", "false");
	}
}

static void a_blocked_task_is_no_hang_while_replies_flow(void **state)
{
	struct event stuck = { .kind = EVENT_STUCK,
			       .stuck = { 1, "app", "virtio_gpu_wait_ioctl", APP, 0 } };

	start_working(LIVE);
	for (int i = 0; i < 20; i++) {
		trip(MS(200), GPU_SUBMIT_3D, OTHER);
		scene_feed(stuck);
	}
	assert_found("");
}

static void a_hang_seen_in_two_ways_is_one_finding(void **state)
{
	start_working(LIVE);
	send(SUBMIT_FENCED);
	stay_stuck(-1, "virtio_gpu_wait_ioctl", SECONDS(3));
	assert_found("host-stall");
}

static void an_unbound_device_ends_its_hang(void **state)
{
	start_working(LIVE);
	send(GPU_RESOURCE_FLUSH);
	pass(SECONDS(2));
	happen(.kind = EVENT_DEVICE, .device = { scene.now_ns + MS(200), 0, DEVICE_RESET });
	pass(MS(300));
	assert_is(STALL "active", "false");
	scene.rings[0][GPU_CONTROL] = (struct ring){ 0, 64 };
	trip(MS(1), GPU_GET_DISPLAY_INFO);
	pass(SECONDS(3));
	assert_number(STALL "count", 1);
	assert_number(COUNTER "device_resets", 1);
	assert_number(COUNTER "commands_written_off", 1);
}

static void a_starved_reply_worker_is_the_guests_fault(void **state)
{
	start_working(LIVE | SCHED);
	send(GPU_RESOURCE_FLUSH);
	run(0, HOG, END_RUNNABLE);
	wake(REPLIER);
	stay_stuck(0, "virtio_gpu_wait_ioctl", SECONDS(3));
	assert_found("guest-delay");
	assert_is("findings.0.task.name", "hog");
	assert_is("total.verdict.blame", "guest");
}

static void a_worker_seen_before_a_loss_hides_no_hang(void **state)
{
	scene_start(SCHED);
	wake(REPLIER);
	pass(US(10));
	run(0, REPLIER, END_RUNNABLE);
	trip(MS(1), GPU_RESOURCE_FLUSH);
	lose(5, MS(1));
	pass(MS(10));
	send(GPU_RESOURCE_FLUSH);
	pass(SECONDS(2));
	assert_found("host-stall events-lost");
}

static void symptoms_are_folded_into_each_devices_stall(void **state)
{
	struct order orders[40];

	start_working(PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		orders[i] = send(GPU_RESOURCE_FLUSH, .device = (int32_t)i % 2);
	pass(SECONDS(3));
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		answer(orders[i]);
	pass(SECONDS(1));
	assert_found("host-stall host-stall");
	assert_number("findings.device=0.folded", 20);
	assert_number("findings.device=1.folded", 20);
}

static void fill_ring(struct order kind, uint64_t length_ns)
{
	struct order first = scene_send(kind);

	kind.by = OTHER;
	while (scene.rings[0][kind.type == GPU_MOVE_CURSOR].free)
		scene_send(kind);
	scene_probe(&kind);
	pass(length_ns);
	answer(first);
	scene_queue(kind);
}

static void a_full_ring_names_who_filled_it(void **state)
{
	for (int i = 0; i < 3; i++) {
		start_working(i == 2 ? NO_SEQNO | PROBE : SCHED);
		fill_ring((struct order){ i == 1 ? GPU_MOVE_CURSOR : GPU_SUBMIT_3D }, MS(130));
		assert_found("ring-full");
		assert_is(FULL "task.name", "other");
		assert_is(FULL "blame", i == 2 ? "null" : "host");
		assert_has(FULL "message", i == 1 ? "cursor" : "control");
		assert_number(FULL "evidence.full_ns", MS(130));

		start_working(i == 2 ? NO_SEQNO | PROBE : PLAIN);
		fill_ring((struct order){ i == 1 ? GPU_MOVE_CURSOR : GPU_SUBMIT_3D }, MS(90));
		assert_found("");
	}
}

static void a_slow_submitter_is_no_full_ring(void **state)
{
	struct order order = { GPU_SUBMIT_3D };

	start_working(NO_SEQNO | PROBE);
	scene_probe(&order);
	pass(MS(300));
	answer(scene_queue(order));
	assert_found("");
}

static void overtake(uint64_t length_ns)
{
	for (uint64_t i = 0; i < length_ns / MS(100); i++) {
		pass(MS(99));
		trip(MS(1), GPU_RESOURCE_FLUSH);
	}
}

static void an_overtaken_fence_is_overdue(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		struct order order;

		start_working(traits);
		order = send(SUBMIT_FENCED, .by = OTHER, .context = 7);
		overtake(MS(1900));
		assert_found("");
		overtake(MS(500));
		assert_found("fence-overdue");
		assert_is(OVERDUE "severity", "warning");
		assert_is(OVERDUE "task.name", "other");
		assert_is(OVERDUE "blame", "host");
		assert_number(OVERDUE "evidence.context", 7);
		answer(order);
		pass(MS(200));
		assert_is(OVERDUE "active", "false");
	}
}

static void a_pause_takes_the_blame_for_what_it_held_up(void **state)
{
	for (unsigned int live = 0; live <= LIVE; live += LIVE) {
		struct order order;

		start_working(SCHED | live);
		order = send(SUBMIT_FENCED);
		trip(MS(1), GPU_RESOURCE_FLUSH);
		if (live)
			happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + SECONDS(8));
		freeze(SECONDS(8));
		pass(MS(1));
		overtake(MS(500));
		answer(order);
		assert_found("vm-pause");
		assert_is("findings.0.blame", "host");
		assert_number("findings.0.evidence.pause_ns", SECONDS(8) + MS(1));
		assert_number("findings.0.folded", 1);
	}
}

static void a_woken_task_shows_a_pause_too(void **state)
{
	start_working(SCHED);
	wake(OTHER);
	freeze(SECONDS(2));
	run(0, OTHER, END_RUNNABLE);
	assert_found("vm-pause");
}

static void a_late_timer_is_no_pause_while_cpus_have_events(void **state)
{
	start_working(LIVE | SCHED);
	happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + SECONDS(2));
	for (int i = 0; i < 10; i++) {
		freeze(MS(200));
		happen(.kind = EVENT_OTHER);
	}
	assert_found("");
}

static void real_time_tasks_on_every_cpu_are_no_pause(void **state)
{
	struct order order;

	start_working(SCHED);
	order = send(GPU_RESOURCE_FLUSH);
	run(0, RT_HOG, END_RUNNABLE);
	run(1, RT_HOG + 1, END_RUNNABLE);
	wake(REPLIER);
	freeze(SECONDS(2));
	run(0, REPLIER, END_SLEEPING);
	answer(order);
	assert_found("guest-delay");
	assert_is("findings.0.task.name", "rt-hog");
}

static void a_pause_is_unchecked_where_it_cannot_be_seen(void **state)
{
	start_working(PLAIN);
	assert_has("total.verdict.unchecked", "vm-pause");
	start_working(LIVE);
	assert_has("total.verdict.checked", "vm-pause");
	assert_has("total.verdict.unchecked", "guest-delay");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_hang_is_announced_within_two_seconds_and_at_its_end),
		scene_test(one_slow_command_and_silence_are_no_faults),
		scene_test(a_stall_counts_from_the_last_reply),
		scene_test(a_lost_reply_on_either_queue_is_no_stall),
		scene_test(a_later_reply_or_the_ring_shows_an_unmarked_lost_reply),
		scene_test(a_loss_that_only_the_kernel_counted_is_no_stall),
		scene_test(a_loss_is_counted_once_and_hides_no_later_hang),
		scene_test(a_reply_stamped_before_its_command_is_no_stall),
		scene_test(blindness_is_neither_health_nor_a_hang),
		scene_test(a_hang_older_than_the_monitor_is_found),
		scene_test(a_blocked_task_is_no_hang_while_replies_flow),
		scene_test(a_hang_seen_in_two_ways_is_one_finding),
		scene_test(an_unbound_device_ends_its_hang),
		scene_test(a_starved_reply_worker_is_the_guests_fault),
		scene_test(a_worker_seen_before_a_loss_hides_no_hang),
		scene_test(symptoms_are_folded_into_each_devices_stall),
		scene_test(a_full_ring_names_who_filled_it),
		scene_test(a_slow_submitter_is_no_full_ring),
		scene_test(an_overtaken_fence_is_overdue),
		scene_test(a_pause_takes_the_blame_for_what_it_held_up),
		scene_test(a_woken_task_shows_a_pause_too),
		scene_test(a_late_timer_is_no_pause_while_cpus_have_events),
		scene_test(real_time_tasks_on_every_cpu_are_no_pause),
		scene_test(a_pause_is_unchecked_where_it_cannot_be_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
