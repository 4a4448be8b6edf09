/* Waits that look like a choice and are none; and the frames of a display server's clients. */
#include "tests/unit/frames_scene.h"

#define GAP_NS MS(600)

static void assert_none(void)
{
	draw(40);
	pass(SECONDS(3));
	assert_number("hitches.count", 0);
	assert_is("total.verdict.status", "healthy");
}

/* APP, which is running, sleeps on a timer again and again for about @length_ns. */
static void nap(uint64_t length_ns, uint64_t work_ns, uint64_t sleep_ns)
{
	for (uint64_t end_ns = scene.now_ns + length_ns; scene.now_ns < end_ns;) {
		pass(work_ns);
		run(1, IDLE, END_SLEEPING);
		pass(sleep_ns);
		timer_runs(APP);
	}
}

/* @tid gets CPU 2 from idleness, or leaves it to sleep. */
static void third_cpu(int32_t tid, bool arrives)
{
	struct event event = { .kind = EVENT_SWITCH, .cpu = 2, .tid = arrives ? IDLE : tid };

	if (arrives)
		happen(.kind = EVENT_WAKING, .cpu = 2, .irq = IRQ_HARD, .task.tid = tid);
	event.sw = arrives ? (struct event_switch){ "swapper/2", "worker", IDLE, tid, 120, 120 } :
			     (struct event_switch){ "worker", "swapper/2", tid,		IDLE,
						    120,      120,	   END_SLEEPING };
	scene_feed(event);
}

/* APP, which is running, wakes @tid, and that gets CPU 2. */
static void wake_onto_third_cpu(int32_t tid)
{
	wake_by(1, APP, tid);
	happen(.kind = EVENT_SWITCH, .cpu = 2,
	       .sw = { "swapper/2", "worker", IDLE, tid, 120, 120 });
}

static void work_between_naps_is_a_hitch_unless_it_keeps_the_pace(void **state)
{
	for (uint64_t period_ms = 4; period_ms <= 100; period_ms += 4) {
		begin_frame();
		nap(SECONDS(2), MS(period_ms) / 4 * 3, MS(period_ms) / 4);
		flip();
		if (MS(period_ms) == PACE_NS)
			assert_none();
		else
			assert_hitch("cpu", APP);
	}
}

static void a_job_that_slept_while_the_drawer_was_busy_is_still_waited_for(void **state)
{
	begin_frame();
	third_cpu(LOADER, true);
	pass(US(100));
	third_cpu(LOADER, false);
	for (int frame = 0; frame < 30; frame++) {
		flip();
		pass(MS(1));
		timer_runs(APP);
		pass(PACE_NS - MS(3));
	}
	wake_onto_third_cpu(LOADER);
	nap(GAP_NS, US(50), MS(2));
	third_cpu(LOADER, false);
	nap(1, US(50), MS(2));
	flip();
	assert_hitch("cpu", LOADER);
}

static void helper_wakes_loader(void)
{
	wake_by(2, HELPER, LOADER);
	run(0, LOADER, END_PREEMPTED);
	run(0, IDLE, END_SLEEPING);
}

static void a_page_that_is_always_busy_is_waited_for_when_it_falls_silent(void **state)
{
	for (int goes_on_talking = 0; goes_on_talking <= 1; goes_on_talking++) {
		begin_frame();
		third_cpu(HELPER, true);
		for (int frame = 0; frame < 60; frame++) {
			if (frame < 30 || goes_on_talking)
				helper_wakes_loader();
			if (frame < 30) {
				flip();
				pass(PACE_NS - MS(2));
				timer_runs(APP);
			} else {
				nap(1, US(50), PACE_NS);
			}
		}
		helper_wakes_loader();
		flip();
		if (goes_on_talking)
			assert_none();
		else
			assert_hitch("cpu", HELPER);
	}
}

