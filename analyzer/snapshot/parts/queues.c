#include "analyzer/snapshot/parts/parts.h"

#define PENDING_LISTED_NS (100 * NS_PER_MS)

/* Which of a queue's commands a tally covers. */
struct selection {
	struct tally_key (*key_of)(const struct command *command); /* NULL: all */
	struct tally_key key;
};

static uint64_t count_in_flight(const struct pairing *pairing, const struct selection *selection)
{
	const struct pending *pending;
	uint64_t count = 0;

	if (pairing->mode == PAIRING_NONE)
		return UNKNOWN;
	if (!selection->key_of)
		return pairing->in_flight;
	for (int list = 0; list < PENDING_DETACHED; list++) {
		DL_FOREACH(pairing->lists[list], pending) {
			struct tally_key key = selection->key_of(&pending->command);

			count += key.id == selection->key.id && key.serial == selection->key.serial;
		}
	}
	return count;
}

static json_t *blame_value(const struct tally_figures *sum, uint64_t latency_ns)
{
	struct split split = sum->split;
	json_t *blame;

	if (!sum->ring_known)
		split.ring_ns = UNKNOWN;
	if (!sum->worker_known)
		split.worker_ns = UNKNOWN;
	blame = make_split(&split);
	put(blame, "host_share", make_share(split.host_ns, latency_ns));
	put(blame, "guest_share", make_share(latency_ns - split.host_ns, latency_ns));
	return blame;
}

static json_t *command_rows(const struct view *view, const struct tally *tally, uint64_t latency_ns,
			    enum dist_buckets buckets)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < tally->row_count; i++) {
		const struct tally_row *at = &tally->rows[i];
		struct tally_figures sum = { 0 };

		rolling_collect(&at->figures, &tally_shape, view->first_slot, &sum);
		if (sum.latency_ns.count)
			json_array_append_new(
				rows, json_pack("{ss sb so so so}", "type",
						gpu_command_name(at->type).s, "fenced", at->fenced,
						"errors", make_count(sum.errors), "time_share",
						make_share(sum.latency_ns.sum, MAX(latency_ns, 1)),
						"latency_ns", make_dist(&sum.latency_ns, buckets)));
		rolling_release(&tally_shape, &sum);
	}
	part_sort(rows, "time_share");
	return rows;
}

/* Adds nothing and returns false for a process or context with no commands in this view. */
static bool put_tally(json_t *row, const struct view *view, const struct queue *queue,
		      const struct tally *tally, const struct selection *selection)
{
	enum dist_buckets buckets = selection->key_of ? view_minor_buckets(view) : BUCKETS_FINE;
	uint64_t in_flight = count_in_flight(&queue->pairing, selection), answered, latency_ns;
	struct tally_figures sum = { 0 }, by_fencing[2] = { 0 };
	bool wanted;

	for (size_t i = 0; i < tally->row_count; i++) {
		const struct tally_row *at = &tally->rows[i];

		rolling_count(&at->figures, &tally_shape, view->first_slot, &sum);
		rolling_collect(&at->figures, &tally_shape, view->first_slot,
				&by_fencing[at->fenced]);
	}
	answered = by_fencing[0].latency_ns.count + by_fencing[1].latency_ns.count;
	latency_ns = by_fencing[0].latency_ns.sum + by_fencing[1].latency_ns.sum;
	wanted = !selection->key_of || sum.queued || answered || known_or_zero(in_flight);
	if (wanted) {
		put(row, "queued", make_count(sum.queued));
		put(row, "rate", make_rate(sum.queued, view->duration_ns));
		put(row, "answered", make_count(answered));
		put(row, "errors", make_count(sum.errors));
		put(row, "in_flight", make_count(in_flight));
		put(row, "blame", blame_value(&sum, latency_ns));
		put(row, "unfenced_ns", make_dist(&by_fencing[0].latency_ns, buckets));
		put(row, "fenced_ns", make_dist(&by_fencing[1].latency_ns, buckets));
		put(row, "commands", command_rows(view, tally, latency_ns, buckets));
	}
	rolling_release(&tally_shape, &by_fencing[0]);
	rolling_release(&tally_shape, &by_fencing[1]);
	return wanted;
}

