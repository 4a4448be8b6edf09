/* Hitches: their causes, the gaps that are none, and freezes that have not ended. */
#include "tests/unit/frames_scene.h"

#define GAP_NS MS(400)

static void assert_no_hitch(void)
{
	pass(SECONDS(3));
	assert_number("hitches.count", 0);
	assert_found("");
}

static void a_program_that_computes(void **state)
{
	begin_frame();
	pass(GAP_NS);
	flip();
	assert_hitch("cpu", APP);
	assert_number(HITCH "duration_ns", GAP_NS + PACE_NS);
	assert_number(HITCH "pace_ns", PACE_NS);
	assert_is(HITCH "blame", "guest");
	assert_is("findings.0.message", "The display froze for 420 ms: app (100) was computing");
}

/* Each helper asks the next, and the last one does the work. */
static void a_chain_of_waits_leads_to_its_end_and_the_path_covers_the_gap(void **state)
{
	uint64_t at_ns;
	const json_t *step;
	size_t index;

	begin_frame();
	for (int32_t tid = HELPER; tid <= HELPER + 20; tid++) {
		hand_over(tid);
		pass(MS(1));
	}
	pass(GAP_NS);
	for (int32_t tid = HELPER + 19; tid >= HELPER; tid--) {
		hand_over(tid);
		pass(MS(1));
	}
	hand_over(APP);
	flip();
	assert_hitch("cpu", HELPER + 20);
	assert_length(HITCH "path", HITCH_STEPS_MAX);
	at_ns = scene_integer(HITCH "start_ns");
	json_array_foreach(at(HITCH "path"), index, step) {
		assert_int_equal(json_integer_value(json_object_get(step, "start_ns")), at_ns);
		at_ns += (uint64_t)json_integer_value(json_object_get(step, "duration_ns"));
	}
	assert_int_equal(at_ns,
			 scene_integer(HITCH "start_ns") + scene_integer(HITCH "duration_ns"));
}

static void a_waker_answers_only_for_the_time_that_it_was_waited_for(void **state)
{
	begin_frame();
	wake(HOG);
	run(0, HOG, END_RUNNABLE);
	pass(GAP_NS);
	run(1, IDLE, END_SLEEPING);
	pass(MS(2));
	wake_by(0, HOG, APP);
	run(0, IDLE, END_SLEEPING);
	run(1, APP, END_RUNNABLE);
	flip();
	assert_hitch("cpu", APP);
}

static void a_thread_that_reads_in_many_small_pieces(void **state)
{
	begin_frame();
	hand_over(LOADER);
	for (int i = 0; i < 2000; i++) {
		pass(US(20));
		run(1, IDLE, END_BLOCKED);
		pass(US(180));
		happen(.kind = EVENT_DISK_DONE, .cpu = 1);
		timer_runs(LOADER);
	}
	hand_over(APP);
	flip();
	assert_hitch("io", LOADER);
	assert_has("findings.0.message", "waiting for its thread");
}

static void an_interruptible_sleep_is_io_only_if_a_disk_ends_it(void **state)
{
	begin_frame();
	run(1, IDLE, END_SLEEPING);
	pass(GAP_NS);
	happen(.kind = EVENT_DISK_DONE, .cpu = 1);
	timer_runs(APP);
	flip();
	assert_hitch("io", APP);

	begin_frame();
	run(1, IDLE, END_SLEEPING);
	for (int i = 0; i < 200; i++) {
		pass(MS(2));
		happen(.kind = EVENT_DISK_DONE, .cpu = 1);
	}
	pass(US(100));
	timer_runs(APP);
	flip();
	draw(40);
	assert_no_hitch();
}

static void lose_cpu_to(int32_t holder)
{
	begin_frame();
	run(1, holder, END_PREEMPTED);
	pass(GAP_NS);
	run(1, APP, END_SLEEPING);
	flip();
}

