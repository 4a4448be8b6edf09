/* Input lag. APP is the display server, OTHER a client or a terminal, and HELPER its program. */
#include "tests/unit/frames_scene.h"

static void start_desktop(void)
{
	start_drawing(LIVE | SCHED, "");
	happen(.kind = EVENT_INPUT_PROBE, .probe.installed = 1);
	happen(.kind = EVENT_THREAD, .task = { "t500", HELPER, .pid = HELPER });
	pass(SECONDS(2));
}

/* The server reads a press, and sends it to OTHER, which is then running. */
static void press(void)
{
	happen(.kind = EVENT_INPUT, .cpu = 1, .irq = IRQ_HARD, .input = { 1, 1 });
	timer_runs(APP);
	pass(MS(1));
	hand_over(OTHER);
}

/* The running task writes to a terminal and sleeps, and a worker wakes @reader. */
static void write_to(int32_t reader)
{
	happen(.kind = EVENT_WORK_QUEUED, .cpu = 1, .tid = scene.running[1],
	       .work.id = (uint64_t)reader);
	hand_over(FLIPPER);
	happen(.kind = EVENT_WORK_BEGIN, .cpu = 1, .tid = FLIPPER, .work.id = (uint64_t)reader);
	wake_by(1, FLIPPER, reader);
	run(1, reader, END_IDLE);
}

/* OTHER hands over a frame, and 3 ms later it shows. */
static void show(void)
{
	pass(MS(1));
	hand_over(APP);
	flip();
}

static void a_press_is_late_from_the_limit_on(void **state)
{
	for (int through_terminal = 0; through_terminal <= 1; through_terminal++) {
		for (uint64_t work_ms = 6; work_ms < 2500; work_ms += work_ms < 250 ? 10 : 400) {
			start_desktop();
			press();
			if (through_terminal)
				write_to(HELPER);
			pass(MS(work_ms));
			if (through_terminal)
				write_to(OTHER);
			show();
			pass(SECONDS(2));
			assert_number("total.input.presses", 1);
			assert_number("presses.0.lag_ns", MS(work_ms + 4));
			assert_found(work_ms + 4 >= 200 ? "input-lag" : "");
			if (work_ms + 4 < 200)
				continue;
			assert_is(HITCH "stream", "input");
			assert_number(HITCH "process.pid", through_terminal ? HELPER : OTHER);
			assert_number(HITCH "task.tid", through_terminal ? HELPER : OTHER);
		}
	}
}

/* The press wakes the server on its way to sleep. It either sleeps on, or is back at once. */
static void a_wake_up_that_overtakes_the_servers_sleep_loses_no_press(void **state)
{
	for (int sleeps_on = 0; sleeps_on <= 1; sleeps_on++) {
		start_desktop();
		timer_runs(APP);
		pass(MS(1));
		happen(.kind = EVENT_INPUT, .irq = IRQ_HARD, .input = { 1, 1 });
		happen(.kind = EVENT_WAKING, .irq = IRQ_HARD, .task.tid = APP);
		pass(MS(1));
		run(1, IDLE, END_SLEEPING);
		pass(MS(sleeps_on ? 50 : 1));
		if (sleeps_on)
			timer_runs(APP);
		else
			run(1, APP, END_PREEMPTED);
		hand_over(OTHER);
		/* Another window draws, which would answer a press that went no further. */
		pass(MS(1));
		wake(APP);
		run(0, APP, END_RUNNABLE);
		worker_answers(send(GPU_SET_SCANOUT), 0);
		worker_answers(send(GPU_RESOURCE_FLUSH), 0);
		pass(MS(400));
		show();
		pass(SECONDS(2));
		assert_found(sleeps_on ? "" : "input-lag");
	}
}

