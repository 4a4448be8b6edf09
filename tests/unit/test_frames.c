/* What counts as a frame, whose it is, and frames that are late or slow. */
#include "tests/unit/frames_scene.h"

#define DISPLAY "total.streams.0."
#define LOW "findings.rule=low-frame-rate."

static void present(uint32_t before, uint32_t resource, uint32_t x)
{
	pass(MS(10));
	if (before)
		trip(US(100), before, .resource = resource, .word = { 0, 0, 64, 64, 0 });
	trip(US(100), GPU_RESOURCE_FLUSH, .resource = resource, .word = { x, 0, 8, 8 });
}

static void a_repeated_flush_or_another_rectangle_is_no_frame(void **state)
{
	scene_start(PROBE);
	for (uint32_t i = 0; i < 20; i++) {
		present(GPU_SET_SCANOUT, 1 + i % 2, 0);
		if (i)
			present(GPU_TRANSFER_TO_HOST_2D, 1 + i % 2, 0);
	}
	assert_number(DISPLAY "frames", 20);

	/* The trace begins while a compositor is flipping, and it draws before each flush. */
	scene_start(PROBE);
	for (uint32_t i = 0; i < 20; i++) {
		trip(US(100), GPU_SUBMIT_3D);
		present(GPU_SET_SCANOUT, 1 + i % 2, 0);
		present(GPU_SUBMIT_3D, 1 + i % 2, 0);
	}
	assert_number(DISPLAY "frames", 20);

	/* This one draws on the visible buffer. */
	scene_start(PROBE);
	present(GPU_SET_SCANOUT, 1, 0);
	for (int i = 0; i < 19; i++) {
		present(GPU_TRANSFER_TO_HOST_2D, 1, 0);
		trip(US(100), GPU_TRANSFER_TO_HOST_2D, .resource = 1);
		trip(US(100), GPU_RESOURCE_FLUSH, .resource = 1, .word = { 32, 0, 8, 8 });
		present(0, 1, 0);
	}
	assert_number(DISPLAY "frames", 20);
}

static void worker_flips_for(int32_t driver)
{
	struct order flush;

	pass(PACE_NS);
	timer_runs(driver);
	hand_over(FLIPPER);
	worker_answers(send(GPU_SET_SCANOUT, FLIPPER), 0);
	flush = send(GPU_RESOURCE_FLUSH, FLIPPER);
	run(1, IDLE, END_IDLE);
	worker_answers(flush, 0);
}

static void a_display_is_its_drivers_and_not_a_passer_bys(void **state)
{
	scene_start(SCHED);
	for (int i = 0; i < 10; i++)
		worker_flips_for(APP);
	worker_flips_for(OTHER);
	assert_is(DISPLAY "process", "app");
	assert_is("total.scanouts.0.process", "app");
	for (int i = 0; i < 10; i++)
		worker_flips_for(OTHER);
	assert_is(DISPLAY "process", "other");
}

static void the_refresh_rate_comes_from_the_guest(void **state)
{
	start_drawing(SCHED, "");
	assert_is(DISPLAY "refresh_hz", "null");
	for (uint32_t seq = 1; seq < 50; seq++) {
		pass(NS_PER_S / 75);
		happen(.kind = EVENT_VBLANK, .vblank = { 0, seq });
	}
	assert_is(DISPLAY "refresh_hz", "75.0");
	happen(.kind = EVENT_DISPLAY, .display = { 0, 0, 144000 });
	assert_is(DISPLAY "refresh_hz", "144.0");
}

static void compute_and_flip(int count, uint64_t asleep_ns, uint64_t busy_ns)
{
	for (int i = 0; i < count; i++) {
		pass(asleep_ns);
		timer_runs(APP);
		pass(busy_ns);
		flip();
	}
}

/* The program computes for longer than the hog holds it up, but it always does. */
static void a_late_frame_is_charged_to_what_came_on_top_of_a_usual_one(void **state)
{
	scene_start(SCHED);
	compute_and_flip(30, MS(2), MS(26));
	pass(MS(2));
	timer_runs(APP);
	pass(MS(26));
	run(1, HOG, END_PREEMPTED);
	pass(MS(20));
	run(1, APP, END_SLEEPING);
	flip();
	compute_and_flip(1, MS(22), MS(26));
	compute_and_flip(2, MS(2), MS(26));
	assert_number(DISPLAY "late", 1);
	assert_is(DISPLAY "late_causes.0.cause", "cpu-wait");
	assert_number(DISPLAY "late_causes.0.excess_ns", MS(20));
	assert_number(DISPLAY "slowest.task.tid", HOG);
	assert_number("hitches.count", 0);
}

static void a_frame_is_not_measured_across_a_loss(void **state)
{
	start_drawing(SCHED, "");
	timer_runs(APP);
	lose(3, MS(30));
	pass(MS(300));
	flip();
	draw(20);
	assert_number(DISPLAY "frame_ns.max", PACE_NS);
	assert_number(DISPLAY "late", 0);
}