static void a_quota_is_not_put_down_to_the_monitor_that_ran_meanwhile(void **state)
{
	for (int quota = 0; quota <= 1; quota++) {
		begin_frame();
		run(1, HOG, END_PREEMPTED);
		pass(GAP_NS);
		run(1, APP, END_SLEEPING);
		happen(.kind = EVENT_TASK_RENAME, .task = { .name = "vgpumon", .tid = HOG });
		flip();
		if (quota)
			happen(.kind = EVENT_THROTTLED, .throttled = { GAP_NS, APP });
		draw(40);
		assert_has(HITCH "advice", quota ? "cpu.max" : "the monitor itself");
	}
}

static void a_hog_a_quota_and_a_stop_signal(void **state)
{
	lose_cpu_to(HOG);
	assert_hitch("cpu-wait", HOG);
	assert_found("hitch");

	lose_cpu_to(IDLE);
	assert_hitch("throttled", APP);

	/* On a busy CPU, only the cgroup's own counter shows the quota. */
	lose_cpu_to(HOG);
	happen(.kind = EVENT_THROTTLED, .throttled = { GAP_NS, APP });
	assert_hitch("throttled", APP);

	begin_frame();
	run(1, IDLE, END_STOPPED);
	pass(GAP_NS);
	timer_runs(APP);
	flip();
	assert_hitch("stopped", APP);
}

static void the_finding_that_cost_the_most_time_comes_first(void **state)
{
	lose_cpu_to(HOG);
	for (int i = 0; i < 2; i++) {
		draw(40);
		timer_runs(APP);
		pass(GAP_NS * 3 / 4);
		flip();
	}
	draw(40);
	assert_has("findings.0.message", "froze 2 times");
	assert_has("findings.0.advice", "perf record -g -t 100");
	assert_has("total.verdict.text", "computing");
	assert_is("findings.0.ongoing", "false");
	assert_number("findings.0.last_ns", scene.now_ns - 40 * PACE_NS);

	timer_runs(APP);
	run(1, IDLE, END_STOPPED);
	pass(MS(1200));
	assert_is("findings.0.ongoing", "true");
	assert_has("findings.0.advice", "kill -CONT 100");
}

static void nobody_is_named_of_many_who_shared_the_cpu(void **state)
{
	begin_frame();
	for (int i = 0; i < 40; i++) {
		run(1, HELPER + i % 4, END_PREEMPTED);
		pass(MS(10));
	}
	run(1, APP, END_PREEMPTED);
	flip();
	assert_hitch("cpu-wait", 0);
}

static void a_cpu_that_the_host_may_have_taken_blames_nobody(void **state)
{
	begin_frame();
	happen(.kind = EVENT_STEAL, .steal = { 0, 1 });
	pass(GAP_NS);
	flip();
	draw(20);
	happen(.kind = EVENT_STEAL, .steal = { GAP_NS, 1 });
	draw(50);
	assert_hitch("unknown", 0);
	assert_is(HITCH "blame", "null");

	start_drawing(LIVE | SCHED, "");
	wake(APP);
	pass(GAP_NS);
	run(1, APP, END_RUNNABLE);
	flip();
	assert_hitch("unknown", 0);
	assert_has(HITCH "reason", "the host");
}

static void a_wait_for_the_host_names_the_command_and_the_one_ahead(void **state)
{
	struct order heavy, own;

	begin_frame();
	heavy = send(GPU_TRANSFER_TO_HOST_3D, OTHER);
	pass(US(100));
	own = send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	run(1, IDLE, END_SLEEPING);
	pass(GAP_NS);
	worker_answers(heavy, 0);
	pass(MS(2));
	worker_answers(own, APP);
	run(1, APP, END_RUNNABLE);
	flip();
	assert_hitch("host", 0);
	assert_is(HITCH "blame", "host");
	assert_is(HITCH "command.type", "SUBMIT_3D");
	assert_is(HITCH "command.behind.process", "other");
}

static void a_short_pause_of_the_vm_is_one_finding(void **state)
{
	start_drawing(LIVE | SCHED, "");
	freeze(MS(40));
	happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + MS(80));
	freeze(MS(80));
	timer_runs(APP);
	flip();
	assert_hitch("vm-pause", 0);
	assert_found("vm-pause");
}