/* LOADER reads the server's input, as in Xorg. A timer wakes the server before either has run. */
static void a_press_waits_with_its_reader_whoever_wakes_the_server(void **state)
{
	for (uint64_t timer_ms = 10; timer_ms < 600; timer_ms += 80) {
		start_desktop();
		timer_runs(HELPER);
		happen(.kind = EVENT_INPUT, .cpu = 1, .tid = HELPER, .irq = IRQ_HARD,
		       .input = { 1, 1 });
		happen(.kind = EVENT_WAKING, .cpu = 1, .tid = HELPER, .irq = IRQ_HARD,
		       .task.tid = LOADER);
		pass(MS(timer_ms));
		happen(.kind = EVENT_WAKING, .cpu = 1, .tid = HELPER, .irq = IRQ_HARD,
		       .task.tid = APP);
		pass(MS(600 - timer_ms));
		run(1, LOADER, END_SLEEPING);
		pass(MS(1));
		run(1, APP, END_SLEEPING);
		hand_over(OTHER);
		show();
		pass(SECONDS(2));
		assert_number("presses.0.lag_ns", MS(604));
		assert_is(HITCH "cause", "cpu-wait");
		assert_number(HITCH "task.tid", HELPER);
	}
}

static void a_terminals_own_redraw_is_not_its_programs_answer(void **state)
{
	start_desktop();
	press();
	wake_by(1, OTHER, APP);
	write_to(HELPER);
	run(0, APP, END_RUNNABLE);
	worker_answers(send(GPU_SET_SCANOUT), 0);
	worker_answers(send(GPU_RESOURCE_FLUSH), 0);
	pass(MS(400));
	write_to(OTHER);
	show();
	pass(SECONDS(2));
	assert_number("presses.0.lag_ns", MS(404));
}

static void an_ignored_key_and_one_that_starts_a_job_have_no_lag(void **state)
{
	start_desktop();
	press();
	write_to(HELPER);
	run(1, IDLE, END_SLEEPING);
	pass(MS(300));
	/* The next key is echoed at once, and its job prints later. */
	press();
	write_to(HELPER);
	write_to(OTHER);
	show();
	timer_runs(HELPER);
	pass(SECONDS(2));
	write_to(OTHER);
	show();
	pass(SECONDS(2));
	assert_found("");
	assert_number("total.input.presses", 2);
	assert_number("total.input.answered", 1);
	assert_is("presses.0.lag_ns", "null");
}

static void a_click_may_be_slow_at_its_release(void **state)
{
	start_desktop();
	press();
	show();
	pass(MS(80));
	timer_runs(APP);
	hand_over(OTHER);
	pass(MS(400));
	show();
	pass(SECONDS(2));
	assert_is("findings.0.message", "1 of 1 presses took 403 ms to show: other was computing");
}

static void fast_typing_hides_no_lag_and_makes_no_earlier_key_late(void **state)
{
	for (uint64_t work_ms = 300; work_ms < 1500; work_ms += 400) {
		start_desktop();
		for (int key = 0; key < 30; key++) {
			press();
			show();
			pass(MS(60));
		}
		press();
		pass(MS(work_ms));
		show();
		pass(SECONDS(3));
		assert_number("total.input.presses", 31);
		assert_number("total.input.late", 1);
	}
}

/* The server is awake, so no handover shows, and the press stays open in the terminal. */
static void what_a_terminal_writes_later_is_not_the_same_press(void **state)
{
	for (uint64_t later_ms = 150; later_ms < 500; later_ms += 50) {
		start_desktop();
		press();
		run(0, APP, END_RUNNABLE);
		for (int key = 0; key < 2; key++) {
			write_to(HELPER);
			write_to(OTHER);
			pass(MS(1));
			run(1, IDLE, END_SLEEPING);
			worker_answers(send(GPU_SET_SCANOUT), 0);
			worker_answers(send(GPU_RESOURCE_FLUSH), 0);
			run(0, APP, END_IDLE);
			pass(MS(later_ms));
			wake_by(0, APP, OTHER);
			run(1, OTHER, END_RUNNABLE);
		}
		run(0, IDLE, END_SLEEPING);
		run(1, IDLE, END_SLEEPING);
		pass(SECONDS(2));
		assert_number("total.input.answered", 1);
		assert_number("total.input.late", 0);
	}
}

