/* Seeded properties of the one rule for gaps: alone, and with the walk in front of it. */
#include "tests/unit/frames_scene.h"

static const struct gap_limits limits = { MS(100), 3 };

static struct gap_case any_case(uint64_t *seed)
{
	struct gap_case gap = { .pace_ns = US(2000 + dice(seed, 300000)),
				.before = (enum course)dice(seed, 3),
				.after = (enum course)dice(seed, 3),
				.excuses_others = !dice(seed, 4) };
	uint64_t forced_ns = dice(seed, 2) ? US(dice(seed, 900000)) : MS(dice(seed, 6000));

	gap.times.chosen_ns = dice(seed, 3) ? MS(dice(seed, 3000)) : 0;
	gap.times.unknown_ns = dice(seed, 3) ? 0 : MS(dice(seed, 2000));
	gap.times.work_ns = dice(seed, forced_ns + 1);
	gap.times.clients_ns = dice(seed, 2) ? 0 : dice(seed, forced_ns + 1);
	gap.times.length_ns = gap.times.chosen_ns + gap.times.unknown_ns + forced_ns;
	return gap;
}

/* 0 for all that can be called healthy. */
static int gravity(const struct gap_case *gap)
{
	return MAX((int)verdict_of(&limits, gap) - GAP_LATE, 0);
}

static void more_forced_time_never_makes_a_gap_healthier(void **state)
{
	uint64_t seed = 1, hitches = 0;

	for (int round = 0; round < 200000; round++) {
		struct gap_case gap = any_case(&seed), worse = gap;
		uint64_t more_ns = US(dice(&seed, dice(&seed, 2) ? 20000 : 2000000));

		/* It either takes the place of chosen time, or makes the gap longer. */
		if (dice(&seed, 2)) {
			more_ns = MIN(more_ns, worse.times.chosen_ns);
			worse.times.chosen_ns -= more_ns;
		} else {
			worse.times.length_ns += more_ns;
		}
		/* Work is the stream's own fault only if the stream is seen to go on. */
		worse.times.work_ns += gap.after == COURSE_MOVING && dice(&seed, 2) ? more_ns : 0;
		assert_true(gravity(&worse) >= gravity(&gap));
		hitches += gravity(&gap) == 2;
	}
	assert_true(hitches > 10000);
}

static void missing_evidence_never_clears_a_hitch(void **state)
{
	uint64_t seed = 2;

	for (int round = 0; round < 200000; round++) {
		struct gap_case gap = any_case(&seed), blind = gap;

		blind.times = (struct gap_times){ .length_ns = gap.times.length_ns,
						  .unknown_ns = gap.times.length_ns };
		assert_int_not_equal(verdict_of(&limits, &blind), GAP_HITCH);
		if (verdict_of(&limits, &gap) == GAP_HITCH)
			assert_int_equal(verdict_of(&limits, &blind), GAP_UNEXPLAINED);
	}
}

/* A frame in which APP computes and sleeps by turns. */
struct plot {
	uint64_t work_ns, sleep_ns;
	unsigned int spells;
	bool has_bystander;
	uint64_t lead_ns; /* how long the trace has run before the animation */
	const char *name; /* of APP's other thread, which does the work if it has one */
};

static void play(struct plot plot)
{
	scene_start(LIVE | SCHED);
	happen(.kind = EVENT_THREAD, .task = { "loader", LOADER, .pid = APP });
	if (plot.has_bystander)
		happen(.kind = EVENT_SWITCH, .cpu = 2,
		       .sw = { "swapper/2", "make", IDLE, HELPER, 120, 120 });
	pass(plot.lead_ns);
	draw(50);
	pass(PACE_NS - MS(2));
	for (unsigned int i = 0; i < plot.spells; i++) {
		timer_runs(APP);
		if (plot.name)
			hand_over(LOADER);
		pass(plot.work_ns / plot.spells);
		if (plot.name) {
			struct event rename = { .kind = EVENT_TASK_RENAME, .task.tid = LOADER };

			snprintf(rename.task.name, TASK_NAME_SIZE, "%s", plot.name);
			hand_over(APP);
			scene_feed(rename);
		}
		run(1, IDLE, END_SLEEPING);
		pass(plot.sleep_ns / plot.spells);
	}
	timer_runs(APP);
	flip();
	draw(100);
}

static uint64_t sum_of_times(const char *view)
{
	static const char *const kinds[] = { "moving", "frozen", "idle", "unexplained" };
	uint64_t sum_ns = 0;
	char path[64];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		snprintf(path, sizeof(path), "%s.streams.0.time.%s_ns", view, kinds[i]);
		sum_ns += scene_integer(path);
	}
	return sum_ns;
}

/* An ordinary frame takes 20 ms, so what is left of the gap is that and the work. */
static void a_gap_is_a_hitch_from_where_the_rule_says(void **state)
{
	for (uint64_t sleep_ms = 30; sleep_ms < 3000; sleep_ms *= 3) {
		for (uint64_t work_ms = 5; work_ms < 1200; work_ms += work_ms / 8 + 3) {
			uint64_t left_ms = work_ms + 20;

			play((struct plot){ MS(work_ms), MS(sleep_ms), 1 });
			assert_number("hitches.count",
				      left_ms >= 100 && 4 * left_ms >= left_ms + sleep_ms);
		}
	}
}