static void slow_heartbeats_beside_an_idle_gpu_are_no_pause(void **state)
{
	start_drawing(LIVE | SCHED, "");
	pass(SECONDS(3));
	happen(.kind = EVENT_HEARTBEAT);
	freeze(MS(200));
	wake(HELPER);
	run(0, HELPER, END_RUNNABLE);
	run(0, IDLE, END_SLEEPING);
	freeze(MS(300));
	happen(.kind = EVENT_HEARTBEAT);
	assert_no_hitch();
}

static void a_storm_of_switches_does_not_push_the_history_out(void **state)
{
	begin_frame();
	hand_over(LOADER);
	wake(HELPER);
	run(0, HELPER, END_RUNNABLE);
	for (int i = 0; i < 4 * SPANS_MAX; i++) {
		pass(US(3));
		wake_by(0, scene.running[0], HELPER + !(i % 2));
		run(0, HELPER + !(i % 2), END_SLEEPING);
		if (i % 1000 == 0) {
			wake_by(1, LOADER, OTHER);
			run(1, OTHER, END_PREEMPTED);
		} else if (i % 1000 == 400 && scene.running[1] == OTHER) {
			run(1, LOADER, END_SLEEPING);
		}
	}
	if (scene.running[1] == OTHER)
		run(1, LOADER, END_SLEEPING);
	run(0, IDLE, END_SLEEPING);
	hand_over(APP);
	flip();
	assert_hitch("cpu", LOADER);
}

static void a_wait_for_a_timer_is_no_hitch_and_no_frame_time(void **state)
{
	start_drawing(LIVE | SCHED, "");
	pass(GAP_NS);
	draw(40);
	assert_no_hitch();
	assert_number("total.streams.0.frame_ns.max", PACE_NS);
	assert_is("total.streams.0.rate", "50.0");
}

/* A terminal's input comes through a kernel worker. */
static void a_compiler_that_prints_to_a_terminal_is_no_hitch(void **state)
{
	start_drawing(LIVE | SCHED, "");
	timer_runs(HELPER);
	pass(GAP_NS);
	hand_over(FLIPPER);
	wake_by(1, FLIPPER, APP);
	run(1, APP, END_IDLE);
	flip();
	draw(40);
	assert_no_hitch();
}

static void work_after_the_last_frame_is_no_hitch(void **state)
{
	begin_frame();
	pass(GAP_NS);
	flip();
	assert_no_hitch();
}

static void client_computes(int32_t client)
{
	timer_runs(client);
	pass(GAP_NS);
	hand_over(APP);
	flip();
}

static void a_compositor_freezes_only_for_the_client_that_it_was_showing(void **state)
{
	start_drawing(LIVE | SCHED, "");
	draw_for(OTHER, 10);
	client_computes(OTHER);
	draw_for(OTHER, 10);
	assert_hitch("cpu", OTHER);

	start_drawing(LIVE | SCHED, "");
	draw_for(OTHER, 10);
	client_computes(HELPER);
	draw_for(HELPER, 40);
	assert_no_hitch();

	/* The client ends slowly, and the compositor fades its window out. */
	start_drawing(LIVE | SCHED, "");
	draw_for(OTHER, 10);
	client_computes(OTHER);
	draw(40);
	assert_no_hitch();
}

static void a_program_that_is_starting_is_no_hitch(void **state)
{
	start_drawing(LIVE | SCHED, "");
	happen(.kind = EVENT_TASK_NEW, .tid = APP, .task = { "editor", HELPER });
	client_computes(HELPER);
	draw(40);
	assert_no_hitch();

	/* The compositor opens its window. The same delay is a hitch once it has been drawing. */
	for (int frames = 2; frames < 200; frames += 100) {
		start_drawing(LIVE | SCHED, "");
		happen(.kind = EVENT_TASK_NEW, .tid = APP, .task = { "editor", HELPER });
		draw_for(HELPER, frames);
		timer_runs(APP);
		pass(GAP_NS);
		flip();
		draw_for(HELPER, 40);
		assert_number("hitches.count", frames > 2);
	}

	/* The same if the compositor animates the window, and the program has yet to draw. */
	for (int frames = 2; frames < 200; frames += 100) {
		start_drawing(LIVE | SCHED, "");
		happen(.kind = EVENT_TASK_NEW, .tid = OTHER, .task = { "editor", HELPER });
		draw_for(HELPER, 1);
		draw(frames);
		timer_runs(APP);
		pass(GAP_NS);
		flip();
		draw(40);
		assert_number("hitches.count", frames > 2);
	}

	scene_start(LIVE | SCHED);
	pass(SECONDS(1));
	draw(10);
	timer_runs(APP);
	pass(GAP_NS);
	flip();
	draw(40);
	assert_no_hitch();

	/* Once it has a full history of intervals, it has started. */
	scene_start(LIVE | SCHED);
	pass(SECONDS(1));
	draw(20);
	timer_runs(APP);
	pass(GAP_NS);
	flip();
	assert_hitch("cpu", APP);
}