static void a_low_rate_is_a_finding_unless_it_is_by_choice(void **state)
{
	scene_start(SCHED);
	compute_and_flip(30, MS(190), MS(8));
	assert_found("");
	assert_is(DISPLAY "rate", "5.0");

	scene_start(SCHED);
	compute_and_flip(30, MS(8), MS(190));
	assert_found("low-frame-rate");
	assert_is(
		LOW "message",
		"The display showed only 5.0 frames a second for 5.80 s: app (100) was computing");
	assert_has(LOW "detail", "96% computing");
	assert_has(LOW "advice", "in software");

	scene_start_with(SCHED, "low-frame-rate.rate=4");
	compute_and_flip(30, MS(8), MS(190));
	assert_found("");
}

static void a_quota_on_a_busy_cpu_explains_a_low_rate(void **state)
{
	for (int quota = 0; quota <= 1; quota++) {
		start_drawing(LIVE | SCHED, "-guest-delay");
		for (int i = 0; i < 60; i++) {
			timer_runs(APP);
			run(1, HOG, END_PREEMPTED);
			pass(MS(70));
			run(1, APP, END_SLEEPING);
			flip();
			if (quota && i % 3 == 2)
				happen(.kind = EVENT_THROTTLED, .throttled = { MS(210), APP });
		}
		assert_has(LOW "message", quota ? "throttled by a CPU quota" : "by hog");
		assert_has(LOW "detail", quota ? "% throttled" : "% waiting for a CPU");
	}
}

static void a_few_very_slow_frames_are_a_low_rate(void **state)
{
	scene_start(SCHED);
	for (int i = 0; i < 6; i++) {
		timer_runs(APP);
		pass(MS(900));
		flip();
	}
	assert_found("low-frame-rate");
}

static void threads_of_llvmpipe_show_software_rendering(void **state)
{
	struct event arrives = { .kind = EVENT_SWITCH,
				 .cpu = 1,
				 .sw = { "app", "llvmpipe-0", APP, LOADER, 120, 120,
					 END_SLEEPING } };
	struct event leaves = { .kind = EVENT_SWITCH,
				.cpu = 1,
				.sw = { "llvmpipe-0", "app", LOADER, APP, 120, 120,
					END_SLEEPING } };

	start_drawing(SCHED, "");
	for (int i = 0; i < 30; i++) {
		timer_runs(APP);
		wake_by(1, APP, LOADER);
		scene_feed(arrives);
		pass(MS(150));
		wake_by(1, LOADER, APP);
		scene_feed(leaves);
		flip();
	}
	assert_found("low-frame-rate");
	assert_has(LOW "message", "rendering in software");
	assert_is(DISPLAY "software_rendering", "true");
}

static void round_trips(uint32_t type, uint64_t each_ns)
{
	scene_start(SCHED);
	for (int frame = 0; frame < 12; frame++) {
		timer_runs(APP);
		for (int i = 0; i < 5; i++) {
			struct order order = send(type, .flags = GPU_FLAG_FENCE);

			run(1, IDLE, END_SLEEPING);
			pass(each_ns);
			worker_answers(order, APP);
			run(1, APP, END_RUNNABLE);
		}
		flip();
	}
	assert_is(LOW "blame", "host");
}

static void waits_for_the_host_are_told_apart(void **state)
{
	round_trips(GPU_SUBMIT_3D, NS_PER_S / 75);
	assert_has(LOW "message", "75 Hz screen");
	round_trips(GPU_SUBMIT_3D, MS(22));
	assert_null(strstr(shown(LOW "message"), "Hz"));
	round_trips(GPU_TRANSFER_FROM_HOST_3D, MS(22));
	assert_has(LOW "advice", "readback");
	round_trips(GPU_RESOURCE_MAP_BLOB, MS(22));
	assert_has(LOW "advice", "mapping");
}

static void a_burst_of_submissions_is_one_frame_and_streams_are_bounded(void **state)
{
	scene_start(PLAIN);
	for (int frame = 0; frame < 10; frame++) {
		pass(PACE_NS);
		for (int i = 0; i < 3; i++)
			trip(US(200), GPU_SUBMIT_3D, OTHER);
	}
	assert_is("total.streams.0.kind", "process");
	assert_number("total.streams.0.frames", 10);
	for (int i = 0; i < PROCESS_STREAMS_MAX + 4; i++) {
		happen(.kind = EVENT_THREAD, .task = { "client", 1000 + i, .pid = 1000 + i });
		trip(MS(1), GPU_SUBMIT_3D, 1000 + i);
	}
	assert_length("total.streams", PROCESS_STREAMS_MAX);
	assert_number(COUNTER "streams_evicted", 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_repeated_flush_or_another_rectangle_is_no_frame),
		scene_test(a_display_is_its_drivers_and_not_a_passer_bys),
		scene_test(the_refresh_rate_comes_from_the_guest),
		scene_test(a_late_frame_is_charged_to_what_came_on_top_of_a_usual_one),
		scene_test(a_frame_is_not_measured_across_a_loss),
		scene_test(a_low_rate_is_a_finding_unless_it_is_by_choice),
		scene_test(a_quota_on_a_busy_cpu_explains_a_low_rate),
		scene_test(a_few_very_slow_frames_are_a_low_rate),
		scene_test(threads_of_llvmpipe_show_software_rendering),
		scene_test(waits_for_the_host_are_told_apart),
		scene_test(a_burst_of_submissions_is_one_frame_and_streams_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
