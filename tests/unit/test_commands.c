/* What is known of a command: its blame, its owner, its size, and whether it was a frame. */
#include "tests/unit/scene.h"

#define SLOWEST "total.slowest.0."
#define SCANOUT "total.scanouts.0."
#define TEXTURE_2D 2
/* From Mesa's virgl_hw.h. */
#define B8G8R8A8_UNORM 1
#define B5G6R5_UNORM 7
#define R32G32B32_FLOAT 30
#define R8_UNORM 64
#define R16G16B16A16_FLOAT 94
#define DXT1_RGB 105
#define DXT5_RGBA 108
#define NV12 166

static void latency_splits_into_host_worker_and_handling(void **state)
{
	struct order first, second;

	scene_start(SCHED | PROBE);
	run(0, HOG, END_RUNNABLE);
	first = send(GPU_TRANSFER_TO_HOST_2D);
	second = send(GPU_RESOURCE_FLUSH);
	pass(MS(3));
	wake(REPLIER);
	pass(MS(10));
	run(0, REPLIER, END_PREEMPTED);
	reclaim(&first, 2);
	handle(&first, GPU_OK_NODATA);
	pass(MS(2));
	handle(&second, GPU_OK_NODATA);
	assert_is(SLOWEST "blame", "{\"ring_ns\":0,\"host_ns\":3000000,\"worker_ns\":10000000,"
				   "\"handling_ns\":2000000}");
	assert_is(SLOWEST "cpu_holder.name", "hog");
	assert_number(CONTROL "blame.host_ns", MS(6));

	pass(US(5));
	run(0, IDLE, END_SLEEPING);
	first = send(GPU_SUBMIT_3D);
	pass(MS(50));
	wake(REPLIER);
	run(0, REPLIER, END_RUNNABLE);
	answer(first);
	assert_number(SLOWEST "blame.host_ns", MS(50));
	assert_is(SLOWEST "cpu_holder", "null");
}

static void a_submitter_preempted_before_its_kick_is_the_guests_delay(void **state)
{
	struct order order;

	scene_start(SCHED);
	run(1, APP, END_RUNNABLE);
	order = send(GPU_RESOURCE_FLUSH);
	run(1, HOG, END_PREEMPTED);
	pass(MS(40));
	run(1, APP, END_SLEEPING);
	pass(MS(1));
	answer(order);
	assert_number(SLOWEST "blame.worker_ns", MS(40));
	assert_number(SLOWEST "blame.host_ns", MS(1));
	assert_is(SLOWEST "cpu_holder.name", "hog");
}

static void a_pause_is_the_hosts_whatever_the_guest_was_doing(void **state)
{
	enum {
		WORKER_WAITING,
		MID_BATCH,
		BEFORE_THE_KICK
	};

	for (int doing = WORKER_WAITING; doing <= BEFORE_THE_KICK; doing++) {
		struct order first, second;

		scene_start(SCHED);
		trip(MS(1), GPU_RESOURCE_FLUSH);
		pass(MS(1));
		run(0, HOG, END_RUNNABLE);
		run(1, APP, END_RUNNABLE);
		first = send(GPU_TRANSFER_TO_HOST_2D);
		second = send(GPU_RESOURCE_FLUSH);
		if (doing == BEFORE_THE_KICK)
			run(1, OTHER, END_PREEMPTED);
		else
			wake(REPLIER);
		if (doing == MID_BATCH) {
			run(0, REPLIER, END_PREEMPTED);
			answer(first);
		}
		freeze(SECONDS(2));
		if (doing == BEFORE_THE_KICK)
			run(1, APP, END_SLEEPING);
		if (doing != MID_BATCH)
			run(0, REPLIER, END_PREEMPTED);
		answer(second);
		assert_found("vm-pause");
		assert_number(SLOWEST "blame.host_ns", SECONDS(2));
	}
}

static void a_wait_for_ring_space_comes_before_the_latency(void **state)
{
	struct order order = { GPU_RESOURCE_FLUSH };

	scene_start(SCHED | PROBE);
	run(1, APP, END_RUNNABLE);
	scene_probe(&order);
	run(1, IDLE, END_BLOCKED);
	pass(MS(30));
	run(1, APP, END_RUNNABLE);
	order = scene_queue(order);
	pass(MS(2));
	answer(order);
	assert_number(SLOWEST "blame.ring_ns", MS(30));
	assert_number(SLOWEST "latency_ns", MS(2));
}

