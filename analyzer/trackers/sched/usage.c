#include "analyzer/trackers/sched/usage.h"

#include <stdlib.h>

#include "shared/memory.h"

#define VALUE_BITS 28
#define LISTED_IN_SLOT 48
/* The list grows by this many at a time. */
#define GROWTH 16

struct usage_sample {
	uint32_t kind : 32 - VALUE_BITS, value : VALUE_BITS;
};

static const struct rolling_shape shape = { sizeof(struct usage_figures), 2 };

/* Sums the samples that have left the window, once they span as long as the window itself. */
static void sum_old_samples(struct usage *usage, uint64_t slot)
{
	const struct usage_sample *sample = usage->samples, *end;

	if (!usage->count || (uint64_t)sample->value + 2 * ROLLING_SLOTS > slot)
		return;
	for (end = sample + usage->count; sample < end; sample++) {
		if (sample->kind == USAGE_SLOT && (uint64_t)sample->value + ROLLING_SLOTS > slot)
			break;
		usage_apply(rolling_older(&usage->figures, &shape), sample->kind, sample->value);
	}
	usage->count = (uint16_t)(end - sample);
	memmove(usage->samples, sample, usage->count * sizeof(*sample));
}

static void append(struct usage *usage, unsigned int kind, uint64_t value)
{
	if (usage->count % GROWTH == 0)
		usage->samples = memory_resize(usage->samples, usage->count + GROWTH,
					       sizeof(*usage->samples));
	usage->samples[usage->count++] = (struct usage_sample){ kind, (uint32_t)value };
}

void usage_list(struct usage *usage, uint64_t slot, unsigned int kind, uint64_t value)
{
	bool is_new_slot = !usage->count || slot > usage->slot;

	if ((slot | value) >> VALUE_BITS ||
	    (!is_new_slot && usage->count - usage->slot_start > LISTED_IN_SLOT)) {
		usage_apply(rolling_at(&usage->figures, &shape, slot), kind, value);
		return;
	}
	if (is_new_slot) {
		sum_old_samples(usage, slot);
		usage->slot = (uint32_t)slot;
		usage->slot_start = usage->count;
		append(usage, USAGE_SLOT, slot);
	}
	append(usage, kind, value);
}

void usage_prefetch(const struct usage *usage)
{
	const struct rolling_slot *slot = usage->figures.newest;

	if (usage->count)
		__builtin_prefetch(usage->samples + usage->count);
	for (size_t at = 0; slot && at < sizeof(*slot) + shape.size; at += CACHE_LINE)
		__builtin_prefetch((const char *)slot + at);
}

/* The list's first sample from @first_slot on. */
static size_t first_sample(const struct usage *usage, uint64_t first_slot)
{
	size_t i = 0;

	if (usage->slot < first_slot)
		return usage->count;
	while (i < usage->count &&
	       (usage->samples[i].kind != USAGE_SLOT || usage->samples[i].value < first_slot))
		i++;
	return i;
}

struct usage_sums usage_count(const struct usage *usage, uint64_t first_slot)
{
	struct usage_figures figures = { 0 };
	struct usage_sums sums;

	rolling_count(&usage->figures, &shape, first_slot, &figures);
	sums = (struct usage_sums){ figures.run_ns, figures.waited_ns, 0 };
	for (int state = 0; state < END_STATES; state++)
		sums.switches += figures.ended[state];
	for (size_t i = first_sample(usage, first_slot); i < usage->count; i++) {
		uint64_t kind = usage->samples[i].kind, value = usage->samples[i].value;

		/* Products, because a CPU cannot predict the kind. */
		sums.run_ns += value * ((kind == USAGE_RUN) | (kind >= USAGE_STAY));
		sums.waited_ns += value * (kind == USAGE_WAIT);
		sums.switches += kind >= USAGE_END;
	}
	return sums;
}

struct usage_figures usage_collect(const struct usage *usage, uint64_t first_slot)
{
	struct usage_figures figures = { 0 };

	rolling_collect(&usage->figures, &shape, first_slot, &figures);
	for (size_t i = first_sample(usage, first_slot); i < usage->count; i++)
		usage_apply(&figures, usage->samples[i].kind, usage->samples[i].value);
	return figures;
}

void usage_release(struct usage_figures *figures)
{
	rolling_release(&shape, figures);
}

void usage_clear(struct usage *usage)
{
	rolling_clear(&usage->figures, &shape);
	free(usage->samples);
	*usage = (struct usage){ 0 };
}
