#include "analyzer/hitches/books/store.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/memory.h"

static struct hitch *copy_of(const struct hitch *hitch)
{
	return memcpy(memory_zeroed(1, sizeof(*hitch)), hitch, sizeof(*hitch));
}

static bool comes_before(const struct hitch *a, const struct hitch *b)
{
	return a->ended != b->ended ? b->ended : a->duration_ns > b->duration_ns;
}

void store_exit(struct hitch_store *store)
{
	for (unsigned int i = 0; i < store->kept; i++)
		free(store->longest[i]);
	for (unsigned int i = 0; i < store->group_count; i++)
		free((void *)store->groups[i].shown);
}

void store_add(struct hitch_store *store, struct hitch *hitch)
{
	unsigned int at = store->kept++;

	hitch->serial = ++store->count;
	store->counts[hitch->cause]++;
	store->frozen_ns[hitch->cause] += hitch->duration_ns;
	for (; at && comes_before(hitch, store->longest[at - 1]); at--)
		store->longest[at] = store->longest[at - 1];
	store->longest[at] = copy_of(hitch);
	if (store->kept > HITCHES_KEPT)
		free(store->longest[--store->kept]);
}

static struct hitch_kind hitch_kind_of(const struct hitch *hitch)
{
	const char *name = hitch->culprit.thread.name;
	size_t length = strlen(name);
	struct hitch_kind kind;

	/* Kinds are compared as bytes. */
	memset(&kind, 0, sizeof(kind));
	kind.cause = hitch->cause;
	kind.unexplained = hitch->unexplained;
	kind.is_lag = hitch->presses;
	/* A pool of numbered threads is one culprit. */
	while (length > 1 && isdigit((unsigned char)name[length - 1]))
		length--;
	memcpy(kind.culprit, name, length);
	return kind;
}

static bool froze_the_stream_of(const struct hitch *hitch, const struct hitch *other)
{
	for (unsigned int i = 0; i < hitch->stream_count; i++)
		if (hitch->streams[i].id == other->streams[0].id)
			return true;
	return hitch->on_display == other->on_display &&
	       !strcmp(hitch->own.process.name, other->own.process.name);
}

void hitch_group_add(struct hitch_group *group, const struct hitch *hitch)
{
	const struct hitch *other = hitch;

	if (!group->count++) {
		group->kind = hitch_kind_of(hitch);
		group->shown = hitch;
		group->first_ns = hitch->start_ns;
	} else if (comes_before(hitch, group->shown)) {
		other = group->shown;
		group->shown = hitch;
	}
	group->many_streams |= !froze_the_stream_of(other, group->shown);
	group->presses += hitch->presses;
	group->frozen_ns += hitch->duration_ns;
	group->longest_ns = MAX(group->longest_ns, hitch->duration_ns);
	group->last_ns = MAX(group->last_ns, hitch_end_ns(hitch));
}

static bool same_kind(const struct hitch_kind *a, const struct hitch_kind *b)
{
	return a->cause == b->cause && a->unexplained == b->unexplained && a->is_lag == b->is_lag &&
	       !memcmp(a->culprit, b->culprit, sizeof(a->culprit));
}

struct hitch_group *hitch_groups_find(struct hitch_group *groups, unsigned int count,
				      const struct hitch *hitch)
{
	struct hitch_kind kind = hitch_kind_of(hitch);
	struct hitch_group *group = groups;

	while (group < groups + count && !same_kind(&group->kind, &kind))
		group++;
	return group;
}

bool store_add_to_group(struct hitch_store *store, const struct hitch *hitch,
			struct hitch_group *evicted)
{
	struct hitch_group *group = hitch_groups_find(store->groups, store->group_count, hitch);
	bool is_full = group == store->groups + HITCH_GROUPS_MAX;
	const struct hitch *shown;

	for (unsigned int i = 0; is_full && i < HITCH_GROUPS_MAX; i++)
		if (!i || store->groups[i].last_ns < group->last_ns)
			group = &store->groups[i];
	store->group_count += group == store->groups + store->group_count;
	shown = group->shown;
	if (is_full) {
		*evicted = *group;
		*group = (struct hitch_group){ 0 };
	}
	hitch_group_add(group, hitch);
	if (group->shown == hitch) {
		group->shown = copy_of(hitch);
		free((void *)shown);
	}
	return is_full;
}
