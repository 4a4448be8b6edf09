/* Which reply belongs to which command. */
#include "tests/unit/scene.h"

#define COMMANDS 4000
#define OPEN_MAX 40

/* The figures are those of Perfetto's own test of these events. */
static void perfettos_four_events(void **state)
{
	static const struct {
		uint64_t time_ns;
		uint8_t kind;
		struct event_gpu gpu;
	} events[] = {
		{ 1345090723759, EVENT_GPU_QUEUE, { 67980, 4, 0, 519, 3, 27, 503, 143910, true } },
		{ 1345090746311, EVENT_GPU_QUEUE, { 0, 4, 0, 515, 0, 27, 501, 143911, true } },
		{ 1345091904071,
		  EVENT_GPU_RESPONSE,
		  { 67980, 4, 0, 4352, 3, 27, 506, 143910, true } },
		{ 1345091913446, EVENT_GPU_RESPONSE, { 0, 4, 0, 4352, 0, 0, 506, 143911, true } },
	};

	scene_start(PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		scene.now_ns = events[i].time_ns;
		happen(.tid = APP, .kind = events[i].kind, .gpu = events[i].gpu);
	}
	assert_number(CONTROL "commands.type=SUBMIT_3D.latency_ns.sum", 1180312);
	assert_number(CONTROL "commands.type=CTX_DETACH_RESOURCE.latency_ns.sum", 1167135);
	assert_number(CONTROL "contexts.id=27.answered", 2);
	assert_is(CONTROL "free", "{\"now\":506,\"lowest\":501}");
}

static void two_devices_with_the_same_seqnos_stay_apart(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		struct order first, second;

		scene_start(traits);
		first = send(GPU_RESOURCE_FLUSH, .device = 3);
		freeze(1000);
		second = send(GPU_RESOURCE_FLUSH, .device = 1);
		freeze(1000);
		answer(first);
		freeze(6000);
		answer(second);
		assert_number("total.queues.0.device", 1);
		assert_number("total.queues.0.unfenced_ns.sum", 7000);
		assert_number("total.queues.1.unfenced_ns.sum", 2000);
	}
}

static void without_seqno_what_cannot_be_known_is_null(void **state)
{
	scene_start(NO_SEQNO);
	trip(MS(1), GPU_RESOURCE_FLUSH);
	trip(MS(1), GPU_MOVE_CURSOR);
	pass(SECONDS(5));
	assert_is(CONTROL "pairing", "inferred");
	assert_is(CONTROL "free", "null");
	assert_is("total.slowest.0.seqno", "null");
	assert_is(CURSOR "pairing", "none");
	assert_is(CURSOR "in_flight", "null");
	assert_number(CURSOR "queued", 1);
	assert_found("");
}