static json_t *group_rows(const struct view *view, const struct queue *queue, bool contexts)
{
	const struct tally_group *group = contexts ? queue->contexts : queue->processes;
	struct selection selection = { .key_of = contexts ? tally_context_key : tally_process_key };
	json_t *rows = json_array();

	for (; group; group = group->hh.next) {
		json_t *row = json_object();

		if (contexts) {
			put(row, "id", json_integer(group->key.id));
			put(row, "name", make_text(group->context_name));
			put(row, "kind", make_context_kind(group->context_kind));
			put_process(row, &group->owner, "process");
		} else {
			put_process(row, &group->owner, "name");
			put(row, "inferred", json_boolean(group->inferred));
		}
		selection.key = group->key;
		if (put_tally(row, view, queue, &group->tally, &selection))
			json_array_append(rows, row);
		json_decref(row);
	}
	part_sort(rows, "queued");
	return rows;
}

static json_t *pending_row(const struct view *view, const struct command *command)
{
	const struct timeline *timeline = &view->trackers->timeline;
	json_t *row;

	if (!command)
		return json_null();
	row = snapshot_command(command, timeline);
	put(row, "age_ns", make_count(timeline->now_ns - command->queued_ns));
	return row;
}

static void add_pending(json_t *rows, const struct view *view, const struct pending *list)
{
	const struct trackers *trackers = view->trackers;
	size_t room = trackers->gpu.slowest.limit;

	for (; list && room; list = list->next) {
		if (trackers->timeline.now_ns - list->command.queued_ns < PENDING_LISTED_NS)
			return;
		if (command_is_parked(&list->command) ||
		    !tasks_in_focus(&trackers->tasks, list->command.owner))
			continue;
		json_array_append_new(rows, pending_row(view, &list->command));
		room--;
	}
}

json_t *part_pending(const struct view *view)
{
	const struct gpu *gpu = &view->trackers->gpu;
	const struct device *device = NULL;
	json_t *rows = json_array();

	while ((device = gpu_next_device(gpu, device))) {
		for (int queue = 0; queue < GPU_QUEUES; queue++) {
			const struct pairing *pairing = &device->queues[queue].pairing;

			if (!pairing->in_flight || !pairing_replies_trusted(pairing))
				continue;
			add_pending(rows, view, pairing->lists[PENDING_UNFENCED]);
			add_pending(rows, view, pairing->lists[PENDING_FENCED]);
		}
	}
	part_sort(rows, "age_ns");
	while (json_array_size(rows) > gpu->slowest.limit)
		json_array_remove(rows, json_array_size(rows) - 1);
	return rows;
}

static void put_ring(json_t *row, const struct view *view, const struct queue *queue)
{
	const struct pairing *pairing = &queue->pairing;
	uint64_t lowest = pairing->free;
	struct queue_figures sum = { 0 };
	json_t *replies = json_array();

	rolling_collect(&queue->figures, &queue_shape, view->first_slot, &sum);
	if (sum.free.count)
		lowest = MIN(lowest, sum.free.min);
	for (unsigned int i = 0; i < queue->reply_code_count; i++)
		if (sum.replies[i])
			json_array_append_new(replies,
					      json_pack("{ss so}", "reply",
							gpu_reply_name(queue->reply_codes[i]).s,
							"count", make_count(sum.replies[i])));
	put(row, "unpaired", make_count(sum.unpaired));
	put(row, "depth_max",
	    make_count(pairing->mode == PAIRING_NONE ? UNKNOWN :
						       MAX(sum.depth.max, pairing->in_flight)));
	put(row, "free",
	    pairing->mode == PAIRING_EXACT ? json_pack("{so so}", "now", make_count(pairing->free),
						       "lowest", make_count(lowest)) :
					     json_null());
	put(row, "oldest", pending_row(view, pairing_oldest(pairing, false)));
	put(row, "replies", replies);
	rolling_release(&queue_shape, &sum);
}

static json_t *queue_row(const struct view *view, const struct device *device, unsigned int index)
{
	static const char *const pairings[] = { "exact", "inferred", "none" };
	const struct queue *queue = &device->queues[index];
	json_t *row = json_pack("{si ss ss}", "device", device->number, "queue",
				gpu_queue_name(index), "pairing", pairings[queue->pairing.mode]);

	put_tally(row, view, queue, &queue->all, &(struct selection){ 0 });
	put_ring(row, view, queue);
	if (!(view->detail.parts & PART_GROUPS))
		return row;
	put(row, "processes", group_rows(view, queue, false));
	put(row, "contexts", group_rows(view, queue, true));
	return row;
}

json_t *part_queues(const struct view *view)
{
	const struct device *device = NULL;
	json_t *rows = json_array();

	while ((device = gpu_next_device(&view->trackers->gpu, device)))
		for (unsigned int index = 0; index < GPU_QUEUES; index++)
			if (device->queues[index].seen)
				json_array_append_new(rows, queue_row(view, device, index));
	return rows;
}