static void client_submits(int32_t client)
{
	worker_answers(send(GPU_SUBMIT_3D, client), 0);
	hand_over(APP);
	flip();
}

static void client_draws(int count)
{
	for (int i = 0; i < count; i++) {
		pass(PACE_NS - MS(2));
		timer_runs(OTHER);
		client_submits(OTHER);
	}
}

static void one_event_in_two_streams_is_one_hitch_of_the_client(void **state)
{
	start_drawing(LIVE | SCHED, "");
	client_draws(50);
	for (int i = 0; i < 2; i++) {
		timer_runs(OTHER);
		pass(GAP_NS + MS(i));
		client_submits(OTHER);
		client_draws(40);
	}
	assert_number("hitches.count", 2);
	assert_is(HITCH "stream", "process");
	assert_is(HITCH "process.name", "other");
	assert_length(HITCH "streams", 2);
	assert_found("hitch");
	assert_is("findings.0.message", "other froze 2 times, for up to 403 ms: it was computing");
}

static void a_freeze_is_reported_while_it_lasts_and_counted_once(void **state)
{
	begin_frame();
	hand_over(LOADER);
	pass(MS(1300));
	assert_found("hitch");
	assert_is(HITCH "ended", "false");
	assert_number(HITCH "task.tid", LOADER);
	assert_has("total.verdict.text", "has been frozen");
	pass(SECONDS(2));
	hand_over(APP);
	flip();
	assert_hitch("cpu", LOADER);
	assert_number("findings.0.count", 1);
	assert_number("hitches.frozen_ns", MS(3300) + PACE_NS);
	assert_number("total.streams.0.frozen_ns", MS(3300) + PACE_NS);
	assert_number("total.streams.0.hitches", 1);
}

static void a_thread_that_was_busy_all_along_does_not_freeze_a_paused_program(void **state)
{
	scene_start(LIVE | SCHED);
	happen(.kind = EVENT_THREAD, .task = { "loader", LOADER, .pid = APP });
	happen(.kind = EVENT_SWITCH, .cpu = 2,
	       .sw = { "swapper/2", "loader", IDLE, LOADER, 120, 120 });
	draw(50);
	assert_no_hitch();
}

static void a_freeze_from_before_the_start_is_found_in_proc(void **state)
{
	uint64_t since_ns;

	scene_start(LIVE | SCHED);
	since_ns = scene.now_ns;
	for (int i = 0; i < 6; i++) {
		pass(MS(250));
		happen(.kind = EVENT_HELD,
		       .held = { since_ns, APP, APP, "app", "", END_STOPPED, .master = 1 });
	}
	assert_number("hitches.count", 1);
	assert_is(HITCH "cause", "stopped");
	assert_is(HITCH "stream", "display");
	assert_is(HITCH "ended", "false");
	pass(SECONDS(1));
	assert_is(HITCH "ended", "true");
}

static void without_scheduler_events_a_gap_is_unknown_and_no_warning(void **state)
{
	scene_start(PLAIN);
	for (int i = 0; i < 80; i++) {
		pass(i == 40 ? GAP_NS : PACE_NS);
		trip(MS(1), GPU_RESOURCE_FLUSH);
	}
	assert_is(HITCH "cause", "unknown");
	assert_has(HITCH "reason", "sched_waking");
	assert_is("findings.0.severity", "advice");
	assert_is("total.verdict.status", "unknown");
}

