#include "analyzer/history.h"

#include <stdlib.h>

#include "shared/memory.h"

#define FIRST_STEP_NS (NS_PER_S / 64)
#define HEAT_FIRST_BIT 12

static void merge(struct history_step *into, const struct history_step *from)
{
	for (size_t i = 0; i < ARRAY_SIZE(into->series); i++) {
		struct history_series *series = &into->series[i];

		series->count += from->series[i].count;
		series->sum_ns += from->series[i].sum_ns;
		series->max_ns = MAX(series->max_ns, from->series[i].max_ns);
		for (size_t row = 0; row < HISTORY_HEAT_ROWS; row++)
			series->heat[row] += from->series[i].heat[row];
	}
	into->queued += from->queued;
	into->depth_max = MAX(into->depth_max, from->depth_max);
	into->host_ns += from->host_ns;
	into->guest_ns += from->guest_ns;
	into->late += from->late;
}

static void add(struct history_step *step, const struct history_sample *sample)
{
	if (sample->value_ns != UNKNOWN) {
		struct history_series *series = &step->series[sample->series];
		int row = 63 - __builtin_clzll(sample->value_ns >> HEAT_FIRST_BIT | 1);

		series->count++;
		series->sum_ns += sample->value_ns;
		series->max_ns = MAX(series->max_ns, sample->value_ns);
		series->heat[MIN(row, HISTORY_HEAT_ROWS - 1)]++;
	}
	step->queued += sample->queued;
	step->depth_max = MAX(step->depth_max, sample->depth);
	step->host_ns += sample->host_ns;
	step->guest_ns += sample->guest_ns;
	step->late += sample->late;
}

static void double_steps(struct history *history)
{
	for (size_t i = 1; i < HISTORY_WHOLE_STEPS; i++) {
		merge(&history->whole[i / 2], &history->whole[i]);
		history->whole[i] = (struct history_step){ 0 };
	}
	history->whole_step_ns *= 2;
}

void history_add(struct history *history, uint64_t elapsed_ns, const struct history_sample *sample)
{
	uint64_t second = elapsed_ns / NS_PER_S;

	if (elapsed_ns == UNKNOWN)
		return;
	if (!history->whole) {
		history->whole = memory_zeroed(HISTORY_WHOLE_STEPS, sizeof(struct history_step));
		history->recent = memory_zeroed(HISTORY_RECENT_STEPS, sizeof(struct history_step));
		history->whole_step_ns = FIRST_STEP_NS;
	}
	while (elapsed_ns / history->whole_step_ns >= HISTORY_WHOLE_STEPS)
		double_steps(history);
	for (uint64_t i = 0; i < MIN(excess(second, history->last_second), HISTORY_RECENT_STEPS);
	     i++)
		history->recent[(second - i) % HISTORY_RECENT_STEPS] = (struct history_step){ 0 };
	history->last_second = MAX(history->last_second, second);
	add(&history->whole[elapsed_ns / history->whole_step_ns], sample);
	if (history->last_second - second < HISTORY_RECENT_STEPS)
		add(&history->recent[second % HISTORY_RECENT_STEPS], sample);
}

struct history_axis history_axis(enum history_kind kind, uint64_t elapsed_ns)
{
	struct history_axis axis = { kind, kind == HISTORY_WHOLE ? FIRST_STEP_NS : NS_PER_S, 0, 0 };

	while (kind == HISTORY_WHOLE && elapsed_ns / axis.step_ns >= HISTORY_WHOLE_STEPS)
		axis.step_ns *= 2;
	axis.steps = elapsed_ns / axis.step_ns + 1;
	if (kind == HISTORY_RECENT)
		axis.first = excess(axis.steps, HISTORY_RECENT_STEPS);
	axis.steps -= axis.first;
	return axis;
}

struct history_step history_read(const struct history *history, const struct history_axis *axis,
				 uint64_t index)
{
	struct history_step step = { 0 };

	if (!history->whole)
		return step;
	if (axis->kind == HISTORY_WHOLE) {
		/* A history that has had no sample lately still has its shorter steps. */
		uint64_t each = axis->step_ns / history->whole_step_ns;

		for (uint64_t i = index * each; i < MIN((index + 1) * each, HISTORY_WHOLE_STEPS);
		     i++)
			merge(&step, &history->whole[i]);
	} else if (axis->first + index <= history->last_second) {
		step = history->recent[(axis->first + index) % HISTORY_RECENT_STEPS];
	}
	return step;
}

void history_clear(struct history *history)
{
	free(history->whole);
	free(history->recent);
	*history = (struct history){ 0 };
}
