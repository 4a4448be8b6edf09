#include "tests/unit/scene.h"

#include <stdlib.h>

#define SIGN_OF_LIFE_NS MS(50)

struct scene scene;
static struct analysis_config selection;

static void name_task(char *name, int32_t tid)
{
	static const struct {
		int32_t tid;
		const char *name;
	} cast[] = { { IDLE, "swapper" },  { REPLIER, "kworker/0:1" }, { FLIPPER, "kworker/u4:0" },
		     { APP, "app" },	   { OTHER, "other" },	       { HOG, "hog" },
		     { RT_HOG, "rt-hog" }, { RT_HOG + 1, "rt-hog" } };

	snprintf(name, TASK_NAME_SIZE, "t%d", tid);
	for (size_t i = 0; i < ARRAY_SIZE(cast); i++)
		if (cast[i].tid == tid)
			snprintf(name, TASK_NAME_SIZE, "%s", cast[i].name);
}

static void on_finding(void *context, const struct finding *finding)
{
	if (scene.announced_count < ARRAY_SIZE(scene.announced))
		scene.announced[scene.announced_count++] =
			(struct announcement){ rule_table[finding->key.rule]->name, finding->active,
					       scene.analysis->trackers.timeline.now_ns };
}

static void on_command(void *context, const struct command *command)
{
	if (scene.on_command)
		scene.on_command(command);
}

int scene_end(void **state)
{
	analysis_free(scene.analysis);
	json_decref(scene.snapshot);
	scene = (struct scene){ 0 };
	return 0;
}

void scene_select(uint64_t from_ns, uint64_t to_ns)
{
	selection = (struct analysis_config){ .from_ns = from_ns, .to_ns = to_ns };
}

void scene_start_empty(const char *rules)
{
	struct analysis_listener listener = { .command = on_command, .finding = on_finding };
	struct analysis_config config = { .window_ns = SECONDS(10),
					  .from_ns = selection.from_ns,
					  .to_ns = selection.to_ns,
					  .top = 10 };
	struct problem problem;

	scene_end(NULL);
	scene_select(0, 0);
	rules_config_init(&config.rules);
	assert_int_equal(rules_config_parse(&config.rules, rules, &problem), 0);
	scene.analysis = analysis_new(&config, &listener);
}

void scene_start_with(unsigned int traits, const char *rules)
{
	static const int32_t known[] = { REPLIER, FLIPPER, APP, OTHER, HOG };

	scene_start_empty(rules);
	scene.traits = traits;
	scene.now_ns = SECONDS(1000);
	for (size_t i = 0; i < ARRAY_SIZE(scene.rings); i++) {
		scene.rings[i][GPU_CONTROL].free = 64;
		scene.rings[i][GPU_CURSOR].free = 16;
	}
	if (traits & LIVE)
		happen(.kind = EVENT_START, .start.sched = !!(traits & SCHED));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		struct event event = { .kind = EVENT_THREAD,
				       .task = { .tid = known[i], .pid = known[i] } };

		name_task(event.task.name, known[i]);
		scene_feed(event);
	}
	for (unsigned int cpu = 0; (traits & SCHED) && cpu < ARRAY_SIZE(scene.running); cpu++)
		run(cpu, IDLE, END_RUNNABLE);
	if (traits & SCHED)
		wake(IDLE);
}

void scene_feed(struct event event)
{
	event.time_ns = scene.now_ns;
	analysis_feed(scene.analysis, &event, 1);
	json_decref(scene.snapshot);
	scene.snapshot = NULL;
}

void pass(uint64_t length_ns)
{
	while (length_ns) {
		uint64_t step_ns = MIN(length_ns, SIGN_OF_LIFE_NS);

		scene.now_ns += step_ns;
		length_ns -= step_ns;
		happen(.kind = scene.traits & LIVE ? EVENT_HEARTBEAT : EVENT_OTHER);
	}
}

void freeze(uint64_t length_ns)
{
	scene.now_ns += length_ns;
}

void lose(uint64_t count, uint64_t length_ns)
{
	happen(.kind = EVENT_LOSS, .derived = true,
	       .span = { scene.now_ns + length_ns, count, "" });
}

static int32_t priority(int32_t tid)
{
	return tid == RT_HOG || tid == RT_HOG + 1 ? 49 : 120;
}

void run(unsigned int cpu, int32_t tid, enum end_state state)
{
	struct event event = { .tid = scene.running[cpu],
			       .cpu = (uint16_t)cpu,
			       .kind = EVENT_SWITCH };

	event.sw = (struct event_switch){ .prev_tid = event.tid,
					  .prev_prio = priority(event.tid),
					  .prev_state = state,
					  .next_tid = tid,
					  .next_prio = priority(tid) };
	name_task(event.sw.prev_name, event.tid);
	name_task(event.sw.next_name, tid);
	scene.running[cpu] = tid;
	scene_feed(event);
}

void wake(int32_t tid)
{
	struct event event = { .kind = EVENT_WAKING, .task.tid = tid };

	name_task(event.task.name, tid);
	scene_feed(event);
}

static uint32_t queue_of(const struct order *order)
{
	return order->type == GPU_UPDATE_CURSOR || order->type == GPU_MOVE_CURSOR;
}

