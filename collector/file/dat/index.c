#include "collector/file/dat/index.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/memory.h"

bool dat_index_check_limit(struct dat_index *index, uint64_t count, uint64_t limit,
			   const char *what)
{
	if (count > limit && !index->refusal)
		index->refusal = problem_set(&index->why_refused, -E2BIG,
					     "the file claims %" PRIu64
					     " %s, and vgpumon reads at most %" PRIu64
					     "; if it is not damaged, record less",
					     count, what, limit);
	return count <= limit;
}

bool dat_index_add_buffer(struct dat_index *index, const struct dat_buffer *buffer)
{
	if (!dat_index_check_limit(index, index->buffer_count + 1, DAT_BUFFERS_MAX, "instances"))
		return false;
	index->buffers[index->buffer_count++] = *buffer;
	return true;
}

bool dat_index_add_extent(struct dat_index *index, struct dat_extent extent)
{
	size_t count = index->extent_count;

	/* Our own recordings have one more, for facts. */
	if (extent.cpu > CPUS_MAX)
		return dat_index_check_limit(index, extent.cpu + UINT64_C(1), CPUS_MAX, "CPUs");
	if (!dat_index_check_limit(index, count + 1, DAT_STREAMS_MAX, "CPU buffers"))
		return false;
	if (powerof2(count))
		index->extents = memory_resize(index->extents, 2 * count, sizeof(extent));
	extent.buffer = index->buffer_count - 1;
	index->extents[index->extent_count++] = extent;
	return true;
}

void dat_index_read_header_info(struct dat_index *index, struct dat_cursor *cursor)
{
	struct problem problem;
	char *text;

	if (!dat_cursor_match(cursor, "header_page", sizeof("header_page")))
		cursor->failed = true;
	text = dat_cursor_text(cursor, dat_cursor_number(cursor, 8));
	if (text && catalog_new(&index->catalog, text, index->page_size, index->input->big_endian,
				&problem)) {
		dat_input_damage(index->input, "%s", problem.text);
		cursor->failed = true;
	}
	free(text);
	if (!dat_cursor_match(cursor, "header_event", sizeof("header_event")))
		cursor->failed = true;
	dat_cursor_take(cursor, dat_cursor_number(cursor, 8));
}

void dat_index_read_formats(struct dat_index *index, struct dat_cursor *cursor)
{
	for (uint64_t systems = dat_cursor_number(cursor, 4); systems && !cursor->failed;
	     systems--) {
		char system[DAT_NAME_SIZE];

		index->systems++;
		dat_cursor_string(cursor, system, sizeof(system));
		for (uint64_t left = dat_cursor_number(cursor, 4); left && !cursor->failed;
		     left--) {
			char *text = dat_cursor_text(cursor, dat_cursor_number(cursor, 8));
			struct problem problem;

			/* An empty one is a format file that trace-cmd could not read. */
			if (text && *text && catalog_add(index->catalog, system, text, &problem))
				dat_input_damage(index->input, "%s", problem.text);
			free(text);
		}
	}
}

void dat_index_read_cmdlines(struct dat_index *index, struct dat_cursor *cursor)
{
	index->cmdlines = dat_cursor_text(cursor, dat_cursor_number(cursor, 8));
}

/* Gives each CPU's dropped events an extent with no data, which join_extents() then removes. */
static void add_statistics(struct dat_index *index, unsigned int buffer,
			   const struct dat_statistics *statistics)
{
	index->buffers[buffer].saved_time = statistics->saved_time;
	index->buffers[buffer].events = statistics->events;
	for (unsigned int cpu = 0; statistics->dropped && cpu < CPUS_MAX; cpu++) {
		struct dat_extent extent = { .cpu = cpu, .lost_after = statistics->dropped[cpu] };

		if (extent.lost_after && dat_index_add_extent(index, extent))
			index->extents[index->extent_count - 1].buffer = buffer;
	}
}

static void match_statistics(struct dat_index *index)
{
	for (unsigned int i = 0; i < index->buffer_count; i++)
		for (unsigned int j = 0; j <= index->last_statistics; j++)
			if (!strcmp(index->buffers[i].name, index->statistics[j].instance))
				add_statistics(index, i, &index->statistics[j]);
}

static int by_offset(const void *left, const void *right)
{
	const struct dat_extent *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

static int by_buffer_and_cpu(const void *left, const void *right)
{
	const struct dat_extent *a = left, *b = right;

	if (a->buffer != b->buffer)
		return (int)a->buffer - (int)b->buffer;
	return a->cpu != b->cpu ? (int)a->cpu - (int)b->cpu : !b->lost_after - !a->lost_after;
}

/* No byte is read twice, whatever the table says. */
static void separate_extents(struct dat_index *index)
{
	uint64_t limit = index->input->size;

	if (!index->extents)
		return;
	qsort(index->extents, index->extent_count, sizeof(*index->extents), by_offset);
	for (unsigned int i = index->extent_count; i--;) {
		struct dat_extent *extent = &index->extents[i];
		uint64_t room = excess(limit, extent->offset);
		/* Only some writers' sizes include the chunk count, and v7.c adds it for all. */
		bool counted = index->buffers[extent->buffer].compressed && !index->ours;
		char what[32];

		if (extent->size > room + (counted ? DAT_CHUNK_COUNT_SIZE : 0)) {
			snprintf(what, sizeof(what), "CPU %u's data", extent->cpu);
			dat_input_broken(index->input, what, extent->offset,
					 limit == index->input->size);
			extent->cut = true;
		}
		extent->size = MIN(extent->size, room);
		if (extent->size)
			limit = extent->offset;
	}
	qsort(index->extents, index->extent_count, sizeof(*index->extents), by_buffer_and_cpu);
}

static void join_extents(struct dat_index *index)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < index->extent_count; i++) {
		struct dat_extent *extent = &index->extents[i],
				  *last = &index->extents[kept - !!kept];

		if (kept && extent->lost_after && extent->cpu == last->cpu &&
		    extent->buffer == last->buffer)
			last->lost_after = extent->lost_after;
		else
			index->extents[kept++] = *extent;
	}
	index->extent_count = kept;
}

int dat_index_finish(struct dat_index *index, struct problem *problem)
{
	const struct dat_input *input = index->input;

	match_statistics(index);
	separate_extents(index);
	join_extents(index);
	if (index->refusal) {
		*problem = index->why_refused;
		return index->refusal;
	}
	if (index->has_latency_text && !index->extent_count)
		return problem_set(problem, -ENOTSUP,
				   "this trace.dat holds a latency tracer's text; give vgpumon the "
				   "output of 'trace-cmd report'");
	if (!index->catalog || (input->damaged && !index->extent_count))
		return problem_set(problem, -EBADMSG,
				   "%s, and no event can be read; copy or record it again",
				   input->damage.text);
	return 0;
}

void dat_index_exit(struct dat_index *index)
{
	catalog_free(index->catalog);
	free(index->cmdlines);
	for (unsigned int i = 0; i <= index->last_statistics; i++)
		free(index->statistics[i].dropped);
	free(index->extents);
}
