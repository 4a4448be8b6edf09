#include "analyzer/stacks/select.h"

#include <stdlib.h>

#include "shared/text.h"

/* A low frame rate has a record for each second, and is described by the latest. */
#define RECORDS_MAX 24
/* Keeps the snapshot of 100 hitches to a few megabytes. */
#define VALUE_FRAMES_MAX 640

/* Who had a CPU during the step; or nobody. */
static struct actor runner_of(const struct hitch_step *step)
{
	if (step->state == STEP_RUNNABLE)
		return step->holder;
	return step->state == STEP_RUNNING || step->state == STEP_MEMORY ? step->actor :
									   (struct actor){ 0 };
}

static int by_running_time(const void *a, const void *b)
{
	const struct stack_runner *first = a, *second = b;

	return (first->ran_ns < second->ran_ns) - (first->ran_ns > second->ran_ns);
}

size_t stacks_runners(const struct hitch *hitch, struct stack_runner runners[STACKS_RUNNERS_MAX])
{
	struct stack_runner all[HITCH_STEPS_MAX + 1];
	size_t count = 0, chosen = 0;

	/* A long path is shortened, so it may not show all of the culprit's time. */
	if (hitch->culprit.thread.id &&
	    (hitch->state == STEP_RUNNING || hitch->state == STEP_RUNNABLE))
		all[count++] = (struct stack_runner){ hitch->culprit, hitch->start_ns,
						      hitch_end_ns(hitch), hitch->cause_ns };
	for (const struct hitch_step *step = hitch->path; step < hitch->path + hitch->step_count;
	     step++) {
		struct actor actor = runner_of(step);
		size_t i = 0;

		while (i < count && all[i].actor.thread.id != actor.thread.id)
			i++;
		if (i == count)
			all[count++] =
				(struct stack_runner){ .actor = actor, .from_ns = step->start_ns };
		all[i].until_ns = MAX(all[i].until_ns, step->start_ns + step->duration_ns);
		all[i].ran_ns += step->duration_ns;
	}
	qsort(all, count, sizeof(*all), by_running_time);
	for (size_t i = 0; i < count && chosen < STACKS_RUNNERS_MAX; i++)
		if (all[i].actor.thread.id && !name_is_monitor(all[i].actor.process.name) &&
		    all[i].ran_ns >= MAX(STACKS_RUNNER_MIN_NS, hitch->duration_ns / 5))
			runners[chosen++] = all[i];
	return chosen;
}

static bool takes_part(const struct hitch *hitch, int32_t tid)
{
	for (unsigned int i = 0; i < hitch->step_count; i++)
		if (hitch->path[i].actor.thread.id == tid || hitch->path[i].holder.thread.id == tid)
			return true;
	return tid == hitch->own.thread.id || tid == hitch->waiter.thread.id ||
	       tid == hitch->culprit.thread.id || tid == hitch->lock_holder.thread.id;
}

static bool belongs(const struct event_stacks *about, const struct hitch *hitch)
{
	uint64_t span_ns = excess(about->until_ns, about->from_ns);

	if (about->until_ns < hitch->start_ns || about->from_ns > hitch_end_ns(hitch))
		return false;
	if (about->waiting)
		return takes_part(hitch, about->tid) || takes_part(hitch, about->waiter_tid);
	/* The samples of a neighbouring gap may reach a little way into this one. */
	return takes_part(hitch, about->tid) &&
	       overlap_ns(about->from_ns, about->until_ns, hitch->start_ns, hitch_end_ns(hitch)) >=
		       MIN(span_ns, hitch->duration_ns) / 2;
}

/* Any other wait is known only for a moment. */
static bool is_deadlocked(const struct event_stacks *about)
{
	return about->waiting && about->until_ns > about->from_ns;
}

/* The newest first, with one waiting stack for a thread. */
static size_t find_records(const struct stacks *stacks, const struct hitch *hitch, int32_t tid,
			   struct stack_record *found[RECORDS_MAX])
{
	struct stack_record *record = stacks->records;
	size_t count = 0;

	for (size_t left = stacks->record_count; left && count < RECORDS_MAX; left--) {
		bool wanted;

		record = record->prev;
		wanted = (!tid || record->about.tid == tid) &&
			 (hitch ? belongs(&record->about, hitch) : is_deadlocked(&record->about));
		for (size_t i = 0; wanted && record->about.waiting && i < count; i++)
			wanted = !found[i]->about.waiting ||
				 found[i]->about.tid != record->about.tid;
		if (wanted)
			found[count++] = record;
	}
	return count;
}

void stacks_keep(struct stacks *stacks, const struct hitch *hitch)
{
	struct stack_record *records[RECORDS_MAX];

	for (size_t i = find_records(stacks, hitch, 0, records); i--;)
		records[i]->kept = true;
}

static bool is_same(const struct hitch_stack *a, const struct hitch_stack *b)
{
	return stacks_are_equal(a->stack, b->stack) && a->about->tid == b->about->tid &&
	       a->about->waiting == b->about->waiting;
}

/* Keeps the list in order, and equals in the order in which they came. */
static void add(struct hitch_stacks *list, struct hitch_stack item)
{
	size_t at = 0;

	while (at < list->count && !is_same(&list->items[at], &item))
		at++;
	if (at < list->count)
		item.samples += list->items[at].samples;
	else
		list->count++;
	for (; at && list->items[at - 1].samples < item.samples; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = item;
}

struct hitch_stacks stacks_select(const struct stacks *stacks, const struct hitch *hitch,
				  int32_t tid)
{
	struct stack_record *records[RECORDS_MAX];
	size_t count = find_records(stacks, hitch, tid, records), room = 1;
	struct hitch_stacks list = { 0 };

	for (size_t i = 0; i < count; i++)
		room += records[i]->count;
	list.items = memory_zeroed(room, sizeof(*list.items));
	while (count--) {
		const struct stack_record *record = records[count];

		list.failure = MAX(list.failure, record->about.failure);
		for (unsigned int i = 0; i < record->count; i++)
			add(&list, (struct hitch_stack){ &record->about, record->stacks[i],
							 record->stacks[i]->samples });
	}
	return list;
}

static json_t *stack_value(const struct hitch_stack *item)
{
	json_t *frames = json_array();

	for (unsigned int i = 0; i < item->stack->depth; i++)
		json_array_append(frames, item->stack->frames[i]->value);
	return json_pack("{si ss ss sI so}", "tid", item->about->tid, "name",
			 text_name(item->about->name).s, "state",
			 item->about->waiting ? "waiting" : "running", "samples",
			 (json_int_t)item->samples, "frames", frames);
}

json_t *stacks_value(const struct stacks *stacks, const struct hitch *hitch)
{
	struct hitch_stacks list = stacks_select(stacks, hitch, 0);
	json_t *value = list.count || stacks->sampling.installed ? json_array() : json_null();
	size_t frames = 0;

	for (const struct hitch_stack *item = list.items; item < list.items + list.count; item++) {
		frames += item->stack->depth;
		if (frames <= VALUE_FRAMES_MAX || item->about->waiting)
			json_array_append_new(value, stack_value(item));
	}
	free(list.items);
	return value;
}