static struct ring *ring_of(const struct order *order)
{
	return &scene.rings[order->device][queue_of(order)];
}

/* In bytes from the start of the command, as the specification's structs have it. */
static size_t resource_offset(uint32_t type)
{
	switch (type) {
	case GPU_RESOURCE_FLUSH:
		return 40;
	case GPU_SET_SCANOUT:
		return 44;
	case GPU_TRANSFER_TO_HOST_2D:
		return 48;
	case GPU_TRANSFER_TO_HOST_3D:
	case GPU_TRANSFER_FROM_HOST_3D:
		return 56;
	default:
		return 24;
	}
}

void scene_probe(const struct order *order)
{
	struct event event = { .tid = order->by ? order->by : APP, .kind = EVENT_GPU_BODY };

	event.body = (struct event_body){ .type = order->type, .count = BODY_WORDS };
	memcpy(event.body.word, order->word, sizeof(order->word));
	if (order->resource)
		event.body.word[(resource_offset(order->type) - 24) / 4] = order->resource;
	scene_feed(event);
}

static struct event gpu_event(enum event_kind kind, int32_t tid, const struct order *order)
{
	struct event event = { .tid = tid, .kind = (uint8_t)kind };

	event.gpu = (struct event_gpu){ .fence_id = order->fence_id,
					.device = order->device,
					.queue = queue_of(order),
					.type = order->type,
					.flags = order->flags,
					.context = order->context };
	if (!(scene.traits & NO_SEQNO)) {
		event.gpu.has_seqno = true;
		event.gpu.seqno = order->seqno;
		event.gpu.num_free = ring_of(order)->free;
	}
	return event;
}

struct order scene_queue(struct order order)
{
	assert_true(ring_of(&order)->free > 0);
	ring_of(&order)->free--;
	order.seqno = ++ring_of(&order)->seqno;
	if (order.flags & GPU_FLAG_FENCE)
		order.fence_id = ++scene.last_fence_id;
	if (!order.unseen)
		scene_feed(gpu_event(EVENT_GPU_QUEUE, order.by ? order.by : APP, &order));
	return order;
}

struct order scene_send(struct order order)
{
	if ((scene.traits & PROBE) && !order.unseen && queue_of(&order) == GPU_CONTROL)
		scene_probe(&order);
	return scene_queue(order);
}

void reclaim(const struct order *order, uint32_t count)
{
	ring_of(order)->free += count;
}

void handle(const struct order *order, uint32_t reply)
{
	struct event event = gpu_event(EVENT_GPU_RESPONSE, REPLIER, order);

	event.gpu.type = queue_of(order) == GPU_CURSOR ? 0 : reply;
	if (!order->fence_id)
		event.gpu.context = 0;
	if (queue_of(order) == GPU_CONTROL || !(scene.traits & NO_SEQNO))
		scene_feed(event);
}

void answer_with(struct order order, uint32_t reply)
{
	reclaim(&order, 1);
	handle(&order, reply);
}

void scene_trip(uint64_t latency_ns, uint32_t reply, struct order order)
{
	order = scene_send(order);
	pass(latency_ns);
	answer_with(order, reply);
}

static const char *as_text(const json_t *value)
{
	static char text[1024];

	if (json_is_string(value))
		return json_string_value(value);
	text[MIN(json_dumpb(value, text, sizeof(text) - 1, JSON_ENCODE_ANY | JSON_COMPACT),
		 sizeof(text) - 1)] = '\0';
	return text;
}

static const json_t *step_into(const json_t *value, char *step)
{
	const char *key = strsep(&step, "=");
	const json_t *row;
	size_t index;

	if (!json_is_array(value))
		return json_object_get(value, key);
	if (!step)
		return json_array_get(value, strtoul(key, NULL, 10));
	json_array_foreach(value, index, row)
		if (!strcmp(as_text(json_object_get(row, key)), step))
			return row;
	return NULL;
}

const json_t *at(const char *path)
{
	char copy[256], *rest = copy;
	const json_t *value;

	if (!scene.snapshot)
		scene.snapshot = snapshot_build(scene.analysis, &(struct snapshot_source){ 0 },
						SNAPSHOT_WHOLE);
	snprintf(copy, sizeof(copy), "%s", path);
	for (value = scene.snapshot; value && rest;)
		value = step_into(value, strsep(&rest, "."));
	if (!value)
		fail_msg("the snapshot has no %s", path);
	return value;
}

const char *shown(const char *path)
{
	return as_text(at(path));
}

uint64_t scene_integer(const char *path)
{
	if (!json_is_integer(at(path)))
		fail_msg("%s is %s", path, shown(path));
	return (uint64_t)json_integer_value(at(path));
}

const char *found(void)
{
	static char names[FINDINGS_MAX * 20];
	const json_t *finding;
	size_t index, used = 0;

	names[0] = '\0';
	json_array_foreach(at("findings"), index, finding)
		used += (size_t)sprintf(names + used, "%s%s", used ? " " : "",
					as_text(json_object_get(finding, "rule")));
	return names;
}

uint64_t dice(uint64_t *state, uint64_t limit)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*state >> 16) % limit;
}
