#include "tests/unit/frames_scene.h"

void start_drawing(unsigned int traits, const char *rules)
{
	scene_start_with(traits, rules);
	happen(.kind = EVENT_THREAD, .task = { "loader", LOADER, .pid = APP });
	draw(50);
}

void wake_by(unsigned int cpu, int32_t waker, int32_t tid)
{
	happen(.kind = EVENT_WAKING, .cpu = (uint16_t)cpu, .tid = waker, .irq = IRQ_NONE,
	       .task.tid = tid);
}

void timer_runs(int32_t tid)
{
	happen(.kind = EVENT_WAKING, .cpu = 1, .tid = scene.running[1], .irq = IRQ_HARD,
	       .task.tid = tid);
	run(1, tid, END_PREEMPTED);
}

void hand_over(int32_t tid)
{
	wake_by(1, scene.running[1], tid);
	run(1, tid, END_SLEEPING);
}

void worker_answers(struct order order, int32_t waiter)
{
	wake(REPLIER);
	run(0, REPLIER, END_PREEMPTED);
	answer(order);
	if (waiter)
		wake_by(0, REPLIER, waiter);
	run(0, IDLE, END_IDLE);
}

void flip(void)
{
	struct order flush;

	pass(MS(1));
	worker_answers(send(GPU_SET_SCANOUT), 0);
	flush = send(GPU_RESOURCE_FLUSH);
	run(1, IDLE, END_SLEEPING);
	pass(MS(1));
	worker_answers(flush, 0);
}

void draw(int count)
{
	for (int i = 0; i < count; i++) {
		pass(PACE_NS - MS(2));
		timer_runs(APP);
		flip();
	}
}

void draw_for(int32_t client, int count)
{
	for (int i = 0; i < count; i++) {
		pass(PACE_NS - MS(4));
		timer_runs(client);
		pass(MS(2));
		hand_over(APP);
		flip();
	}
}

void begin_frame(void)
{
	start_drawing(LIVE | SCHED, "");
	pass(PACE_NS - MS(2));
	timer_runs(APP);
}

void assert_hitch(const char *cause, int32_t culprit)
{
	draw(40);
	assert_number("hitches.count", 1);
	assert_is(HITCH "cause", cause);
	assert_is(HITCH "ended", "true");
	if (culprit)
		assert_number(HITCH "task.tid", culprit);
	else
		assert_is(HITCH "task", "null");
}