static void freezes_in_a_row_are_each_a_hitch(void **state)
{
	start_drawing(LIVE | SCHED, "");
	for (int i = 0; i < 5; i++) {
		timer_runs(APP);
		pass(GAP_NS);
		flip();
	}
	draw(40);
	assert_found("hitch");
	assert_number("hitches.count", 5);
	assert_number("total.streams.0.hitches", 5);
}

static void a_quota_is_the_cause_in_the_streams_figures_too(void **state)
{
	lose_cpu_to(HOG);
	happen(.kind = EVENT_THROTTLED, .throttled = { GAP_NS, APP });
	assert_hitch("throttled", APP);
	assert_is("total.streams.0.late_causes.0.cause", "throttled");
	assert_is("total.streams.0.slowest.cause", "throttled");
}

static void a_freeze_that_changes_its_cause_has_one_finding(void **state)
{
	begin_frame();
	pass(MS(1500));
	assert_has("findings.0.message", "computing");
	run(1, IDLE, END_STOPPED);
	pass(SECONDS(4));
	timer_runs(APP);
	flip();
	assert_hitch("stopped", APP);
	assert_found("hitch");
	assert_number("findings.0.count", 1);
}

static void a_freeze_ends_where_its_program_goes_to_rest(void **state)
{
	begin_frame();
	pass(SECONDS(5));
	run(1, IDLE, END_SLEEPING);
	pass(SECONDS(2));
	assert_is(HITCH "ended", "true");
	timer_runs(APP);
	flip();
	assert_hitch("cpu", APP);
	assert_number("findings.0.count", 1);
	/* Its end shows at the first tick after it has slept for as long as a hitch. */
	assert_in_range(scene_integer("hitches.frozen_ns"), SECONDS(5), MS(5120));
	assert_number("total.streams.0.frozen_ns", scene_integer("hitches.frozen_ns"));
	assert_in_range(scene_integer("total.streams.0.time.idle_ns"), MS(1900), MS(2020));
}

static void a_program_that_saves_and_exits_is_taken_back(void **state)
{
	begin_frame();
	pass(MS(1400));
	assert_number("total.streams.0.hitches", 1);
	run(1, IDLE, END_DEAD);
	assert_no_hitch();
	assert_number("total.streams.0.hitches", 0);
}

static void a_display_whose_owner_has_exited_is_not_moving(void **state)
{
	struct order flush;

	begin_frame();
	worker_answers(send(GPU_SET_SCANOUT), 0);
	happen(.kind = EVENT_TASK_EXIT, .tid = APP, .task = { "app", APP });
	run(1, OTHER, END_DEAD);
	flush = send(GPU_RESOURCE_FLUSH, OTHER);
	run(1, IDLE, END_SLEEPING);
	pass(GAP_NS);
	worker_answers(flush, 0);
	assert_no_hitch();
}

static void a_hidden_program_that_keeps_its_pace_is_not_frozen(void **state)
{
	begin_frame();
	for (int i = 0; i < 200; i++) {
		pass(PACE_NS * 3 / 5);
		run(1, IDLE, END_SLEEPING);
		pass(PACE_NS * 2 / 5);
		timer_runs(APP);
	}
	assert_number("hitches.count", 0);
	flip();
	draw(40);
	assert_no_hitch();
}

/* APP, whose frames take most of its pace, wakes @naps times without drawing. */
static void nap_after_heavy_frames(int naps, uint64_t work_ns, uint64_t nap_ns)
{
	begin_frame();
	for (int i = 0; i < 30; i++) {
		pass(PACE_NS - MS(4));
		flip();
		pass(MS(2));
		timer_runs(APP);
	}
	for (int i = 0; i < naps; i++) {
		pass(work_ns);
		run(1, IDLE, END_SLEEPING);
		pass(nap_ns);
		timer_runs(APP);
	}
}

static void naps_excuse_the_work_between_them_and_no_long_stint(void **state)
{
	for (int naps = 4; naps <= 24; naps += 2) {
		nap_after_heavy_frames(naps, PACE_NS - MS(4), PACE_NS);
		flip();
		draw(40);
		assert_no_hitch();

		nap_after_heavy_frames(naps, MS(1), MS(12));
		pass(MS(300));
		flip();
		assert_hitch("cpu", APP);
	}
}