static void what_is_unrelated_changes_no_verdict(void **state)
{
	static const char *const names[] = { "loader", "vgpumon-2", "kworker", "Xorg", "\xff\x1b" };
	uint64_t seed = 3, hitches = 0;

	for (int round = 0; round < 150; round++) {
		struct plot plot = { MS(dice(&seed, 900)), MS(dice(&seed, 1500)),
				     1 + (unsigned int)dice(&seed, 3),
				     .name = round % 2 ? "t" : NULL };
		uint64_t count;

		play(plot);
		count = scene_integer("hitches.count");
		hitches += count;
		plot.has_bystander = dice(&seed, 2);
		plot.lead_ns = US(dice(&seed, 5000000));
		plot.name = plot.name ? names[dice(&seed, ARRAY_SIZE(names))] : NULL;
		play(plot);
		assert_number("hitches.count", count);
		assert_is("total.verdict.status", count ? "warning" : "healthy");
	}
	assert_in_range(hitches, 30, 140);
}

static void a_report_that_is_cut_keeps_its_part_of_a_hitch(void **state)
{
	uint64_t seed = 4;

	for (int round = 0; round < 200; round++) {
		struct plot plot = { MS(150 + dice(&seed, 2500)), 0, 1 };
		uint64_t start_ns = SECONDS(1), end_ns = start_ns + plot.work_ns + PACE_NS;
		uint64_t from_ns = US(30000 + dice(&seed, end_ns / 1000));
		uint64_t to_ns = from_ns + US(1 + dice(&seed, 1500000));
		/* A frame is due half a pace after its time. */
		uint64_t part_ns = to_ns <= start_ns + PACE_NS * 3 / 2 ?
					   0 :
					   overlap_ns(start_ns, end_ns, from_ns, to_ns);

		scene_select(from_ns, to_ns);
		play(plot);
		analysis_finish(scene.analysis);
		assert_number("hitches.frozen_ns", part_ns);
		assert_number("total.streams.0.time.frozen_ns", part_ns);
		assert_int_equal(sum_of_times("total"), to_ns - from_ns);
		if (part_ns)
			assert_is("total.verdict.status", "warning");
	}
}

static void a_streams_times_add_up_at_every_moment(void **state)
{
	uint64_t seed = 5;

	for (int round = 0; round < 12; round++) {
		uint64_t first_ns;

		scene_start(round % 4 ? LIVE | SCHED : PLAIN);
		draw(1);
		first_ns = scene.now_ns;
		for (int step = 0; step < 40; step++) {
			static const enum end_state states[] = { END_SLEEPING, END_STOPPED,
								 END_BLOCKED, END_PREEMPTED };
			uint64_t choice = dice(&seed, 6);

			draw((int)dice(&seed, 30));
			timer_runs(APP);
			if (choice < ARRAY_SIZE(states))
				run(1, IDLE, states[choice]);
			else if (choice == 5)
				lose(1, MS(1));
			pass(MS(dice(&seed, dice(&seed, 2) ? 200 : 3000)));
			for (int look = 0; look < 2; look++) {
				assert_int_equal(sum_of_times("total"), scene.now_ns - first_ns);
				assert_int_equal(
					sum_of_times("window"),
					scene.now_ns -
						MAX(first_ns, scene_integer("window.start_ns")));
				if (look)
					break;
				if (scene.running[1] != APP)
					timer_runs(APP);
				flip();
			}
		}
	}
}

static void a_trace_that_begins_or_ends_inside_a_freeze_is_not_healthy(void **state)
{
	scene_start(LIVE | SCHED);
	timer_runs(APP);
	pass(SECONDS(3));
	flip();
	draw(100);
	assert_is("total.verdict.status", "unknown");

	start_drawing(LIVE | SCHED, "");
	timer_runs(APP);
	pass(MS(500));
	analysis_finish(scene.analysis);
	assert_is("total.verdict.status", "unknown");
	assert_is("total.streams.0.stills.0.kind", "unexplained");
}

static void more_moving_programs_than_streams_are_not_healthy(void **state)
{
	for (int clients = PROCESS_STREAMS_MAX; clients <= PROCESS_STREAMS_MAX + 1; clients++) {
		scene_start(PLAIN);
		for (int frame = 0; frame < 80; frame++) {
			pass(PACE_NS);
			for (int i = 0; i < (frame < 40 ? PROCESS_STREAMS_MAX : clients); i++)
				trip(0, GPU_SUBMIT_3D, 1000 + i);
		}
		assert_is("total.verdict.status",
			  clients > PROCESS_STREAMS_MAX ? "unknown" : "healthy");
	}
}

static void a_low_rate_that_the_trace_cannot_explain_is_not_healthy(void **state)
{
	for (uint64_t interval_ms = 30; interval_ms < 300; interval_ms += 15) {
		scene_start(PLAIN);
		for (int frame = 0; frame < 30; frame++) {
			pass(MS(interval_ms - 1));
			trip(MS(1), GPU_RESOURCE_FLUSH);
		}
		assert_is("total.verdict.status", interval_ms > 50 ? "unknown" : "healthy");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(more_forced_time_never_makes_a_gap_healthier),
		cmocka_unit_test(missing_evidence_never_clears_a_hitch),
		scene_test(a_gap_is_a_hitch_from_where_the_rule_says),
		scene_test(what_is_unrelated_changes_no_verdict),
		scene_test(a_report_that_is_cut_keeps_its_part_of_a_hitch),
		scene_test(a_streams_times_add_up_at_every_moment),
		scene_test(a_trace_that_begins_or_ends_inside_a_freeze_is_not_healthy),
		scene_test(more_moving_programs_than_streams_are_not_healthy),
		scene_test(a_low_rate_that_the_trace_cannot_explain_is_not_healthy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