static void a_worker_that_the_trace_leaves_out_takes_no_blame(void **state)
{
	for (unsigned int traits = PLAIN; traits <= SCHED; traits += SCHED) {
		scene_start(traits);
		for (int i = 0; i < 3; i++)
			trip(MS(5), GPU_RESOURCE_FLUSH);
		assert_number(CONTROL "blame.host_ns", MS(15));
		assert_is(CONTROL "blame.worker_ns", traits ? "0" : "null");
		assert_is(CONTROL "blame.ring_ns", "null");
	}
}

static void a_workers_command_goes_to_the_owner_of_its_object(void **state)
{
	scene_start(PROBE);
	trip(MS(1), GPU_RESOURCE_CREATE_2D, APP, .resource = 5);
	trip(MS(1), GPU_CTX_CREATE, OTHER, .context = 2, .word = { 4, 0, 0x656d6167 });
	trip(MS(2), GPU_RESOURCE_FLUSH, FLIPPER, .resource = 5);
	assert_is(SLOWEST "owner",
		  "{\"pid\":100,\"name\":\"app\",\"basis\":\"resource\",\"inferred\":false}");
	assert_number(SLOWEST "submitter.tid", FLIPPER);
	trip(MS(3), GPU_CTX_DESTROY, FLIPPER, .context = 2);
	assert_is(SLOWEST "owner.name", "other");
	assert_is(SLOWEST "owner.basis", "context");
	assert_is(CONTROL "contexts.0.name", "game");
	trip(MS(4), GPU_RESOURCE_FLUSH, FLIPPER, .resource = 6);
	assert_is(SLOWEST "owner", "null");
	trip(MS(5), GPU_RESOURCE_FLUSH, 777, .resource = 6);
	assert_is(SLOWEST "owner", "null");
}

static void the_master_is_inferred_for_display_work_alone(void **state)
{
	scene_start(LIVE | PROBE);
	happen(.kind = EVENT_MASTER, .master = { "weston", 0, 555 });
	trip(MS(1), GPU_RESOURCE_FLUSH, FLIPPER, .resource = 5);
	assert_is(SLOWEST "owner",
		  "{\"pid\":555,\"name\":\"weston\",\"basis\":\"master\",\"inferred\":true}");
	assert_is(CONTROL "processes.name=weston.inferred", "true");
	trip(MS(2), GPU_RESOURCE_UNREF, FLIPPER, .resource = 6);
	assert_is(SLOWEST "owner", "null");
	happen(.kind = EVENT_TASK_EXIT, .task.tid = 555);
	trip(MS(3), GPU_RESOURCE_FLUSH, FLIPPER, .resource = 5);
	assert_is(SLOWEST "owner", "null");
}

static void a_probe_record_of_another_type_or_thread_is_not_used(void **state)
{
	scene_start(PLAIN);
	scene_probe(&(struct order){ GPU_RESOURCE_UNREF, APP, .resource = 5 });
	scene_probe(&(struct order){ GPU_RESOURCE_FLUSH, OTHER, .resource = 6 });
	trip(MS(1), GPU_RESOURCE_FLUSH, APP);
	assert_is(SLOWEST "resource", "null");
	assert_number(COUNTER "probes_mismatched", 1);
	trip(MS(2), GPU_RESOURCE_FLUSH, OTHER);
	assert_number(SLOWEST "resource", 6);
}