static void a_trace_that_ends_soon_after_a_stop_shows_it(void **state)
{
	begin_frame();
	run(1, IDLE, END_STOPPED);
	pass(GAP_NS);
	analysis_finish(scene.analysis);
	assert_is(HITCH "cause", "stopped");
	assert_is(HITCH "ended", "false");
}

static void hold_programs(uint64_t since_ns, int32_t count)
{
	for (int32_t pid = HELPER; pid < HELPER + count; pid++)
		happen(.kind = EVENT_HELD, .held = { since_ns, pid, pid, "job", "", END_STOPPED });
}

static void many_stopped_programs_are_each_counted_at_most_once(void **state)
{
	uint64_t since_ns;

	scene_start(LIVE | SCHED);
	since_ns = scene.now_ns;
	for (int i = 0; i < 20; i++) {
		pass(MS(250));
		hold_programs(since_ns, GAPS_MAX + 5);
	}
	assert_number("hitches.count", GAPS_MAX);
}

static void a_long_freeze_of_one_program_hides_no_hitch_of_another(void **state)
{
	uint64_t since_ns;

	start_drawing(LIVE | SCHED, "");
	since_ns = scene.now_ns;
	for (int i = 0; i < 30; i++) {
		hold_programs(since_ns, 1);
		draw(5);
		if (i != 20)
			continue;
		wake(APP);
		pass(GAP_NS);
		run(1, APP, END_RUNNABLE);
		flip();
	}
	assert_number("hitches.count", 2);
}

static void many_jobs_of_one_program_are_named_together(void **state)
{
	struct order jobs[8], own;

	begin_frame();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = send(GPU_TRANSFER_TO_HOST_3D, OTHER);
	pass(US(100));
	own = send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	run(1, IDLE, END_SLEEPING);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		pass(GAP_NS / ARRAY_SIZE(jobs));
		worker_answers(jobs[i], 0);
	}
	pass(MS(2));
	worker_answers(own, APP);
	run(1, APP, END_RUNNABLE);
	flip();
	assert_hitch("host", 0);
	assert_is(HITCH "command.behind.process", "other");
}

static void the_thresholds_can_be_set(void **state)
{
	static const char *const settings[] = { "hitch.min=500ms", "hitch.ratio=25" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		start_drawing(LIVE | SCHED, settings[i]);
		timer_runs(APP);
		pass(GAP_NS);
		flip();
		draw(40);
		assert_no_hitch();
		assert_number("total.streams.0.late", 1);
	}
}

static void the_longest_hitches_are_kept_and_all_are_counted(void **state)
{
	start_drawing(LIVE | SCHED, "");
	for (int i = 0; i < HITCHES_KEPT + 20; i++) {
		timer_runs(APP);
		pass(MS(200) + MS(i * 7 % 120));
		flip();
		draw(20);
	}
	draw(20);
	assert_number("hitches.count", HITCHES_KEPT + 20);
	assert_length("hitches.worst", HITCHES_KEPT);
	assert_number(HITCH "duration_ns", MS(200 + 119 + 2));
	assert_number("hitches.worst.99.duration_ns", MS(200 + 20 + 2));
}

static void a_freeze_is_listed_while_it_lasts_however_many_were_longer(void **state)
{
	start_drawing(LIVE | SCHED, "");
	for (int i = 0; i < HITCHES_KEPT; i++) {
		timer_runs(APP);
		pass(SECONDS(2));
		flip();
		draw(40);
	}
	timer_runs(APP);
	pass(MS(1500));
	assert_length("hitches.worst", HITCHES_KEPT + 1);
	assert_is("hitches.worst.100.ended", "false");
	flip();
	draw(40);
	assert_number("hitches.count", HITCHES_KEPT + 1);
	assert_length("hitches.worst", HITCHES_KEPT);
}

static void wait_for_the_host(uint64_t length_ns)
{
	struct order order;

	pass(PACE_NS - MS(2));
	timer_runs(APP);
	order = send(GPU_SUBMIT_3D, APP);
	run(1, IDLE, END_SLEEPING);
	pass(length_ns);
	worker_answers(order, APP);
	run(1, APP, END_RUNNABLE);
	flip();
	draw(400);
}