/* The client's last handover changes nothing on screen, so its gap outlasts the display's. */
static void a_clients_rest_before_a_late_press_is_no_freeze(void **state)
{
	for (uint64_t rest_ms = 550; rest_ms < 2500; rest_ms += 150) {
		start_desktop();
		draw_for(OTHER, 40);
		pass(PACE_NS);
		timer_runs(OTHER);
		hand_over(APP);
		run(1, IDLE, END_SLEEPING);
		pass(MS(rest_ms));
		press();
		pass(MS(700));
		show();
		draw_for(OTHER, 30);
		pass(SECONDS(2));
		assert_found("input-lag");
		assert_number("hitches.count", 1);
	}
}

/* A worker's flushes with no flip look like the text console's. */
static void a_press_reaches_a_server_that_is_awake_whatever_its_last_frame(void **state)
{
	start_desktop();
	for (int i = 0; i < 8; i++) {
		pass(MS(200));
		run(0, FLIPPER, END_RUNNABLE);
		worker_answers(send(GPU_RESOURCE_FLUSH, FLIPPER), 0);
	}
	timer_runs(APP);
	happen(.kind = EVENT_INPUT, .cpu = 1, .irq = IRQ_HARD, .input = { 1, 1 });
	pass(MS(1));
	hand_over(OTHER);
	pass(MS(400));
	show();
	pass(SECONDS(2));
	assert_found("input-lag");
}

static void a_rest_before_a_late_press_is_no_freeze(void **state)
{
	for (uint64_t rest_ms = 150; rest_ms < 2500; rest_ms += 150) {
		start_desktop();
		draw(30);
		pass(MS(rest_ms));
		press();
		pass(MS(700));
		show();
		draw(30);
		pass(SECONDS(2));
		assert_found("input-lag");
		assert_number("hitches.count", 1);
		assert_number(HITCH "duration_ns", MS(704));
	}
}

/* OTHER is the window manager, which asks the server a few things first. */
static void a_click_that_a_window_manager_passes_on_is_its_programs(void **state)
{
	for (int round_trips = 0; round_trips < 8; round_trips++) {
		start_desktop();
		press();
		for (int i = 0; i < round_trips; i++) {
			pass(MS(1));
			hand_over(APP);
			hand_over(OTHER);
		}
		hand_over(APP);
		hand_over(HELPER);
		pass(MS(400));
		show();
		pass(SECONDS(2));
		assert_number(HITCH "process.pid", HELPER);
	}
}

static void a_press_that_is_held_up_is_reported_while_that_lasts(void **state)
{
	start_desktop();
	press();
	write_to(HELPER);
	run(1, IDLE, END_STOPPED);
	pass(MS(1200));
	assert_found("input-lag");
	assert_is(HITCH "ended", "false");
	assert_is(HITCH "cause", "stopped");
	timer_runs(HELPER);
	write_to(OTHER);
	show();
	pass(SECONDS(2));
	assert_number("hitches.count", 1);
	assert_number("total.input.late", 1);
}

static void with_no_probe_there_are_no_figures(void **state)
{
	start_drawing(LIVE | SCHED, "");
	assert_is("total.input", "null");
	assert_has("total.verdict.unchecked", "input-lag");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_press_is_late_from_the_limit_on),
		scene_test(a_wake_up_that_overtakes_the_servers_sleep_loses_no_press),
		scene_test(a_press_waits_with_its_reader_whoever_wakes_the_server),
		scene_test(a_terminals_own_redraw_is_not_its_programs_answer),
		scene_test(an_ignored_key_and_one_that_starts_a_job_have_no_lag),
		scene_test(a_click_may_be_slow_at_its_release),
		scene_test(fast_typing_hides_no_lag_and_makes_no_earlier_key_late),
		scene_test(what_a_terminal_writes_later_is_not_the_same_press),
		scene_test(a_clients_rest_before_a_late_press_is_no_freeze),
		scene_test(a_press_reaches_a_server_that_is_awake_whatever_its_last_frame),
		scene_test(a_rest_before_a_late_press_is_no_freeze),
		scene_test(a_click_that_a_window_manager_passes_on_is_its_programs),
		scene_test(a_press_that_is_held_up_is_reported_while_that_lasts),
		scene_test(with_no_probe_there_are_no_figures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
