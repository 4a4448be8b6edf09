/* Threads, processes and CPUs. */
#include "tests/unit/scene.h"

#define TASK "total.sched.tasks.tid=100."
#define CPU_0 "total.sched.cpus.cpu=0."
#define CLONE_A_THREAD 0x10000

static void a_wait_runs_from_waking_or_from_being_preempted(void **state)
{
	scene_start(SCHED);
	wake(APP);
	pass(MS(1));
	wake(APP);
	pass(MS(1));
	run(0, APP, END_RUNNABLE);
	pass(MS(10));
	run(0, HOG, END_PREEMPTED);
	pass(MS(5));
	run(0, APP, END_RUNNABLE);
	pass(MS(20));
	run(0, IDLE, END_BLOCKED);
	pass(MS(63));
	assert_number(TASK "wait_ns.count", 2);
	assert_number(TASK "wait_ns.sum", MS(7));
	assert_number(TASK "run_ns", MS(30));
	assert_number(TASK "slice_ns.max", MS(20));
	assert_number(TASK "priority", 120);
	assert_number(CPU_0 "busy_ns", MS(35));
	assert_number(CPU_0 "observed_ns", MS(100));
}

static void a_wake_up_may_overtake_the_sleep_or_come_to_nothing(void **state)
{
	scene_start(SCHED);
	run(0, APP, END_RUNNABLE);
	wake(APP);
	pass(MS(1));
	run(0, IDLE, END_SLEEPING);
	pass(MS(3));
	run(0, APP, END_RUNNABLE);
	assert_number(TASK "wait_ns.sum", MS(3));

	wake(APP);
	pass(MS(1));
	run(0, IDLE, END_SLEEPING);
	pass(MS(500));
	wake(APP);
	pass(MS(2));
	run(0, APP, END_RUNNABLE);
	assert_number(TASK "wait_ns.sum", MS(5));
}

static void switches_are_counted_by_end_state(void **state)
{
	scene_start(SCHED);
	for (int end = 0; end < END_STATES; end++) {
		for (int i = 0; i < END_STATES - end; i++) {
			run(0, APP, END_RUNNABLE);
			pass(MS(1));
			run(0, IDLE, (enum end_state)end);
		}
	}
	assert_is(TASK "end_states", "{\"runnable\":7,\"preempted\":6,\"sleeping\":5,\"blocked\":4,"
				     "\"idle\":3,\"stopped\":2,\"dead\":1}");
	assert_is(TASK "exited", "true");
}

static void spin(int32_t tid, uint64_t length_ns, enum end_state state)
{
	run(0, tid, END_RUNNABLE);
	pass(length_ns);
	run(0, IDLE, state);
}

static void a_reused_id_is_another_task(void **state)
{
	for (int announced = 0; announced <= 1; announced++) {
		scene_start(SCHED);
		spin(APP, MS(30), announced ? END_SLEEPING : END_DEAD);
		if (announced)
			happen(.tid = OTHER, .kind = EVENT_TASK_NEW, .task = { "other", APP });
		spin(APP, MS(10), END_SLEEPING);
		happen(.kind = EVENT_TASK_RENAME, .task = { "renamed", APP });
		assert_number("total.sched.tasks.name=app.run_ns", MS(30));
		assert_is("total.sched.tasks.name=app.exited", "true");
		assert_number("total.sched.tasks.name=renamed.run_ns", MS(10));
		assert_is("total.sched.tasks.name=renamed.exited", "false");
		assert_length("total.sched.processes", 2);
	}
}

static void threads_are_grouped_into_processes(void **state)
{
	scene_start(SCHED);
	happen(.tid = APP, .kind = EVENT_TASK_NEW,
	       .task = { "app", 101, .clone_flags = CLONE_A_THREAD });
	happen(.tid = 101, .kind = EVENT_TASK_NEW,
	       .task = { "app", 102, .clone_flags = CLONE_A_THREAD });
	happen(.tid = 101, .kind = EVENT_TASK_NEW, .task = { "app", 103 });
	for (int32_t tid = 100; tid <= 103; tid++)
		spin(tid, MS(10), END_SLEEPING);
	trip(MS(1), GPU_SUBMIT_3D, 102);
	assert_number("total.sched.processes.name=app.threads", 3);
	assert_number("total.sched.processes.name=app.run_ns", MS(30));
	assert_number("total.sched.processes.pid=103.threads", 1);
	assert_number(CONTROL "processes.name=app.queued", 1);
}

static void a_thread_may_be_seen_before_its_leader(void **state)
{
	scene_start(SCHED);
	happen(.kind = EVENT_THREAD, .task = { "t501", 501, .pid = 500 });
	spin(501, MS(10), END_SLEEPING);
	happen(.kind = EVENT_THREAD, .task = { "t500", 500, .pid = 500 });
	spin(500, MS(5), END_SLEEPING);
	assert_length("total.sched.processes", 1);
	assert_is("total.sched.processes.0.name", "t500");
}

static void a_thread_that_calls_exec_takes_its_leaders_id(void **state)
{
	scene_start(SCHED);
	happen(.tid = APP, .kind = EVENT_TASK_NEW,
	       .task = { "app", 101, .clone_flags = CLONE_A_THREAD });
	spin(101, MS(20), END_SLEEPING);
	happen(.kind = EVENT_TASK_EXIT, .task.tid = APP);
	happen(.kind = EVENT_TASK_EXEC, .task = { "", APP, .old_tid = 101 });
	spin(APP, MS(10), END_SLEEPING);
	assert_is("total.sched.tasks.tid=101.exited", "true");
	assert_is(TASK "exited", "false");
}