static void without_seqno_a_fence_or_a_replys_type_mends_the_order(void **state)
{
	scene_start(NO_SEQNO);
	send(GPU_RESOURCE_FLUSH);
	pass(MS(10));
	trip(MS(1), GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
	send(GPU_RESOURCE_FLUSH);
	pass(MS(10));
	scene_trip(MS(2), GPU_OK_EDID, (struct order){ GPU_GET_EDID });
	trip(MS(3), GPU_RESOURCE_FLUSH);
	assert_number(CONTROL "commands.type=GET_EDID.latency_ns.sum", MS(2));
	assert_number(CONTROL "commands.type=RESOURCE_FLUSH.latency_ns.sum", MS(3));
	assert_number(COUNTER "commands_written_off", 2);
}

static void without_seqno_slow_first_commands_are_paired(void **state)
{
	for (uint64_t wait_ms = 10; wait_ms < 300; wait_ms += 30) {
		struct order orders[3];

		scene_start(NO_SEQNO);
		orders[0] = send(GPU_RESOURCE_CREATE_3D);
		pass(MS(150));
		orders[1] = send(GPU_TRANSFER_TO_HOST_3D);
		orders[2] = send(GPU_RESOURCE_FLUSH);
		pass(MS(wait_ms));
		for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
			answer(orders[i]);
		assert_number(CONTROL "unfenced_ns.sum", MS(150 + 3 * wait_ms));
		assert_number(COUNTER "commands_written_off", 0);
	}
}

/* As when the two events are switched on by hand, one after the other. */
static void without_seqno_replies_that_start_late_are_not_taken_for_slow_ones(void **state)
{
	for (int unanswered = 4; unanswered < 30; unanswered += 5) {
		scene_start(NO_SEQNO);
		for (int frame = 0; frame < 60; frame++) {
			struct order order = send(GPU_RESOURCE_FLUSH);

			pass(MS(1));
			if (frame >= unanswered)
				answer(order);
			pass(MS(32));
		}
		assert_number(CONTROL "unfenced_ns.max", MS(1));
		assert_number(CONTROL "in_flight", 0);
	}
}

static void a_command_open_during_a_loss_is_still_paired(void **state)
{
	struct order order;

	scene_start(PLAIN);
	order = send(GPU_RESOURCE_FLUSH);
	lose(9, MS(5));
	pass(MS(20));
	assert_number(CONTROL "in_flight", 0);
	answer(order);
	assert_number(CONTROL "unfenced_ns.sum", MS(20));
}

static void a_rebind_writes_off_the_old_commands(void **state)
{
	for (unsigned int traits = PLAIN; traits <= NO_SEQNO; traits += NO_SEQNO) {
		scene_start(traits);
		for (int i = 0; i < 3; i++)
			send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		pass(MS(500));
		scene.rings[0][GPU_CONTROL] = (struct ring){ 0, 64 };
		scene.last_fence_id = 0;
		trip(MS(1), GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		assert_number(CONTROL "fenced_ns.sum", MS(1));
		assert_number(CONTROL "in_flight", 0);
		assert_number(COUNTER "commands_written_off", 3);
		assert_number(COUNTER "device_resets", 1);
	}
}

/* Without seqno a rebind shows only at the first fence, when the new driver is already at work. */
static void a_rebind_spares_the_commands_before_its_first_fence(void **state)
{
	for (int told = 0; told <= 1; told++) {
		struct order create, fence;

		scene_start(NO_SEQNO | PROBE);
		trip(MS(1), GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		if (told)
			happen(.kind = EVENT_DEVICE,
			       .device = { scene.now_ns + MS(200), 0, DEVICE_RESET });
		pass(MS(500));
		scene.last_fence_id = 0;
		create = send(GPU_RESOURCE_CREATE_2D, .resource = 2, .word = { 2, 64, 64 });
		pass(MS(2));
		fence = send(GPU_SUBMIT_3D, .flags = GPU_FLAG_FENCE);
		pass(MS(1));
		answer(create);
		answer(fence);
		assert_number(CONTROL "answered", 3);
		assert_number(CONTROL "unfenced_ns.sum", MS(3));
		assert_number(COUNTER "commands_written_off", 0);
		assert_number(COUNTER "device_resets", 1);
		/* Untold, there is no knowing which driver made it. */
		assert_number("objects.resources", told);
	}
}

/*
 * A host that takes commands in order, answers unfenced ones at once and holds fenced ones for a
 * while, so that they finish in any order. A command's context is its number here.
 */
static struct simulation {
	struct order open[OPEN_MAX];
	size_t open_count;
	uint32_t sent;
	uint64_t seed, blind_until_ns;
	struct {
		uint64_t queued_ns, latency_ns;
		bool whole, fenced, during_doubt; /* whole: both events were seen */
		unsigned int reports;
		uint64_t reported_ns;
	} truth[COMMANDS + 1];
} sim;

static void note_report(const struct command *command)
{
	sim.truth[command->context].reports++;
	sim.truth[command->context].reported_ns = command->latency_ns;
}

static void submit(void)
{
	bool fenced = !dice(&sim.seed, 3), blind = scene.now_ns < sim.blind_until_ns;
	uint32_t number = ++sim.sent;

	sim.open[sim.open_count++] =
		send(GPU_SUBMIT_3D, .flags = fenced, .context = number, .unseen = blind);
	sim.truth[number].queued_ns = scene.now_ns;
	sim.truth[number].fenced = fenced;
}

static void finish_one(void)
{
	size_t at = dice(&sim.seed, sim.open_count), oldest = 0;
	struct order order;

	while (oldest < at && sim.open[oldest].flags)
		oldest++;
	order = sim.open[oldest];
	memmove(sim.open + oldest, sim.open + oldest + 1,
		(--sim.open_count - oldest) * sizeof(order));
	reclaim(&order, 1);
	if (scene.now_ns < sim.blind_until_ns)
		return;
	handle(&order, GPU_OK_NODATA);
	sim.truth[order.context].whole = !order.unseen;
	sim.truth[order.context].latency_ns = scene.now_ns - sim.truth[order.context].queued_ns;
}

/* Work comes in bursts of 100, and a loss may hit any of them. */
static void simulate_burst(bool lossy)
{
	uint32_t first = sim.sent + 1, last = sim.sent + 100;
	uint64_t loss_in = lossy && !dice(&sim.seed, 3) ? dice(&sim.seed, 150) + 1 : 0;
	bool hit = loss_in;

	while (sim.sent < last || sim.open_count) {
		freeze(US(1 + dice(&sim.seed, 200)));
		if (loss_in && !--loss_in) {
			sim.blind_until_ns = scene.now_ns + US(dice(&sim.seed, 3000));
			lose(0, sim.blind_until_ns - scene.now_ns);
		} else if (sim.sent < last && sim.open_count < OPEN_MAX &&
			   (!sim.open_count || dice(&sim.seed, 2))) {
			submit();
		} else {
			finish_one();
		}
	}
	for (uint32_t number = first; number <= last; number++)
		sim.truth[number].during_doubt = hit;
	freeze(MS(20));
}

static void simulate(unsigned int traits, bool lossy, uint64_t seed)
{
	sim = (struct simulation){ .seed = seed };
	scene_start(traits);
	scene.on_command = note_report;
	scene.rings[0][GPU_CONTROL].seqno = UINT32_MAX - COMMANDS / 2;
	while (sim.sent < COMMANDS)
		simulate_burst(lossy);
	pass(SECONDS(3));
	analysis_finish(scene.analysis);

	for (uint32_t number = 1; number <= COMMANDS; number++) {
		bool may_drop = (traits & NO_SEQNO) && !sim.truth[number].fenced &&
				sim.truth[number].during_doubt;
		bool paired = sim.truth[number].reports && sim.truth[number].reported_ns != UNKNOWN;

		assert_in_range(sim.truth[number].reports, sim.truth[number].whole, 1);
		if (paired || (sim.truth[number].whole && !may_drop))
			assert_int_equal(sim.truth[number].reported_ns,
					 sim.truth[number].latency_ns);
	}
	assert_number(CONTROL "in_flight", 0);
	assert_number(COUNTER "device_resets", 0);
	assert_null(strstr(found(), "host-stall"));
	assert_null(strstr(found(), "fence-overdue"));
}

static void a_simulated_device_is_paired_by_seqno(void **state)
{
	for (uint64_t seed = 1; seed <= 12; seed++)
		simulate(PLAIN, seed > 2, seed);
}

static void a_simulated_device_is_never_mispaired_without_seqno(void **state)
{
	for (uint64_t seed = 1; seed <= 12; seed++)
		simulate(NO_SEQNO, seed > 2, seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(perfettos_four_events),
		scene_test(two_devices_with_the_same_seqnos_stay_apart),
		scene_test(without_seqno_what_cannot_be_known_is_null),
		scene_test(without_seqno_a_fence_or_a_replys_type_mends_the_order),
		scene_test(without_seqno_slow_first_commands_are_paired),
		scene_test(without_seqno_replies_that_start_late_are_not_taken_for_slow_ones),
		scene_test(a_command_open_during_a_loss_is_still_paired),
		scene_test(a_rebind_writes_off_the_old_commands),
		scene_test(a_rebind_spares_the_commands_before_its_first_fence),
		scene_test(a_simulated_device_is_paired_by_seqno),
		scene_test(a_simulated_device_is_never_mispaired_without_seqno),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