static void a_transfers_size_follows_its_resources_format(void **state)
{
	static const struct {
		uint32_t target, format, width, height, depth;
		const char *bytes;
	} cases[] = {
		{ TEXTURE_2D, B8G8R8A8_UNORM, 10, 20, 3, "2400" },
		{ TEXTURE_2D, B5G6R5_UNORM, 10, 20, 1, "400" },
		{ TEXTURE_2D, R8_UNORM, 10, 20, 1, "200" },
		{ TEXTURE_2D, R32G32B32_FLOAT, 10, 20, 1, "2400" },
		{ TEXTURE_2D, R16G16B16A16_FLOAT, 10, 20, 1, "1600" },
		{ TEXTURE_2D, DXT1_RGB, 10, 20, 1, "120" },
		{ TEXTURE_2D, DXT5_RGBA, 1, 1, 1, "16" },
		{ 0, R32G32B32_FLOAT, 1000, 1, 1, "1000" },
		{ TEXTURE_2D, NV12, 10, 20, 1, "null" },
		{ TEXTURE_2D, 9999, 10, 20, 1, "null" },
		{ TEXTURE_2D, B8G8R8A8_UNORM, UINT32_MAX, UINT32_MAX, UINT32_MAX, "null" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scene_start(PROBE);
		trip(MS(1), GPU_RESOURCE_CREATE_3D,
		     .word = { 5, cases[i].target, cases[i].format, 0, 64, 64, 1, 1 });
		trip(MS(1), GPU_TRANSFER_FROM_HOST_3D, .resource = 5,
		     .word = { 1, 2, 0, cases[i].width, cases[i].height, cases[i].depth });
		assert_is("total.transfers.summary.0.bytes", cases[i].bytes);
		assert_is("total.transfers.summary.0.direction", "from_host");
	}
}

static void an_unseen_creation_leaves_only_3d_sizes_unknown(void **state)
{
	scene_start(PROBE);
	trip(MS(2), GPU_TRANSFER_TO_HOST_2D, .resource = 5, .word = { 0, 0, 100, 10 });
	trip(MS(1), GPU_TRANSFER_TO_HOST_3D, .resource = 5, .word = { 0, 0, 0, 100, 10, 1 });
	assert_number("total.transfers.top.0.bytes", 4000);
	assert_is("total.transfers.top.0.byte_rate", "2000000.0");
	assert_is("total.transfers.top.1.bytes", "null");
	assert_number("total.transfers.processes.type=TRANSFER_TO_HOST_3D.unsized", 1);
}

static void a_transfer_that_took_no_time_has_no_throughput(void **state)
{
	scene_start(PROBE);
	trip(0, GPU_TRANSFER_TO_HOST_2D, .resource = 5, .word = { 0, 0, 100, 10 });
	assert_is("total.transfers.top.0.byte_rate", "null");
	assert_is("total.transfers.summary.0.byte_rate", "null");
}

static void live_objects_are_summed_by_creator(void **state)
{
	scene_start(PROBE);
	trip(MS(1), GPU_RESOURCE_CREATE_3D, APP,
	     .word = { 1, TEXTURE_2D, B8G8R8A8_UNORM, 0, 4, 4, 1, 6, 2 });
	trip(MS(1), GPU_RESOURCE_CREATE_BLOB, OTHER, .word = { 2, 0, 0, 0, 0, 0, 4096, 1 });
	trip(MS(1), GPU_RESOURCE_CREATE_2D, APP, .word = { 3, 1, 10, 10 });
	trip(MS(1), GPU_RESOURCE_ATTACH_BACKING, .resource = 3);
	trip(MS(1), GPU_SET_SCANOUT, .resource = 3, .word = { 0, 0, 10, 10, 1 });
	refuse(GPU_ERR_OUT_OF_MEMORY, GPU_RESOURCE_CREATE_2D, APP, .word = { 4, 1, 10, 10 });
	assert_number("objects.resources", 3);
	assert_number("objects.processes.name=app.bytes", 6 * (64 + 16 + 4) + 400);
	assert_number("objects.largest.0.bytes", (UINT64_C(1) << 32) + 4096);
	assert_is("objects.largest.id=3.backed", "true");
	assert_number("objects.largest.id=3.scanout", 1);
	trip(MS(1), GPU_RESOURCE_UNREF, FLIPPER, .resource = 2);
	assert_length("objects.processes", 1);
	assert_number("total.creations.resources", 4);
	assert_number("total.creations.releases", 1);
}

static void each_device_has_its_own_transfers_and_objects(void **state)
{
	scene_start(PROBE);
	for (int32_t device = 2; device >= 1; device--) {
		uint32_t width = 10 * (uint32_t)device;

		trip(MS(1), GPU_RESOURCE_CREATE_2D, .device = device, .word = { 5, 1, width, 1 });
		trip(MS(1), GPU_TRANSFER_TO_HOST_2D, .device = device, .resource = 5,
		     .word = { 0, 0, width, 1 });
	}
	assert_number("total.transfers.summary.0.bytes", 120);
	assert_number("total.transfers.devices.device=1.summary.0.bytes", 40);
	assert_number("total.transfers.devices.device=2.processes.name=app.bytes", 80);
	assert_number("total.creations.devices.device=2.resources", 1);
	assert_number("objects.bytes", 120);
	assert_number("objects.devices.device=1.bytes", 40);
	assert_number("objects.devices.device=2.processes.name=app.bytes", 80);
}

static void frames(int count)
{
	for (int i = 0; i < count; i++) {
		pass(MS(15));
		trip(MS(1), GPU_RESOURCE_FLUSH, .resource = 5);
	}
}

static void a_frame_is_a_flush_of_what_a_scanout_shows(void **state)
{
	scene_start(PROBE);
	trip(MS(1), GPU_SET_SCANOUT, .resource = 5, .word = { 0, 0, 64, 64, 0 });
	trip(MS(1), GPU_SET_SCANOUT, .resource = 6, .word = { 0, 0, 64, 64, 1 });
	frames(3);
	trip(MS(1), GPU_RESOURCE_FLUSH, .resource = 6);
	trip(MS(1), GPU_RESOURCE_FLUSH, .resource = 7);
	refuse(GPU_ERR_UNSPEC, GPU_RESOURCE_FLUSH, .resource = 6);
	trip(MS(1), GPU_SET_SCANOUT, .word = { 0, 0, 0, 0, 0 });
	frames(3);
	assert_number("total.scanouts.scanout=0.frames", 3);
	assert_is("total.scanouts.scanout=0.resource", "null");
	assert_number("total.scanouts.scanout=1.frames", 1);
}

static void the_window_forgets_and_the_total_does_not(void **state)
{
	scene_start(PLAIN);
	trip(MS(500), GPU_SUBMIT_3D, OTHER);
	pass(SECONDS(9));
	assert_number("window.slowest.0.latency_ns", MS(500));
	pass(SECONDS(1));
	trip(MS(2), GPU_RESOURCE_FLUSH);
	assert_number("window.duration_ns", MS(9502));
	assert_number("window.queues.0.answered", 1);
	assert_number("window.slowest.0.latency_ns", MS(2));
	assert_length("window.queues.0.processes", 1);
	assert_number(CONTROL "unfenced_ns.sum", MS(502));
	assert_number(SLOWEST "latency_ns", MS(500));
	freeze(SECONDS(86400));
	pass(MS(1));
	assert_number("window.queues.0.queued", 0);
	assert_number(CONTROL "queued", 2);
	assert_in_range(scene_integer("history.whole.steps"), 120, 240);
	assert_number("history.whole.queues.0.unfenced.count.0", 2);
	assert_number("history.recent.queues.0.queued.0", 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(latency_splits_into_host_worker_and_handling),
		scene_test(a_submitter_preempted_before_its_kick_is_the_guests_delay),
		scene_test(a_pause_is_the_hosts_whatever_the_guest_was_doing),
		scene_test(a_wait_for_ring_space_comes_before_the_latency),
		scene_test(a_worker_that_the_trace_leaves_out_takes_no_blame),
		scene_test(a_workers_command_goes_to_the_owner_of_its_object),
		scene_test(the_master_is_inferred_for_display_work_alone),
		scene_test(a_probe_record_of_another_type_or_thread_is_not_used),
		scene_test(a_transfers_size_follows_its_resources_format),
		scene_test(an_unseen_creation_leaves_only_3d_sizes_unknown),
		scene_test(a_transfer_that_took_no_time_has_no_throughput),
		scene_test(live_objects_are_summed_by_creator),
		scene_test(each_device_has_its_own_transfers_and_objects),
		scene_test(a_frame_is_a_flush_of_what_a_scanout_shows),
		scene_test(the_window_forgets_and_the_total_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
