#include "shared/metatrace.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define AS_POINT(id, name, tag, counter) { name, tag, counter },
const struct metatrace_point metatrace_points[META_IDS] = { METATRACE_POINTS(AS_POINT) };
uint32_t metatrace_enabled;
uint64_t metatrace_enabled_ns;

static const char *const tag_names[] = { "reader", "decode", "trackers", "rules", "output" };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct metatrace_record ring[METATRACE_RING_SIZE];
static struct metatrace_total running_totals[META_IDS];
static uint64_t written, taken, overruns;

const char *metatrace_tag_name(enum metatrace_tag tag)
{
	return tag_names[__builtin_ctz(tag)];
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !memcmp(text, word, length);
}

int metatrace_enable(const char *tags)
{
	uint32_t enabled = 0;

	do {
		size_t length = strcspn(tags, ",");
		uint32_t ids = 0;

		for (int id = 0; id < META_IDS; id++)
			if (is_word(tags, length, "all") ||
			    is_word(tags, length, metatrace_tag_name(metatrace_points[id].tag)))
				ids |= 1U << id;
		if (!ids)
			return -EINVAL;
		enabled |= ids;
		tags += length;
	} while (*tags++);
	metatrace_enabled = enabled;
	metatrace_enabled_ns = clock_now_ns();
	return 0;
}

void metatrace_write(enum metatrace_id id, uint64_t time_ns, uint64_t value)
{
	struct metatrace_record record = { time_ns, value, gettid(), id };
	struct metatrace_total *total = &running_totals[id];

	pthread_mutex_lock(&lock);
	if (written - taken == METATRACE_RING_SIZE) {
		taken++;
		overruns++;
	}
	ring[written++ % METATRACE_RING_SIZE] = record;
	total->count++;
	total->sum += value;
	total->max = MAX(total->max, value);
	pthread_mutex_unlock(&lock);
}

size_t metatrace_take(struct metatrace_record *records, size_t room)
{
	size_t count = 0;

	pthread_mutex_lock(&lock);
	while (count < room && taken < written)
		records[count++] = ring[taken++ % METATRACE_RING_SIZE];
	pthread_mutex_unlock(&lock);
	return count;
}

uint64_t metatrace_summary(struct metatrace_total totals[META_IDS])
{
	uint64_t overwritten;

	pthread_mutex_lock(&lock);
	memcpy(totals, running_totals, sizeof(running_totals));
	overwritten = overruns;
	pthread_mutex_unlock(&lock);
	return overwritten;
}