static void polling_is_a_wait_for_the_programs_busy_thread_and_for_no_other(void **state)
{
	for (uint64_t poll_ms = 1; MS(poll_ms) <= PACE_NS; poll_ms += 3) {
		for (int kind = 0; kind < 4; kind++) {
			/* Its own thread; one that wakes it; a bystander; a job that goes on. */
			int32_t worker = kind % 3 ? HELPER : LOADER;

			begin_frame();
			third_cpu(worker, true);
			nap(GAP_NS, US(50), MS(poll_ms));
			if (kind == 1)
				wake_by(2, worker, LOADER);
			if (kind != 3)
				third_cpu(worker, false);
			nap(1, US(50), MS(poll_ms));
			flip();
			if (kind < 2)
				assert_hitch("cpu", worker);
			else
				assert_none();
		}
	}
}

static void work_with_almost_no_naps_is_a_hitch_even_at_the_pace(void **state)
{
	begin_frame();
	nap(SECONDS(2), PACE_NS / 8 * 7, PACE_NS / 8);
	flip();
	assert_hitch("cpu", APP);
}

static void a_job_is_waited_for_however_seldom_the_program_polls(void **state)
{
	for (uint64_t poll_ms = 50; poll_ms <= 250; poll_ms += 50) {
		begin_frame();
		third_cpu(LOADER, true);
		nap(SECONDS(1), US(50), MS(poll_ms));
		third_cpu(LOADER, false);
		nap(1, US(50), MS(poll_ms));
		flip();
		assert_hitch("cpu", LOADER);
	}
}

static void a_short_pause_after_a_freeze_does_not_excuse_it(void **state)
{
	begin_frame();
	pass(GAP_NS);
	flip();
	pass(MS(150));
	assert_hitch("cpu", APP);
}

static void a_trace_that_ends_in_a_wait_for_the_host_is_not_healthy(void **state)
{
	for (uint64_t wait_ms = 300; wait_ms < 1000; wait_ms += 200) {
		begin_frame();
		send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		run(1, IDLE, END_SLEEPING);
		pass(MS(wait_ms));
		analysis_finish(scene.analysis);
		assert_is("total.verdict.status", "unknown");
	}
}

static void a_freeze_stands_up_to_a_later_loss_of_events(void **state)
{
	begin_frame();
	pass(SECONDS(3));
	lose(3, MS(10));
	pass(SECONDS(1));
	flip();
	assert_hitch("cpu", APP);
	assert_in_range(scene_integer(HITCH "duration_ns"), MS(3000), MS(3050));
	assert_in_range(scene_integer("total.streams.0.time.unexplained_ns"), MS(1000), MS(1050));
}

static void a_child_that_the_drawer_runs_between_frames_is_waited_for(void **state)
{
	begin_frame();
	happen(.kind = EVENT_TASK_NEW, .tid = APP, .task = { "convert", HELPER });
	hand_over(HELPER);
	pass(GAP_NS);
	wake_by(1, HELPER, APP);
	run(1, APP, END_DEAD);
	flip();
	assert_hitch("cpu", HELPER);
}

static void polling_is_a_wait_for_the_host_while_a_fence_is_open_or_it_backs_off(void **state)
{
	struct order order;

	begin_frame();
	order = send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	nap(GAP_NS, US(20), MS(1));
	worker_answers(order, 0);
	flip();
	assert_hitch("host", 0);
	assert_is(HITCH "blame", "host");

	for (int grows = 0; grows <= 1; grows++) {
		begin_frame();
		pass(MS(1));
		worker_answers(send(GPU_SUBMIT_3D), 0);
		for (int step = 0; step < 4; step++)
			nap(GAP_NS / 4, US(10), US(160 << grows * step));
		flip();
		if (!grows) {
			assert_none();
			continue;
		}
		assert_hitch("host", 0);
		assert_is(HITCH "blame", "null");
	}
}

static void one_long_rest_among_short_sleeps_is_no_backoff(void **state)
{
	begin_frame();
	pass(MS(1));
	worker_answers(send(GPU_SUBMIT_3D), 0);
	nap(1, US(10), US(100));
	nap(1, MS(1), MS(78));
	nap(1, MS(1), MS(1500));
	nap(1, MS(7), MS(2));
	flip();
	assert_none();
}

