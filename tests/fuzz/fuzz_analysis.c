/*
 * Makes well-formed events of any bytes, in any order but that of time, and checks what must hold
 * of the results whatever they are. Small numbers are the likeliest, so that ids meet.
 */
#include <assert.h>
#include <stdlib.h>

#include "analyzer/snapshot/snapshot.h"

#define EVENTS_MAX 400
#define FRAME_RUNS_MAX 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t *next, *end;

static uint8_t byte(void)
{
	return next < end ? *next++ : 0;
}

/* From a byte below 0xf8, @base and a little; or else anything. */
static uint64_t near(uint64_t base)
{
	uint64_t value = byte();

	if (value < 0xf8)
		return base + value % 32;
	for (int i = 0; i < 8; i++)
		value = value << 8 | byte();
	return value;
}

/* Each device and CPU adds rows to the snapshot, and building that is most of the work. */
static uint64_t few(void)
{
	uint64_t value = near(0);

	return value < 32 ? value % 3 : value;
}

static uint32_t code(void)
{
	static const uint32_t groups[] = { 0x100, 0x200, 0x300, 0x1100, 0x1200, 0 };

	return (uint32_t)near(groups[byte() % ARRAY_SIZE(groups)]);
}

static uint64_t duration_ns(void)
{
	static const uint64_t units_ns[] = { 1, NS_PER_US, NS_PER_MS, 100 * NS_PER_MS };
	uint64_t unit_ns = units_ns[byte() % ARRAY_SIZE(units_ns)];

	return near(0) * unit_ns;
}

static void name(char *text, size_t size)
{
	static const char *const usual[] = { "", "app", "kworker/0:1", "kworker/u4:0",
					     "queue_cursor" };
	size_t choice = byte() % 8;

	if (choice < ARRAY_SIZE(usual))
		snprintf(text, size, "%s", usual[choice]);
	else
		for (size_t i = 0; i + 1 < size; i++)
			text[i] = (char)byte();
}

static void make_switch(struct event_switch *sw)
{
	name(sw->prev_name, sizeof(sw->prev_name));
	name(sw->next_name, sizeof(sw->next_name));
	sw->prev_tid = (int32_t)near(0);
	sw->next_tid = (int32_t)near(0);
	sw->prev_prio = sw->next_prio = (int32_t)near(90);
	sw->prev_state = byte() % END_STATES;
}

static void make_task(struct event_task *task)
{
	name(task->name, sizeof(task->name));
	task->tid = (int32_t)near(0);
	task->pid = task->old_tid = (int32_t)near(0);
	task->clone_flags = (uint64_t)byte() << 16;
}

static void make_gpu(struct event_gpu *gpu, bool has_seqno)
{
	gpu->device = (int32_t)few();
	gpu->queue = byte() % 3;
	gpu->type = code();
	gpu->flags = byte() % 4;
	gpu->context = (uint32_t)near(0);
	gpu->fence_id = near(0);
	gpu->seqno = (uint32_t)gpu->fence_id;
	gpu->num_free = (uint32_t)near(0);
	gpu->has_seqno = has_seqno;
}

static void make_body(struct event_body *body)
{
	body->type = code();
	body->count = byte() % (BODY_WORDS + 1);
	for (uint32_t i = 0; i < body->count; i++)
		body->word[i] = (uint32_t)near(0);
}

