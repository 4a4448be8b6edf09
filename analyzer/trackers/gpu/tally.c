#include "analyzer/trackers/gpu/tally.h"

#include <stdlib.h>

const struct rolling_shape tally_shape = { sizeof(struct tally_figures), 1 };

static struct tally_row *row_find(struct tally *tally, uint32_t type, bool fenced)
{
	for (size_t i = 0; i < tally->row_count; i++)
		if (tally->rows[i].type == type && tally->rows[i].fenced == fenced)
			return &tally->rows[i];
	return NULL;
}

static struct tally_row *row_get(struct tally *tally, uint32_t type, bool fenced,
				 struct anomalies *anomalies)
{
	struct tally_row *row = row_find(tally, type, fenced);

	if (!row && tally->row_count >= TALLY_ROWS_MAX) {
		anomalies->codes_merged++;
		type = TALLY_OTHER_CODE;
		row = row_find(tally, type, fenced);
	}
	if (!row) {
		tally->rows = memory_resize(tally->rows, tally->row_count + 1, sizeof(*row));
		row = &tally->rows[tally->row_count++];
		*row = (struct tally_row){ .type = type, .fenced = fenced };
	}
	return row;
}

void tally_count(struct tally *tally, const struct command *command, uint64_t slot,
		 struct anomalies *anomalies)
{
	struct tally_row *row =
		row_get(tally, command->type, command_is_fenced(command), anomalies);
	struct tally_figures *figures = rolling_at(&row->figures, &tally_shape, slot);
	const struct split *split = &command->split;

	if (!command_is_answered(command)) {
		figures->queued++;
		return;
	}
	histogram_add(&figures->latency_ns, command->latency_ns);
	figures->errors += gpu_is_error(command->reply);
	figures->split.ring_ns += known_or_zero(split->ring_ns);
	figures->split.host_ns += split->host_ns;
	figures->split.worker_ns += known_or_zero(split->worker_ns);
	figures->split.handling_ns += split->handling_ns;
	figures->ring_known += split->ring_ns != UNKNOWN;
	figures->worker_known += split->worker_ns != UNKNOWN;
	if (command->bytes != UNKNOWN) {
		figures->bytes += command->bytes;
		figures->sized++;
		figures->sized_ns += command->latency_ns;
	}
}

void tally_clear(struct tally *tally)
{
	for (size_t i = 0; i < tally->row_count; i++)
		rolling_clear(&tally->rows[i].figures, &tally_shape);
	free(tally->rows);
	*tally = (struct tally){ 0 };
}

static void group_free(struct tally_group *group)
{
	tally_clear(&group->tally);
	free(group);
}

static void evict_idlest(struct tally_group **groups)
{
	struct tally_group *idlest = *groups;

	for (struct tally_group *group = *groups; group; group = group->hh.next)
		if (group->used_ns < idlest->used_ns)
			idlest = group;
	HASH_DELETE(hh, *groups, idlest);
	group_free(idlest);
}

struct tally_group *tally_group_get(struct tally_group **groups, struct tally_key key,
				    uint64_t now_ns, struct anomalies *anomalies)
{
	struct tally_group *group;

	HASH_FIND(hh, *groups, &key, sizeof(key), group);
	if (!group) {
		if (HASH_COUNT(*groups) == TALLY_GROUPS_MAX) {
			evict_idlest(groups);
			anomalies->tallies_evicted++;
		}
		group = memory_zeroed(1, sizeof(*group));
		group->key = key;
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the head replaces it */
		HASH_ADD(hh, *groups, key, sizeof(key), group);
	}
	group->used_ns = now_ns;
	return group;
}

void tally_groups_clear(struct tally_group **groups)
{
	HASH_RELEASE(*groups, group_free);
}