static void a_sleep_means_what_its_kernel_function_says(void **state)
{
	static const struct {
		struct event_held held;
		const char *cause, *blame;
	} cases[] = {
		{ { .function = "msleep", .state = END_BLOCKED }, "blocked", "guest" },
		{ { .function = "percpu_rwsem_wait", .state = END_BLOCKED }, "blocked", "guest" },
		{ { .function = "request_wait_answer", .state = END_SLEEPING }, "io", "guest" },
		{ { .function = "do_freezer_trap", .state = END_SLEEPING }, "stopped", "guest" },
		{ { .function = "kvm_async_pf_task_wait_schedule", .state = END_BLOCKED },
		  "memory",
		  "host" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event fact = { .kind = i % 2 ? EVENT_HELD : EVENT_BLOCKED,
				      .held = cases[i].held };

		begin_frame();
		run(1, IDLE, fact.held.state);
		fact.held.since_ns = scene.now_ns;
		fact.held.tid = fact.held.pid = APP;
		pass(GAP_NS / 2);
		scene_feed(fact);
		pass(GAP_NS / 2);
		timer_runs(APP);
		flip();
		assert_hitch(cases[i].cause, APP);
		assert_is(HITCH "blame", cases[i].blame);
	}
}

static void a_worker_that_a_disk_woke_stands_for_the_disk(void **state)
{
	begin_frame();
	run(1, IDLE, END_SLEEPING);
	pass(GAP_NS);
	happen(.kind = EVENT_IRQ, .cpu = 1, .interrupt.name = "virtio3-requests.0");
	timer_runs(FLIPPER);
	wake_by(1, FLIPPER, APP);
	run(1, APP, END_IDLE);
	flip();
	assert_hitch("io", APP);
}

static void stalls_for_memory_are_the_cause_once_they_take_most_of_the_time(void **state)
{
	for (uint64_t percent = 5; percent < 100; percent += 10) {
		begin_frame();
		for (int page = 0; page < 600; page++) {
			happen(.kind = EVENT_MEMORY_BEGIN, .cpu = 1, .tid = APP);
			pass(US(10 * percent));
			happen(.kind = EVENT_MEMORY_END, .cpu = 1, .tid = APP);
			pass(US(1000 - 10 * percent));
		}
		flip();
		assert_hitch(percent > 50 ? "memory" : "cpu", APP);
	}
}

static void an_idle_cpu_is_a_quota_only_if_the_cgroup_says_so(void **state)
{
	for (int throttled = 0; throttled <= 1; throttled++) {
		begin_frame();
		happen(.kind = EVENT_FEATURES);
		run(1, IDLE, END_PREEMPTED);
		pass(GAP_NS);
		run(1, APP, END_RUNNABLE);
		flip();
		if (throttled)
			happen(.kind = EVENT_THROTTLED, .throttled = { GAP_NS, APP });
		assert_hitch(throttled ? "throttled" : "unknown", throttled ? APP : 0);
		assert_int_equal(strstr(shown("findings.0.message"), "quota") != NULL, throttled);
	}
}

static void wait_for_locks(uint64_t length_ns, bool in_circle)
{
	for (uint64_t waited_ns = 0; waited_ns < length_ns; waited_ns += MS(200)) {
		pass(MS(200));
		happen(.kind = EVENT_LOCK_WAIT, .lock_wait = { APP, APP, LOADER });
		if (in_circle)
			happen(.kind = EVENT_LOCK_WAIT, .lock_wait = { LOADER, APP, APP });
	}
}

static void a_mutex_whose_holder_sleeps_blocks_and_a_circle_is_a_deadlock(void **state)
{
	begin_frame();
	hand_over(LOADER);
	run(1, IDLE, END_SLEEPING);
	wait_for_locks(GAP_NS, false);
	timer_runs(LOADER);
	hand_over(APP);
	flip();
	assert_hitch("blocked", APP);
	assert_found("hitch");

	/* The second time, it was deadlocked before the trace began. */
	for (int was_drawing = 1; was_drawing >= 0; was_drawing--) {
		scene_start(LIVE | SCHED);
		happen(.kind = EVENT_THREAD, .task = { "loader", LOADER, .pid = APP });
		if (was_drawing) {
			draw(50);
			timer_runs(APP);
			hand_over(LOADER);
			run(1, IDLE, END_SLEEPING);
		}
		wait_for_locks(SECONDS(2), true);
		assert_found("deadlock");
		assert_is("total.verdict.status", "error");
		assert_has("findings.0.message", "app is deadlocked");
		assert_number("hitches.count", 1);
		assert_is(HITCH "cause", "blocked");
		assert_is(HITCH "ended", "false");
	}
}

/* HELPER keeps the screen moving. OTHER hands over a frame before each, after @submits. */
static void draw_two_windows(int count, int submits, bool other_draws)
{
	for (int frame = 0; frame < count; frame++) {
		uint64_t end_ns = scene.now_ns + MS(40);

		if (other_draws) {
			timer_runs(OTHER);
			for (int i = 0; i < submits; i++) {
				pass(MS(11));
				worker_answers(send(GPU_SUBMIT_3D, OTHER), 0);
			}
			hand_over(APP);
			run(1, IDLE, END_SLEEPING);
		}
		pass(end_ns - scene.now_ns - MS(2));
		timer_runs(HELPER);
		hand_over(APP);
		flip();
	}
}

static void a_program_that_rests_and_then_wakes_a_client_was_waited_for_if_asked(void **state)
{
	const int32_t database = HELPER + 1;

	for (int asks = 0; asks <= 1; asks++) {
		start_drawing(LIVE | SCHED, "");
		timer_runs(database);
		run(1, IDLE, END_SLEEPING);
		draw_two_windows(40, 1, true);
		timer_runs(OTHER);
		if (asks)
			hand_over(database);
		pass(MS(1));
		run(1, IDLE, END_SLEEPING);
		pass(GAP_NS / 2);
		timer_runs(database);
		pass(GAP_NS);
		hand_over(OTHER);
		worker_answers(send(GPU_SUBMIT_3D, OTHER), 0);
		hand_over(APP);
		run(1, IDLE, END_SLEEPING);
		draw_two_windows(40, 1, true);
		pass(SECONDS(3));
		assert_number("total.streams.process=other.hitches", asks);
	}
}

static void a_frame_ends_where_it_is_handed_over_however_many_submissions_it_took(void **state)
{
	for (int submits = 1; submits <= 3; submits++) {
		start_drawing(LIVE | SCHED, "");
		draw_two_windows(100, submits, true);
		assert_in_range(scene_integer("total.streams.process=other.frames"), 100, 102);
	}
}

static void a_client_that_draws_in_software_freezes_while_another_window_moves(void **state)
{
	for (int stopped = 0; stopped <= 1; stopped++) {
		start_drawing(LIVE | SCHED, "");
		draw_two_windows(30, 0, true);
		timer_runs(OTHER);
		run(1, IDLE, stopped ? END_STOPPED : END_SLEEPING);
		draw_two_windows(15, 0, false);
		draw_two_windows(30, 0, true);
		assert_is("total.streams.process=other.rate", "null");
		assert_number("hitches.count", stopped);
		if (stopped)
			assert_is(
				"findings.0.message",
				"other froze for 640 ms: it was stopped by a signal or a debugger");
		else
			assert_number("total.streams.process=other.stills.0.duration_ns", MS(640));
	}
}

/* The server never sleeps for long enough to be woken by OTHER, and answers each of its frames. */
static void draw_for_a_busy_server(int count)
{
	for (int frame = 0; frame < count; frame++) {
		timer_runs(APP);
		pass(MS(1));
		third_cpu(OTHER, true);
		pass(MS(2));
		third_cpu(OTHER, false);
		pass(MS(2));
		wake_onto_third_cpu(OTHER);
		pass(MS(2));
		third_cpu(OTHER, false);
		flip();
		pass(MS(30));
	}
}

/* OTHER falls silent, and the server wakes it after a long spell of work with that many frames. */
static void a_busy_server_holds_up_no_client_while_it_shows_frames(void **state)
{
	for (int frames = 0; frames <= 8; frames++) {
		start_drawing(LIVE | SCHED, "");
		draw_two_windows(30, 0, true);
		timer_runs(APP);
		for (int i = 0; i < frames; i++) {
			pass(MS(15));
			worker_answers(send(GPU_SET_SCANOUT), 0);
			worker_answers(send(GPU_RESOURCE_FLUSH), 0);
		}
		pass(MS(150 - 15 * frames));
		hand_over(OTHER);
		hand_over(APP);
		flip();
		draw_two_windows(30, 0, true);
		pass(SECONDS(2));
		/* One more frame showed what OTHER had last drawn. */
		assert_number("total.streams.process=other.hitches", frames + 1 < 4);
	}
}

static void a_software_clients_frames_show_by_the_answers_of_a_busy_server(void **state)
{
	start_drawing(LIVE | SCHED, "");
	draw_two_windows(30, 0, true);
	draw_for_a_busy_server(30);
	assert_in_range(scene_integer("total.streams.process=other.frames"), 58, 61);
	assert_number("total.streams.process=other.time.idle_ns", 0);
}

static void a_long_job_is_the_cause_while_it_gets_a_third_of_its_cpu(void **state)
{
	for (uint64_t percent = 10; percent < 100; percent += 15) {
		begin_frame();
		for (int turn = 0; turn < 10; turn++) {
			pass(MS(percent));
			run(1, HOG, END_PREEMPTED);
			pass(MS(100 - percent));
			run(1, APP, END_PREEMPTED);
		}
		flip();
		assert_hitch(percent > 33 ? "cpu" : "cpu-wait", percent > 33 ? APP : HOG);
	}
}

static void a_text_console_that_falls_still_is_idle(void **state)
{
	scene_start(LIVE | SCHED);
	for (int frame = 0; frame < 30; frame++) {
		timer_runs(FLIPPER);
		worker_answers(send(GPU_RESOURCE_FLUSH, FLIPPER), 0);
		run(1, IDLE, END_IDLE);
		pass(MS(50));
	}
	pass(SECONDS(3));
	assert_number("total.streams.0.frames", 30);
	assert_number("total.streams.0.time.unexplained_ns", 0);
	assert_is("total.verdict.status", "healthy");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(work_between_naps_is_a_hitch_unless_it_keeps_the_pace),
		scene_test(a_job_that_slept_while_the_drawer_was_busy_is_still_waited_for),
		scene_test(a_page_that_is_always_busy_is_waited_for_when_it_falls_silent),
		scene_test(polling_is_a_wait_for_the_programs_busy_thread_and_for_no_other),
		scene_test(a_program_that_rests_and_then_wakes_a_client_was_waited_for_if_asked),
		scene_test(work_with_almost_no_naps_is_a_hitch_even_at_the_pace),
		scene_test(a_job_is_waited_for_however_seldom_the_program_polls),
		scene_test(a_short_pause_after_a_freeze_does_not_excuse_it),
		scene_test(a_trace_that_ends_in_a_wait_for_the_host_is_not_healthy),
		scene_test(a_freeze_stands_up_to_a_later_loss_of_events),
		scene_test(polling_is_a_wait_for_the_host_while_a_fence_is_open_or_it_backs_off),
		scene_test(a_child_that_the_drawer_runs_between_frames_is_waited_for),
		scene_test(one_long_rest_among_short_sleeps_is_no_backoff),
		scene_test(a_sleep_means_what_its_kernel_function_says),
		scene_test(a_worker_that_a_disk_woke_stands_for_the_disk),
		scene_test(stalls_for_memory_are_the_cause_once_they_take_most_of_the_time),
		scene_test(an_idle_cpu_is_a_quota_only_if_the_cgroup_says_so),
		scene_test(a_mutex_whose_holder_sleeps_blocks_and_a_circle_is_a_deadlock),
		scene_test(a_busy_server_holds_up_no_client_while_it_shows_frames),
		scene_test(a_software_clients_frames_show_by_the_answers_of_a_busy_server),
		scene_test(a_long_job_is_the_cause_while_it_gets_a_third_of_its_cpu),
		scene_test(a_text_console_that_falls_still_is_idle),
		scene_test(a_frame_ends_where_it_is_handed_over_however_many_submissions_it_took),
		scene_test(a_client_that_draws_in_software_freezes_while_another_window_moves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