static void make_fact(struct event *event)
{
	uint64_t span_ns = duration_ns(), number = near(0);

	if (event->kind == EVENT_START) {
		event->start = (struct event_start){ span_ns, 2, number & 1 };
	} else if (event->kind == EVENT_HEARTBEAT) {
		event->heartbeat.lost = number;
	} else if (event->kind == EVENT_STEAL) {
		event->steal = (struct event_steal){ span_ns, (uint32_t)number };
	} else if (event->kind == EVENT_DEVICE) {
		event->device = (struct event_device){ event->time_ns + span_ns, (int32_t)number,
						       byte() % 4 };
	} else if (event->kind == EVENT_MASTER) {
		event->master = (struct event_master){ "", (int32_t)number, (int32_t)near(0) };
		name(event->master.name, sizeof(event->master.name));
	} else if (event->kind == EVENT_STUCK) {
		event->stuck = (struct event_stuck){ event->time_ns - span_ns, "app", "", 1,
						     (int32_t)(number - 1) };
		name(event->stuck.function, sizeof(event->stuck.function));
	} else if (event->kind == EVENT_HELD || event->kind == EVENT_BLOCKED) {
		event->held = (struct event_held){ .since_ns = excess(event->time_ns, span_ns),
						   .tid = (int32_t)number,
						   .pid = (int32_t)near(0),
						   .state = byte() & 1 ? END_STOPPED : END_BLOCKED,
						   .master = byte() & 1 };
		name(event->held.name, sizeof(event->held.name));
		name(event->held.function, sizeof(event->held.function));
	} else if (event->kind == EVENT_THROTTLED) {
		event->throttled = (struct event_throttled){ span_ns, (int32_t)number };
	} else if (event->kind == EVENT_LOCK_WAIT) {
		event->lock_wait = (struct event_lock_wait){ (int32_t)number, (int32_t)near(0),
							     (int32_t)near(0) };
	} else if (event->kind == EVENT_INPUT) {
		event->input = (struct event_input){ 1, number != 0 };
	} else if (event->kind == EVENT_WORK_QUEUED || event->kind == EVENT_WORK_BEGIN) {
		event->work.id = number % 4;
	} else if (event->kind == EVENT_STACKS) {
		uint64_t from_ns = excess(event->time_ns, span_ns);

		event->stacks = (struct event_stacks){ from_ns,		 from_ns,
						       event->time_ns,	 (int32_t)number,
						       (int32_t)near(0), "app",
						       byte() & 1,	 byte() % STACK_FAILURES };
	} else if (event->kind == EVENT_STACK_TEXT) {
		event->stack_text.which = byte() % STACK_TEXTS;
		name(event->stack_text.text, sizeof(event->stack_text.text));
	} else if (event->kind == EVENT_STACK_FRAME) {
		event->stack_frame =
			(struct event_stack_frame){ span_ns >> 1, byte() % 3, byte() % 4 };
	} else if (event->kind == EVENT_PROBE || event->kind == EVENT_INPUT_PROBE ||
		   event->kind == EVENT_STACK_PROBE) {
		event->probe.installed = number & 1;
		name(event->probe.reason, sizeof(event->probe.reason));
	} else {
		event->span = (struct event_span){ event->time_ns + span_ns, number, "" };
		name(event->span.reason, sizeof(event->span.reason));
	}
}

static struct event make_event(uint64_t after_ns, uint64_t longest_step_ns, bool has_seqno)
{
	uint64_t step_ns = duration_ns();
	struct event event;

	memset(&event, 0, sizeof(event));
	event.time_ns = after_ns + MIN(MIN(step_ns, longest_step_ns), TIME_MAX_NS - after_ns);
	event.kind = byte() % EVENT_KINDS;
	event.cpu = (uint16_t)(few() % CPUS_MAX);
	event.tid = (int32_t)near(0);
	event.irq = byte() % 4;
	if (event.kind == EVENT_SWITCH)
		make_switch(&event.sw);
	else if (event.kind <= EVENT_TASK_EXIT || event.kind == EVENT_THREAD)
		make_task(&event.task);
	else if (event.kind == EVENT_GPU_QUEUE || event.kind == EVENT_GPU_RESPONSE)
		make_gpu(&event.gpu, has_seqno);
	else if (event.kind == EVENT_GPU_BODY)
		make_body(&event.body);
	else
		make_fact(&event);
	return event;
}

/* Chance alone seldom makes a stream that has a pace. Returns the time of the last frame. */
static uint64_t feed_frames(struct analysis *analysis, uint64_t now_ns, uint32_t *seqno,
			    bool has_seqno)
{
	uint64_t pace_ns = duration_ns() % (2 * NS_PER_S);
	struct event event = { .tid = (int32_t)near(0), .time_ns = now_ns };
	uint32_t type = byte() & 1 ? GPU_RESOURCE_FLUSH : GPU_SUBMIT_3D;

	for (int count = byte() % 10; count && event.time_ns < TIME_MAX_NS - pace_ns; count--) {
		event.time_ns += pace_ns;
		event.kind = EVENT_GPU_QUEUE;
		event.gpu = (struct event_gpu){
			.type = type, .num_free = 9, .seqno = ++*seqno, .has_seqno = has_seqno
		};
		analysis_feed(analysis, &event, 1);
		event.kind = EVENT_GPU_RESPONSE;
		event.gpu.type = GPU_OK_NODATA;
		event.gpu.num_free++;
		analysis_feed(analysis, &event, 1);
	}
	return event.time_ns;
}

