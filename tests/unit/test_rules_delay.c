/* guest-delay: waits for a CPU, and long batches of replies. */
#include "tests/unit/scene.h"

#define FIRST "findings.0."

static void assert_hog_is_blamed(void)
{
	assert_found("guest-delay");
	assert_is(FIRST "blame", "guest");
	assert_is(FIRST "task.name", "hog");
}

static void reply_late(int count, int32_t holder, uint64_t wait_ns, uint64_t pause_ns)
{
	for (int i = 0; i < count; i++) {
		struct order order = send(GPU_RESOURCE_FLUSH);

		run(0, holder, END_RUNNABLE);
		pass(MS(1));
		wake(REPLIER);
		pass(wait_ns);
		run(0, REPLIER, END_SLEEPING);
		answer(order);
		pass(US(10));
		run(0, IDLE, END_SLEEPING);
		pass(pause_ns);
	}
}

static void a_hog_that_delays_replies_is_named_and_the_host_is_not(void **state)
{
	scene_start(SCHED);
	reply_late(4, HOG, MS(40), MS(10));
	assert_found("");
	reply_late(1, HOG, MS(40), MS(10));
	assert_number(FIRST "evidence.waited_ns", 5 * MS(40));
	reply_late(40, HOG, MS(40), MS(10));
	assert_hog_is_blamed();
}

static void a_hog_that_delays_the_submitter_is_named(void **state)
{
	scene_start(SCHED);
	run(1, APP, END_RUNNABLE);
	for (int i = 0; i < 5; i++) {
		trip(MS(1), GPU_RESOURCE_FLUSH);
		run(1, OTHER, END_PREEMPTED);
		pass(MS(5));
		run(1, HOG, END_SLEEPING);
		pass(MS(30));
		run(1, APP, END_SLEEPING);
	}
	assert_hog_is_blamed();
}

static void one_long_wait_is_enough(void **state)
{
	scene_start(SCHED);
	reply_late(1, HOG, MS(950), MS(10));
	assert_hog_is_blamed();
}

/* The scene has no such task in its cast, so these switches are written out. */
static void wait_behind(const char *name, int32_t tid, int count, uint64_t wait_ns)
{
	struct event leaves = { .kind = EVENT_SWITCH,
				.cpu = 1,
				.sw = { "app", "", APP, tid, 120, 120, END_PREEMPTED } };
	struct event returns = { .kind = EVENT_SWITCH,
				 .cpu = 1,
				 .sw = { "", "app", tid, APP, 120, 120, END_SLEEPING } };

	snprintf(leaves.sw.next_name, TASK_NAME_SIZE, "%s", name);
	snprintf(returns.sw.prev_name, TASK_NAME_SIZE, "%s", name);
	for (int i = 0; i < count; i++) {
		trip(MS(1), GPU_RESOURCE_FLUSH);
		scene_feed(leaves);
		pass(wait_ns);
		scene_feed(returns);
	}
}

static void of_two_tasks_with_one_name_the_one_that_took_the_time_is_named(void **state)
{
	scene_start(SCHED);
	run(1, APP, END_RUNNABLE);
	wait_behind("python3", 501, 4, MS(90));
	wait_behind("python3", 502, 1, MS(20));
	assert_number(FIRST "task.pid", 501);
	assert_number(FIRST "evidence.held_by_task_ns", 4 * MS(90));
}

static void the_monitors_own_share_is_advice_and_hides_nothing(void **state)
{
	scene_start_with(SCHED, "-low-frame-rate");
	run(1, APP, END_RUNNABLE);
	wait_behind("vgpumon", 500, 4, MS(90));
	wait_behind("vgpumon-screen", 500, 4, MS(90));
	reply_late(4, HOG, MS(20), MS(10));
	assert_found("guest-delay");
	assert_is(FIRST "blame", "null");
	assert_has(FIRST "advice", "the monitor itself");
	assert_number(FIRST "evidence.waits", 8);
	assert_is("total.verdict.status", "healthy");

	reply_late(1, HOG, MS(20), MS(10));
	assert_is("findings.severity=warning.task.name", "hog");
	assert_number("findings.severity=warning.evidence.waited_ns", 5 * MS(20));

	wait_behind("vgpumon", 500, 1, MS(950));
	assert_found("guest-delay guest-delay guest-delay");
	assert_is("findings.task={\"pid\":500,\"name\":\"vgpumon\"}.severity", "warning");
}