static void steal_time_is_known_only_where_it_is_given(void **state)
{
	scene_start(SCHED | LIVE);
	pass(SECONDS(1));
	happen(.kind = EVENT_STEAL, .steal = { MS(250), 0 });
	assert_is(CPU_0 "steal_share", "0.25");
	assert_is("total.sched.cpus.cpu=1.steal_ns", "null");
	scene_start(LIVE);
	assert_is("total.sched.switches", "null");
}

static void nothing_is_measured_across_a_loss(void **state)
{
	scene_start(SCHED);
	run(0, APP, END_RUNNABLE);
	wake(OTHER);
	lose(10, MS(500));
	freeze(MS(500));
	run(1, OTHER, END_RUNNABLE);
	pass(MS(1));
	run(0, IDLE, END_SLEEPING);
	assert_number(TASK "run_ns", 0);
	assert_number(TASK "slice_ns.count", 0);
	assert_number(CPU_0 "observed_ns", 0);
	assert_number("total.sched.tasks.name=other.wait_ns.count", 0);
	assert_number("total.sched.cpus.cpu=1.observed_ns", MS(501));
}

static void a_long_slice_is_shared_between_the_window_and_the_past(void **state)
{
	scene_start(SCHED);
	run(0, APP, END_RUNNABLE);
	pass(MS(25500));
	assert_number(TASK "run_ns", MS(25500));
	assert_number("window.sched.tasks.0.run_ns", MS(9500));
	assert_is("window.sched.tasks.0.cpu_share", "1.0");
}

static void assert_within_wall_time(const char *view)
{
	const json_t *sched = json_object_get(at(view), "sched"), *row;
	json_int_t wall_ns = json_integer_value(json_object_get(at(view), "duration_ns"));
	size_t i;

	json_array_foreach(json_object_get(sched, "tasks"), i, row)
		assert_in_range(json_integer_value(json_object_get(row, "run_ns")), 0, wall_ns);
	json_array_foreach(json_object_get(sched, "cpus"), i, row)
		assert_in_range(json_integer_value(json_object_get(row, "observed_ns")), 0,
				wall_ns);
}

/* With @faulty, some switches are missing, with or without a mark. Gives task 1's true run time. */
static uint64_t schedule_at_random(uint64_t seed, bool faulty)
{
	uint64_t run_ns = 0;

	scene_start(SCHED);
	for (int step = 0; step < 400; step++) {
		unsigned int cpu = (unsigned int)dice(&seed, 2);
		int32_t tid = (int32_t)dice(&seed, 3);
		uint64_t length_ns = dice(&seed, dice(&seed, 20) ? MS(5) : SECONDS(15));

		if (tid == scene.running[!cpu])
			tid = IDLE;
		if (faulty && !dice(&seed, 20))
			lose(1, length_ns);
		if (faulty && !dice(&seed, 4))
			scene.running[cpu] = tid;
		else
			run(cpu, tid, (enum end_state)dice(&seed, END_DEAD));
		wake((int32_t)dice(&seed, 3));
		run_ns += scene.running[0] == 1 || scene.running[1] == 1 ? length_ns : 0;
		freeze(length_ns);
		happen(.kind = EVENT_OTHER);
		if (length_ns > SECONDS(1)) {
			assert_within_wall_time("total");
			assert_within_wall_time("window");
		}
	}
	return run_ns;
}

static void run_time_is_exact_and_never_exceeds_wall_time(void **state)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		uint64_t run_ns = schedule_at_random(seed, false);

		assert_number("total.sched.tasks.tid=1.run_ns", run_ns);
		schedule_at_random(seed, true);
	}
}

static void a_cpu_was_idle_before_it_first_left_idleness(void **state)
{
	scene_start(SCHED);
	pass(MS(950));
	happen(.kind = EVENT_SWITCH, .cpu = 2, .sw = { "swapper/2", "app", IDLE, APP });
	pass(MS(50));
	assert_number("total.sched.cpus.cpu=2.observed_ns", SECONDS(1));
	assert_number("total.sched.cpus.cpu=2.busy_ns", MS(50));

	/* Only the part that lies in the window counts there. */
	pass(SECONDS(30));
	happen(.kind = EVENT_SWITCH, .cpu = 3, .sw = { "swapper/3", "other", IDLE, OTHER });
	assert_number("total.sched.cpus.cpu=3.observed_ns", SECONDS(31));
	assert_number("window.sched.cpus.cpu=3.observed_ns", scene_integer("window.duration_ns"));
}

/* A CPU goes offline inside its stopper thread, and makes no switch away from it. */
static void an_offline_cpu_is_not_busy(void **state)
{
	scene_start(SCHED);
	pass(MS(500));
	happen(.kind = EVENT_SWITCH, .cpu = 1,
	       .sw = { "swapper/1", "migration/1", IDLE, 27, 120, 0 });
	pass(SECONDS(5));
	assert_number("total.sched.cpus.cpu=1.busy_ns", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_wait_runs_from_waking_or_from_being_preempted),
		scene_test(a_wake_up_may_overtake_the_sleep_or_come_to_nothing),
		scene_test(switches_are_counted_by_end_state),
		scene_test(a_reused_id_is_another_task),
		scene_test(threads_are_grouped_into_processes),
		scene_test(a_thread_may_be_seen_before_its_leader),
		scene_test(a_thread_that_calls_exec_takes_its_leaders_id),
		scene_test(steal_time_is_known_only_where_it_is_given),
		scene_test(nothing_is_measured_across_a_loss),
		scene_test(a_long_slice_is_shared_between_the_window_and_the_past),
		scene_test(a_cpu_was_idle_before_it_first_left_idleness),
		scene_test(an_offline_cpu_is_not_busy),
		scene_test(run_time_is_exact_and_never_exceeds_wall_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