static void check_command(void *context, const struct command *command)
{
	const struct split *split = &command->split;

	++*(uint64_t *)context;
	if (!command_is_answered(command))
		return;
	assert(split->host_ns <= command->latency_ns);
	assert(split->host_ns + known_or_zero(split->worker_ns) + split->handling_ns ==
	       command->latency_ns);
}

static uint64_t number_at(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

/* Returns how many commands were queued. */
static uint64_t check_view(const json_t *view)
{
	const json_t *sched = json_object_get(view, "sched"), *row;
	uint64_t queued = 0;
	size_t i;

	json_array_foreach(json_object_get(sched, "cpus"), i, row)
		assert(number_at(row, "observed_ns") <= number_at(view, "duration_ns"));
	json_array_foreach(json_object_get(sched, "tasks"), i, row)
		assert(number_at(row, "run_ns") <= number_at(view, "duration_ns"));
	json_array_foreach(json_object_get(view, "streams"), i, row) {
		const json_t *time = json_object_get(row, "time");

		assert(number_at(time, "moving_ns") + number_at(time, "frozen_ns") +
			       number_at(time, "idle_ns") + number_at(time, "unexplained_ns") <=
		       number_at(view, "duration_ns"));
	}
	json_array_foreach(json_object_get(view, "queues"), i, row)
		queued += number_at(row, "queued");
	return queued;
}

static void check_snapshot(const struct analysis *analysis, uint64_t commands, bool whole)
{
	struct snapshot_detail brief = { 2, PART_TOTAL | PART_WINDOW | PART_QUEUES | PART_OBJECTS };
	json_t *snapshot = snapshot_build(analysis, &(struct snapshot_source){ 0 },
					  whole ? SNAPSHOT_WHOLE : brief);
	char *text = whole ? json_dumps(snapshot, JSON_COMPACT) : NULL;

	/* JSON itself lets DEL through, so one here is of a name that was not escaped. */
	assert(!whole || (text && !strchr(text, 0x7f)));
	if (check_view(json_object_get(snapshot, "total")) != commands ||
	    check_view(json_object_get(snapshot, "window")) > commands)
		abort();
	free(text);
	json_decref(snapshot);
}

/* For what is slow. Were it one byte that chose, such inputs would take over the corpus. */
static bool is_one_in_16(const uint8_t *data, size_t size)
{
	unsigned int sum = 0;

	while (size)
		sum += data[--size];
	return sum % 16 == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct analysis_config config = { .window_ns = NS_PER_S, .top = 2 };
	uint64_t commands = 0, now_ns = 0, longest_step_ns;
	struct analysis *analysis;
	uint32_t seqno = 0, frame_runs = 0;
	uint8_t traits;

	next = data;
	end = data + size;
	traits = byte();
	/* A leap of years halves every graph some 30 times, which is slow, so few inputs may. */
	longest_step_ns = is_one_in_16(data, size / 2) ? TIME_MAX_NS : 4 * NS_PER_S;
	rules_config_init(&config.rules);
	/* The lowest thresholds let a short input reach every rule. */
	for (int id = 0; (traits & 2) && id < RULE_COUNT; id++)
		for (int i = 0; i < RULE_SETTINGS_MAX; i++)
			config.rules.settings[id][i] = 1;
	analysis = analysis_new(&config, &(struct analysis_listener){ .command = check_command,
								      .context = &commands });
	for (int i = 0; i < EVENTS_MAX && next < end; i++) {
		struct event event = make_event(now_ns, longest_step_ns, traits & 1);

		analysis_feed(analysis, &event, 1);
		now_ns = event.time_ns;
		if (event.kind == EVENT_OTHER && frame_runs++ < FRAME_RUNS_MAX)
			now_ns = feed_frames(analysis, now_ns, &seqno, traits & 1);
	}
	analysis_finish(analysis);
	check_snapshot(analysis, commands, is_one_in_16(data, size));
	analysis_free(analysis);
	return 0;
}
