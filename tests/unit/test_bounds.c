/* Every table stops growing, and a counter says so. */
#include "tests/unit/scene.h"

static void tasks_are_bounded(void **state)
{
	scene_start(SCHED);
	for (int32_t tid = 1000; tid < 1000 + TASKS_EXITED_MAX + 8; tid++)
		run(0, tid, END_DEAD);
	assert_number(COUNTER "tasks_evicted", 7);
	for (int32_t tid = 10000; tid < 10000 + TASKS_MAX; tid++)
		run(0, tid, END_SLEEPING);
	assert_int_equal(scene.analysis->trackers.tasks.count, TASKS_MAX);
	assert_length("total.sched.tasks", SNAPSHOT_TASKS_MAX);
	/* The last one has yet to run for any time. */
	assert_number("total.sched.tasks_omitted", TASKS_MAX - 1 - SNAPSHOT_TASKS_MAX);
}

static void open_commands_are_bounded(void **state)
{
	scene_start(NO_SEQNO);
	scene.rings[0][GPU_CONTROL].free = 2 * PAIRING_MAX;
	for (int i = 0; i < PAIRING_MAX + 7; i++)
		send(GPU_SUBMIT_3D, .flags = i % 2);
	assert_number(CONTROL "in_flight", PAIRING_MAX);
	assert_number(COUNTER "commands_evicted", 7);
}

static void devices_and_queues_are_bounded(void **state)
{
	scene_start(PLAIN);
	for (int32_t device = 0; device <= GPU_DEVICES_MAX; device++)
		send(GPU_SUBMIT_3D, .device = device);
	happen(.kind = EVENT_GPU_QUEUE, .gpu = { .queue = 2, .has_seqno = true });
	assert_length("total.queues", GPU_DEVICES_MAX);
	assert_number(COUNTER "gpu_events_ignored", 2);
}

static void codes_past_the_bound_are_still_counted(void **state)
{
	scene_start(PLAIN);
	for (uint32_t i = 0; i < TALLY_ROWS_MAX + 7; i++)
		scene_trip(1, 0x1100 + i, (struct order){ 0x400 + i });
	assert_number(CONTROL "answered", TALLY_ROWS_MAX + 7);
	assert_number(CONTROL "commands.type=0xffffffff.latency_ns.count", 7);
	assert_length(CONTROL "replies", QUEUE_REPLY_CODES);
	assert_int_not_equal(scene_integer(COUNTER "codes_merged"), 0);
}

static void the_idlest_tally_and_meter_go_first(void **state)
{
	scene_start_with(PLAIN, "-all,sync-readback");
	for (int32_t i = 0; i < METERS_MAX + 6; i++) {
		trip(1, GPU_TRANSFER_FROM_HOST_3D, 1000 + i);
		trip(1, GPU_TRANSFER_FROM_HOST_3D, APP);
	}
	assert_length(CONTROL "processes", TALLY_GROUPS_MAX);
	assert_number(CONTROL "processes.name=app.queued", METERS_MAX + 6);
	assert_number("findings.0.evidence.readbacks", METERS_MAX + 6);
	assert_number(COUNTER "tallies_evicted", METERS_MAX + 7 - TALLY_GROUPS_MAX);
	assert_number(COUNTER "meters_evicted", 7);
}

static void an_evicted_object_raises_nothing(void **state)
{
	scene_start(PROBE);
	for (uint32_t id = 1; id <= OBJECTS_MAX + 7; id++)
		trip(1, GPU_RESOURCE_CREATE_2D, .resource = id);
	assert_number("objects.resources", OBJECTS_MAX);
	assert_number(COUNTER "objects_evicted", 7);
	trip(1, GPU_RESOURCE_UNREF, .resource = 1);
	assert_found("");
	lose(1, 1);
	assert_number(COUNTER "objects_forgotten", OBJECTS_MAX);
}

static void churn_neither_piles_up_nor_evicts_a_live_object(void **state)
{
	scene_start_with(PROBE, "-resource-churn");
	trip(1, GPU_RESOURCE_CREATE_2D, .resource = 1);
	for (uint32_t id = 2; id <= OBJECTS_MAX + 1; id++) {
		trip(1, GPU_RESOURCE_CREATE_2D, .resource = id);
		trip(1, GPU_RESOURCE_UNREF, .resource = id);
	}
	assert_number("objects.resources", 1);
	assert_number(COUNTER "objects_evicted", 0);
	assert_number(COUNTER "releases_evicted", OBJECTS_MAX - OBJECTS_RELEASED_MAX);
	trip(1, GPU_RESOURCE_FLUSH, .resource = OBJECTS_MAX + 1 - OBJECTS_RELEASED_MAX);
	assert_found("");
	trip(1, GPU_RESOURCE_FLUSH, .resource = OBJECTS_MAX + 2 - OBJECTS_RELEASED_MAX);
	assert_found("object-lifetime");
}

static void probe_records_are_bounded(void **state)
{
	scene_start(PLAIN);
	for (int32_t i = 0; i < PROBES_MAX + 7; i++)
		scene_probe(&(struct order){ GPU_SUBMIT_3D, 1000 + i });
	assert_number(COUNTER "probes_unused", 7);
}

static void the_least_grave_finding_goes_first(void **state)
{
	scene_start(PLAIN);
	refuse(GPU_ERR_UNSPEC, GPU_SUBMIT_3D);
	lose(1, 1);
	for (uint32_t i = 1; i < FINDINGS_MAX; i++)
		refuse(0x1300 + i, GPU_SUBMIT_3D);
	assert_length("findings", FINDINGS_MAX);
	assert_number(COUNTER "findings_evicted", 1);
	assert_is("health.evicted_findings",
		  "[{\"rule\":\"events-lost\",\"severity\":\"warning\",\"count\":1}]");
	assert_has("findings.0.message", "ERR_UNSPEC");
	assert_null(strstr(found(), "events-lost"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(tasks_are_bounded),
		scene_test(open_commands_are_bounded),
		scene_test(devices_and_queues_are_bounded),
		scene_test(codes_past_the_bound_are_still_counted),
		scene_test(the_idlest_tally_and_meter_go_first),
		scene_test(an_evicted_object_raises_nothing),
		scene_test(churn_neither_piles_up_nor_evicts_a_live_object),
		scene_test(probe_records_are_bounded),
		scene_test(the_least_grave_finding_goes_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