static void a_finding_leaves_out_the_hitches_that_a_stall_explains(void **state)
{
	start_drawing(LIVE | SCHED, "");
	wait_for_the_host(SECONDS(5));
	wait_for_the_host(GAP_NS);
	assert_found("host-stall hitch");
	assert_has("findings.rule=hitch.message", "froze for 420 ms");
}

static void a_finding_does_not_charge_one_stream_with_the_hitches_of_another(void **state)
{
	start_drawing(LIVE | SCHED, "");
	timer_runs(APP);
	hand_over(HELPER);
	pass(MS(200));
	hand_over(APP);
	flip();
	draw(40);
	client_draws(50);
	timer_runs(OTHER);
	hand_over(HELPER);
	pass(GAP_NS);
	hand_over(OTHER);
	client_submits(OTHER);
	client_draws(40);
	assert_found("hitch");
	assert_has("findings.0.message", "other froze for 402 ms, the worst of 2 like it");
}

static void a_pause_can_be_shorter_than_a_tick(void **state)
{
	for (uint64_t phase_ms = 0; phase_ms < 100; phase_ms += 20) {
		start_drawing(LIVE | SCHED, "vm-pause.min=30ms");
		draw((int)phase_ms / 20);
		freeze(MS(10));
		happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + MS(40));
		freeze(MS(40));
		timer_runs(APP);
		flip();
		assert_found("vm-pause");
	}
}

static void wake_with_no_flags(int32_t tid)
{
	happen(.kind = EVENT_WAKING, .cpu = 1, .tid = scene.running[1], .irq = IRQ_UNKNOWN,
	       .task.tid = tid);
}

static void with_no_flags_a_waker_is_believed_only_as_it_finishes(void **state)
{
	for (int goes_on = 0; goes_on <= 1; goes_on++) {
		begin_frame();
		hand_over(LOADER);
		pass(GAP_NS);
		wake_with_no_flags(APP);
		pass(goes_on ? MS(20) : US(50));
		run(1, APP, END_SLEEPING);
		flip();
		assert_hitch(goes_on ? "unknown" : "cpu", goes_on ? 0 : LOADER);
	}
}

static void a_pause_is_seen_wherever_the_timers_fact_cuts_it(void **state)
{
	for (int frames = 0; frames < 5; frames++) {
		start_drawing(LIVE | SCHED, "");
		draw(frames);
		freeze(MS(48));
		happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + MS(66));
		freeze(MS(64));
		timer_runs(APP);
		flip();
		assert_hitch("vm-pause", 0);
	}
}

/* The timer falls due on a CPU that has stopped, while the program's CPU runs on for a while. */
static void a_pause_may_stop_the_timers_cpu_first(void **state)
{
	static const struct {
		uint64_t runs_on_ns;
		bool is_pause;
	} cases[] = { { US(10), true }, { MS(2), true }, { MS(30), true }, { MS(90), false } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		start_drawing(LIVE | SCHED, "");
		happen(.kind = EVENT_LATE,
		       .span.until_ns = scene.now_ns + cases[i].runs_on_ns + MS(140));
		freeze(cases[i].runs_on_ns);
		timer_runs(APP);
		freeze(MS(140));
		flip();
		draw(40);
		assert_found(cases[i].is_pause ? "vm-pause" : "hitch");
	}
}

static void a_pause_may_begin_as_the_timer_wakes(void **state)
{
	for (int prio = 0; prio <= 120; prio += 120) {
		start_drawing(LIVE | SCHED, "");
		happen(.kind = EVENT_SWITCH,
		       .sw = { "swapper/0", "timer", IDLE, HELPER, 120, prio });
		happen(.kind = EVENT_SWITCH,
		       .sw = { "timer", "swapper/0", HELPER, IDLE, prio, 120, END_SLEEPING });
		happen(.kind = EVENT_WAKING, .irq = IRQ_HARD, .task.tid = HELPER);
		freeze(MS(110));
		timer_runs(APP);
		assert_found(prio ? "" : "vm-pause");
	}
}

