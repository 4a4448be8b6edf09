#include "collector/file/dat/options.h"

#include <stdio.h>
#include <stdlib.h>

#include "shared/memory.h"

#define OPTION_TEXT_MAX (4 * KIB)
#define OFFSET_MAX_NS ((int64_t)TIME_MAX_NS - 1)

void dat_options_parse_clock(const char *text, char clock[DAT_CLOCK_SIZE])
{
	const char *name = strchr(text, '[');

	if (name)
		snprintf(clock, DAT_CLOCK_SIZE, "%.*s", (int)strcspn(name + 1, "]"), name + 1);
}

static uint64_t statistic(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* "now ts" is in seconds with six decimals, or in ticks if the clock does not count nanoseconds. */
static uint64_t saved_time(const char *text)
{
	const char *at = strstr(text, "\nnow ts: ");
	char *end;
	uint64_t whole = at ? strtoull(at + strlen("\nnow ts: "), &end, 10) : 0;

	if (!at || *end != '.')
		return whole;
	return whole * NS_PER_S + strtoull(end + 1, NULL, 10) * NS_PER_US;
}

/* trace-cmd writes "\nBuffer: NAME\n\n" as an option of its own, before that instance's CPUs. */
static void read_statistics(struct dat_index *index, const char *text)
{
	struct dat_statistics *statistics = &index->statistics[index->last_statistics];
	uint64_t cpu = statistic(text, "CPU: "), dropped = statistic(text, "\ndropped events: ");

	if (!strncmp(text, "\nBuffer: ", strlen("\nBuffer: "))) {
		text += strlen("\nBuffer: ");
		if (dat_index_check_limit(index, index->last_statistics + 2, DAT_BUFFERS_MAX,
					  "instances"))
			snprintf(index->statistics[++index->last_statistics].instance,
				 DAT_NAME_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
		return;
	}
	if (!statistics->saved_time)
		statistics->saved_time = saved_time(text);
	statistics->events += statistic(text, "\nentries: ") + statistic(text, "\nread events: ");
	if (!index->ours)
		index->kernel_lost += dropped + statistic(text, "\noverrun: ") +
				      statistic(text, "\ncommit overrun: ");
	if (!dropped || cpu >= CPUS_MAX)
		return;
	if (!statistics->dropped)
		statistics->dropped = memory_zeroed(CPUS_MAX, sizeof(*statistics->dropped));
	statistics->dropped[cpu] = dropped;
}

static void add_offset(struct dat_index *index, const char *text, int64_t unit_ns)
{
	int64_t most = OFFSET_MAX_NS / unit_ns, offset = strtoll(text, NULL, 0);
	int64_t sum = index->time_offset_ns + MAX(MIN(offset, most), -most) * unit_ns;

	index->time_offset_ns = MAX(MIN(sum, OFFSET_MAX_NS), -OFFSET_MAX_NS);
}

static void read_text_option(struct dat_index *index, unsigned int id, const char *text)
{
	switch (id) {
	case DAT_DATE:
		add_offset(index, text, NS_PER_US);
		break;
	case DAT_OFFSET:
		add_offset(index, text, 1);
		break;
	case DAT_CPUSTAT:
		read_statistics(index, text);
		break;
	case DAT_TRACECLOCK:
		index->has_clock_option = true;
		if (!index->clock[0])
			dat_options_parse_clock(text, index->clock);
		break;
	case DAT_UNAME: /* system, host, release, machine; the host's name may be empty */
		text = strchr(text, ' ');
		text = text ? strchr(text + 1, ' ') : NULL;
		if (text)
			snprintf(index->kernel, sizeof(index->kernel), "%.*s",
				 (int)strcspn(text + 1, " "), text + 1);
		break;
	case DAT_VERSION:
		index->ours = !strncmp(text, DAT_OURS, strlen(DAT_OURS));
		index->unclosed = index->ours && !strstr(text, DAT_OURS_WHOLE);
		break;
	default:
		break;
	}
}

void dat_options_read(struct dat_index *index, unsigned int id, struct dat_cursor *option)
{
	uint64_t size = option->end - option->at;

	if (id == DAT_CPUCOUNT) {
		uint64_t cpus = size == 4 ? dat_cursor_number(option, 4) : 0;

		if (cpus && cpus <= CPUS_MAX)
			index->cpus = (uint32_t)cpus;
	} else if (id == DAT_TSC2NSEC && size >= 16) {
		/* Its last field is an offset, which trace-cmd does not apply. */
		index->tick_multiplier = (uint32_t)dat_cursor_number(option, 4);
		index->tick_shift = (uint32_t)dat_cursor_number(option, 4);
		if (index->tick_shift > 32)
			index->tick_multiplier = 0;
	} else if (size <= OPTION_TEXT_MAX) {
		char *text = dat_cursor_text(option, size);

		if (text)
			read_text_option(index, id, text);
		free(text);
	}
}

uint64_t dat_options_adjust_time(const struct dat_index *index, uint64_t time)
{
	int64_t ns;

	if (index->tick_multiplier) {
		/* In two halves, since the product has 96 bits. */
		uint64_t high = (time >> 32) * index->tick_multiplier;
		uint64_t low = (time & UINT32_MAX) * index->tick_multiplier;
		uint32_t up = 32 - index->tick_shift;

		time = high >= TIME_MAX_NS >> up ?
			       TIME_MAX_NS :
			       (high << up) + MIN(low >> index->tick_shift, TIME_MAX_NS);
	}
	ns = (int64_t)MIN(time, TIME_MAX_NS) + index->time_offset_ns;
	return (uint64_t)MAX(MIN(ns, OFFSET_MAX_NS), 0);
}