static void short_waits_idle_cpus_and_bystanders_are_no_delay(void **state)
{
	scene_start_with(SCHED, "-low-frame-rate");
	reply_late(20, HOG, MS(15), MS(10));
	reply_late(20, IDLE, MS(40), MS(10));
	reply_late(8, HOG, MS(40), SECONDS(4));
	for (int i = 0; i < 20; i++) {
		run(1, i % 2 ? HOG : OTHER, END_RUNNABLE);
		pass(MS(100));
	}
	assert_found("");
}

static void tasks_that_make_the_frames_do_not_delay_each_other(void **state)
{
	scene_start(SCHED);
	reply_late(10, FLIPPER, MS(30), MS(10));
	reply_late(10, APP, MS(30), MS(10));
	assert_found("");

	scene_start(SCHED);
	happen(.kind = EVENT_THREAD, .task = { "pool", 101, .pid = APP });
	run(1, APP, END_RUNNABLE);
	wait_behind("pool", 101, 10, MS(30));
	assert_found("");
}

static void a_task_that_took_little_of_the_time_is_not_named(void **state)
{
	scene_start(SCHED);
	for (int i = 0; i < 6; i++) {
		reply_late(2, FLIPPER, MS(20), MS(20));
		reply_late(1, HOG, MS(20), MS(20));
	}
	assert_found("");
}

/* The worker takes two replies off the ring, and has handled the first. */
static struct order begin_batch(uint32_t reply)
{
	struct order first, second;

	scene_start(LIVE | SCHED);
	trip(MS(1), GPU_RESOURCE_FLUSH);
	pass(MS(10));
	run(0, REPLIER, END_RUNNABLE);
	run(0, IDLE, END_IDLE);
	first = send(GPU_RESOURCE_UNREF);
	second = send(GPU_RESOURCE_FLUSH, OTHER);
	wake(REPLIER);
	pass(MS(1));
	run(0, REPLIER, END_RUNNABLE);
	pass(US(10));
	reclaim(&first, 2);
	handle(&first, reply);
	return second;
}

static void a_long_batch_is_the_guests_fault(void **state)
{
	struct order second = begin_batch(GPU_OK_NODATA);

	pass(MS(1200));
	handle(&second, GPU_OK_NODATA);
	assert_found("guest-delay");
	assert_is("total.verdict.blame", "guest");
	assert_is(FIRST "task.name", "other");
	assert_number(FIRST "evidence.handling_ns", MS(1200));

	begin_batch(GPU_OK_NODATA);
	send(GPU_SUBMIT_3D);
	pass(SECONDS(2));
	assert_found("guest-delay");
	assert_has(FIRST "message", "one batch");
}

static void a_shorter_batch_or_one_with_another_cause_adds_no_finding(void **state)
{
	struct order second = begin_batch(GPU_OK_NODATA);

	pass(MS(850));
	handle(&second, GPU_OK_NODATA);
	assert_found("");

	second = begin_batch(GPU_ERR_UNSPEC);
	pass(MS(1200));
	handle(&second, GPU_OK_NODATA);
	assert_found("error-response");

	second = begin_batch(GPU_OK_NODATA);
	happen(.kind = EVENT_LATE, .span.until_ns = scene.now_ns + SECONDS(2));
	freeze(SECONDS(2));
	handle(&second, GPU_OK_NODATA);
	assert_found("vm-pause");

	second = begin_batch(GPU_OK_NODATA);
	run(0, HOG, END_PREEMPTED);
	pass(MS(1200));
	run(0, REPLIER, END_SLEEPING);
	handle(&second, GPU_OK_NODATA);
	assert_hog_is_blamed();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_hog_that_delays_replies_is_named_and_the_host_is_not),
		scene_test(a_hog_that_delays_the_submitter_is_named),
		scene_test(one_long_wait_is_enough),
		scene_test(of_two_tasks_with_one_name_the_one_that_took_the_time_is_named),
		scene_test(the_monitors_own_share_is_advice_and_hides_nothing),
		scene_test(short_waits_idle_cpus_and_bystanders_are_no_delay),
		scene_test(tasks_that_make_the_frames_do_not_delay_each_other),
		scene_test(a_task_that_took_little_of_the_time_is_not_named),
		scene_test(a_long_batch_is_the_guests_fault),
		scene_test(a_shorter_batch_or_one_with_another_cause_adds_no_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