static void the_holder_is_that_of_the_workers_longest_wait(void **state)
{
	struct order order;

	begin_frame();
	order = send(GPU_SUBMIT_3D, APP);
	run(1, IDLE, END_SLEEPING);
	run(0, HOG, END_RUNNABLE);
	wake(REPLIER);
	pass(GAP_NS);
	run(0, REPLIER, END_SLEEPING);
	run(0, OTHER, END_PREEMPTED);
	pass(MS(4));
	run(0, REPLIER, END_SLEEPING);
	answer(order);
	assert_is("total.slowest.0.cpu_holder.name", "hog");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_program_that_computes),
		scene_test(a_pause_is_seen_wherever_the_timers_fact_cuts_it),
		scene_test(a_pause_may_begin_as_the_timer_wakes),
		scene_test(a_pause_may_stop_the_timers_cpu_first),
		scene_test(the_holder_is_that_of_the_workers_longest_wait),
		scene_test(with_no_flags_a_waker_is_believed_only_as_it_finishes),
		scene_test(a_freeze_is_listed_while_it_lasts_however_many_were_longer),
		scene_test(a_finding_leaves_out_the_hitches_that_a_stall_explains),
		scene_test(a_finding_does_not_charge_one_stream_with_the_hitches_of_another),
		scene_test(a_pause_can_be_shorter_than_a_tick),
		scene_test(a_chain_of_waits_leads_to_its_end_and_the_path_covers_the_gap),
		scene_test(a_waker_answers_only_for_the_time_that_it_was_waited_for),
		scene_test(a_thread_that_reads_in_many_small_pieces),
		scene_test(an_interruptible_sleep_is_io_only_if_a_disk_ends_it),
		scene_test(a_hog_a_quota_and_a_stop_signal),
		scene_test(a_quota_is_not_put_down_to_the_monitor_that_ran_meanwhile),
		scene_test(the_finding_that_cost_the_most_time_comes_first),
		scene_test(nobody_is_named_of_many_who_shared_the_cpu),
		scene_test(a_cpu_that_the_host_may_have_taken_blames_nobody),
		scene_test(a_wait_for_the_host_names_the_command_and_the_one_ahead),
		scene_test(a_short_pause_of_the_vm_is_one_finding),
		scene_test(slow_heartbeats_beside_an_idle_gpu_are_no_pause),
		scene_test(a_storm_of_switches_does_not_push_the_history_out),
		scene_test(a_wait_for_a_timer_is_no_hitch_and_no_frame_time),
		scene_test(a_compiler_that_prints_to_a_terminal_is_no_hitch),
		scene_test(work_after_the_last_frame_is_no_hitch),
		scene_test(a_compositor_freezes_only_for_the_client_that_it_was_showing),
		scene_test(a_program_that_is_starting_is_no_hitch),
		scene_test(one_event_in_two_streams_is_one_hitch_of_the_client),
		scene_test(a_freeze_is_reported_while_it_lasts_and_counted_once),
		scene_test(a_thread_that_was_busy_all_along_does_not_freeze_a_paused_program),
		scene_test(a_freeze_from_before_the_start_is_found_in_proc),
		scene_test(without_scheduler_events_a_gap_is_unknown_and_no_warning),
		scene_test(freezes_in_a_row_are_each_a_hitch),
		scene_test(a_quota_is_the_cause_in_the_streams_figures_too),
		scene_test(a_freeze_that_changes_its_cause_has_one_finding),
		scene_test(a_freeze_ends_where_its_program_goes_to_rest),
		scene_test(a_program_that_saves_and_exits_is_taken_back),
		scene_test(a_display_whose_owner_has_exited_is_not_moving),
		scene_test(a_hidden_program_that_keeps_its_pace_is_not_frozen),
		scene_test(naps_excuse_the_work_between_them_and_no_long_stint),
		scene_test(a_trace_that_ends_soon_after_a_stop_shows_it),
		scene_test(many_stopped_programs_are_each_counted_at_most_once),
		scene_test(a_long_freeze_of_one_program_hides_no_hitch_of_another),
		scene_test(many_jobs_of_one_program_are_named_together),
		scene_test(the_thresholds_can_be_set),
		scene_test(the_longest_hitches_are_kept_and_all_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
