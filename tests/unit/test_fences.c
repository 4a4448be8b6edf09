/* Fences on a context's own timeline, waits for fences, and what a device offers. */
#include "tests/unit/scene.h"

#define RING_FENCED GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE | GPU_FLAG_RING
#define FIRST "findings.0."
#define STATUS "total.verdict.status"

static void start_with_context(unsigned int traits, uint32_t context, enum gpu_capset capset)
{
	scene_start(traits);
	trip(MS(1), GPU_CTX_CREATE, OTHER, .context = context, .word = { 0, capset });
}

static void flip_for(uint64_t length_ns)
{
	for (uint64_t i = 0; i < length_ns / MS(20); i++) {
		pass(MS(19));
		trip(MS(1), GPU_RESOURCE_FLUSH);
	}
}

static void fence_event(enum event_kind kind, int32_t tid, uint64_t fence_id)
{
	happen(.kind = (uint8_t)kind, .tid = tid,
	       .fence = { 7, (uint32_t)fence_id, "virtio_gpu", "controlq" });
}

/* Shows that the ends of waits are recorded. */
static void wait_briefly(void)
{
	fence_event(EVENT_FENCE_WAIT, APP, 0);
	fence_event(EVENT_FENCE_WAIT_END, APP, 0);
}

static void a_working_contexts_fence_that_hangs_is_the_hosts_fault(void **state)
{
	static const enum gpu_capset kinds[] = { GPU_CAPSET_VENUS, GPU_CAPSET_NATIVE, 0 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(kinds); i++) {
		start_with_context(PROBE, 3, kinds[i / 2]);
		send(RING_FENCED, .by = OTHER, .context = 3);
		flip_for(i % 2 ? MS(500) : 0);
		pass(SECONDS(3));
		assert_found(i % 2 ? "fence-overdue" : "host-stall");
		assert_is("total.verdict.blame", "host");
		assert_is(FIRST "task.name", "other");
	}
}

static void a_cross_domain_fence_is_no_hang_and_not_slow(void **state)
{
	struct order order;

	start_with_context(PROBE, 3, GPU_CAPSET_CROSS_DOMAIN);
	order = send(RING_FENCED, .by = OTHER, .context = 3);
	pass(SECONDS(3));
	flip_for(SECONDS(3));
	assert_length("total.pending", 0);
	answer(order);
	assert_found("");
	assert_number("total.slowest.0.latency_ns", MS(1));
	assert_is("objects.contexts.0.kind", "cross-domain");
	assert_is(CONTROL "contexts.0.kind", "cross-domain");
}

static void fences_that_may_be_parked_are_no_load_and_hold_nothing_up(void **state)
{
	struct order parked, flush;

	scene_start(PLAIN);
	for (uint32_t context = 1; context <= 20; context++)
		parked = send(RING_FENCED, .by = OTHER, .context = context);
	flip_for(SECONDS(3));
	flush = send(GPU_RESOURCE_FLUSH);
	pass(MS(20));
	answer(parked);
	pass(MS(5));
	answer(flush);
	assert_found("fence-overdue");
	assert_is(FIRST "blame", "null");
	assert_is(STATUS, "healthy");
	assert_is("total.slowest.type=RESOURCE_FLUSH.behind", "null");
}

static void a_context_of_unknown_kind_is_judged_by_what_else_is_known(void **state)
{
	enum {
		NOTHING,
		WAS_PROMPT,
		THREE_OPEN,
		WAITED_FOR,
		NO_CROSS_DOMAIN
	};
	static const char *const statuses[] = { "healthy", "unknown", "warning", "warning",
						"warning" };

	for (int known = NOTHING; known <= NO_CROSS_DOMAIN; known++) {
		struct order order;

		scene_start(PLAIN);
		wait_briefly();
		if (known == NO_CROSS_DOMAIN)
			happen(.kind = EVENT_FEATURES, .features = { 1, 1 << GPU_CAPSET_VENUS, 0 });
		for (int i = 0; known == WAS_PROMPT && i < 10; i++)
			trip(MS(5), RING_FENCED, .by = OTHER, .context = 3);
		for (int i = 0; i < (known == THREE_OPEN ? 3 : 1); i++)
			order = send(RING_FENCED, .by = OTHER, .context = 3);
		if (known == WAITED_FOR)
			fence_event(EVENT_FENCE_WAIT, APP, order.fence_id);
		flip_for(SECONDS(3));
		assert_is(STATUS, statuses[known]);
		if (known == WAITED_FOR)
			assert_has(FIRST "message", "app (100) waited for it");
	}
}

static void a_fence_that_a_batch_overtakes_is_still_with_the_host(void **state)
{
	struct order slow, quick[2];

	start_with_context(SCHED, 3, 0);
	slow = send(RING_FENCED, .context = 3);
	for (int i = 0; i < 2; i++)
		quick[i] = send(RING_FENCED, .by = OTHER, .context = 4);
	pass(MS(5));
	reclaim(quick, 2);
	for (int i = 0; i < 2; i++)
		handle(&quick[i], GPU_OK_NODATA);
	assert_number(CONTROL "oldest.context", 3);
	pass(MS(995));
	answer(slow);
	assert_number("total.slowest.0.blame.host_ns", SECONDS(1));
}

static void a_wait_shows_a_late_fence_without_its_command(void **state)
{
	scene_start(PLAIN);
	wait_briefly();
	fence_event(EVENT_FENCE_WAIT, OTHER, 9);
	pass(MS(1500));
	/* A signal interrupts the wait, and the thread takes it up again. */
	fence_event(EVENT_FENCE_WAIT_END, OTHER, 9);
	fence_event(EVENT_FENCE_WAIT, OTHER, 9);
	pass(MS(1500));
	assert_is(FIRST "message", "other (200) waited 3.00 s for a virtio-gpu fence");
	assert_is(STATUS, "warning");
	fence_event(EVENT_FENCE_SIGNAL, REPLIER, 10);
	pass(MS(200));
	assert_is(FIRST "ongoing", "false");
}

static void other_fences_and_waits_with_no_recorded_end_are_not_late(void **state)
{
	scene_start(PLAIN);
	fence_event(EVENT_FENCE_WAIT, OTHER, 9);
	pass(SECONDS(3));
	assert_found("");

	scene_start(PLAIN);
	wait_briefly();
	happen(.kind = EVENT_FENCE_WAIT, .tid = APP,
	       .fence = { 2, 1, "virtio_gpu", "CRTC:35-crtc-0" });
	happen(.kind = EVENT_FENCE_WAIT, .tid = OTHER, .fence = { 3, 1, "sw_sync", "controlq" });
	pass(SECONDS(3));
	assert_found("");
}

static void the_table_of_waits_is_bounded_and_keeps_the_oldest(void **state)
{
	scene_start(PLAIN);
	wait_briefly();
	fence_event(EVENT_FENCE_WAIT, OTHER, 9);
	pass(MS(1500));
	for (int32_t tid = 1000; tid < 1000 + FENCE_WAITS_MAX; tid++)
		fence_event(EVENT_FENCE_WAIT, tid, 10);
	pass(SECONDS(1));
	assert_number(COUNTER "fence_waits_evicted", 1);
	assert_is(FIRST "task.name", "other");
}

/* The numbers are those of the virtio specification. */
static void the_snapshot_says_what_a_device_offers_and_hides(void **state)
{
	const uint64_t transport = UINT64_C(1) << 28 | UINT64_C(1) << 32;

	start_with_context(PROBE, 3, 0);
	assert_is("devices", "[{\"device\":0,\"features\":null,\"capsets\":null}]");
	assert_is("objects.contexts.0.kind", "virgl");
	happen(.kind = EVENT_FEATURES, .features = { transport | 0x19, 0x52, 0 });
	assert_is("devices.0.features", "[\"virgl\",\"blob\",\"context-init\"]");
	assert_is("devices.0.capsets", "[\"virgl\",\"venus\",\"native\"]");
	assert_null(strstr(shown("source.notes"), "Venus"));
	assert_null(strstr(shown("source.notes"), "no 3D"));

	trip(MS(1), GPU_CTX_CREATE, .context = 4, .word = { 0, 4 });
	happen(.kind = EVENT_FEATURES, .features = { transport | 0x2, 0, 1 });
	assert_is("objects.contexts.id=4.kind", "venus");
	assert_has("source.notes", "Venus passes Vulkan calls through shared memory");
	assert_has("source.notes", "virtio1 has no 3D");
	assert_is("devices.1.capsets", "[]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_working_contexts_fence_that_hangs_is_the_hosts_fault),
		scene_test(a_cross_domain_fence_is_no_hang_and_not_slow),
		scene_test(fences_that_may_be_parked_are_no_load_and_hold_nothing_up),
		scene_test(a_context_of_unknown_kind_is_judged_by_what_else_is_known),
		scene_test(a_fence_that_a_batch_overtakes_is_still_with_the_host),
		scene_test(a_wait_shows_a_late_fence_without_its_command),
		scene_test(other_fences_and_waits_with_no_recorded_end_are_not_late),
		scene_test(the_table_of_waits_is_bounded_and_keeps_the_oldest),
		scene_test(the_snapshot_says_what_a_device_offers_and_hides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
