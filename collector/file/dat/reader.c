/* A trace.dat as a stream of events. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/events/schema.h"
#include "collector/file/dat/choice.h"
#include "collector/file/dat/options.h"
#include "collector/file/dat/pages.h"
#include "collector/file/dat/v6.h"
#include "collector/file/dat/v7.h"
#include "collector/file/reader.h"
#include "shared/memory.h"

/* trace-cmd record lists only the events that it enabled; extract lists some 100 systems. */
#define RECORD_SYSTEMS_MAX 24
/* trace-cmd record stops tracing, waits for its readers, and only then reads the statistics. */
#define STOP_TO_SAVE_MAX_NS (3 * NS_PER_S)

struct dat_file {
	struct trace_file_info *info;
	struct dat_input input;
	struct dat_index index;
	struct dat_choice choice;
	struct dat_pages pages;
	const char *names; /* the saved task names that are still to be given */
	struct event first; /* the first event, which is given after those names */
	uint64_t events, last_ns;
	bool holding, ended;
};

static void read_index(struct dat_index *index)
{
	struct dat_cursor cursor = dat_cursor_at(index->input, DAT_MAGIC_SIZE);
	uint64_t order;
	char version[16];

	dat_cursor_string(&cursor, version, sizeof(version));
	order = dat_cursor_number(&cursor, 1);
	index->input->big_endian = order;
	/* The size of a long in trace-cmd itself. The kernel's comes from header_page. */
	dat_cursor_take(&cursor, 1);
	index->page_size = (uint32_t)dat_cursor_number(&cursor, 4);
	if (cursor.failed || order > 1)
		dat_input_broken(index->input, "its header", DAT_MAGIC_SIZE,
				 index->input->size < 32);
	else if (!strcmp(version, "6"))
		dat_v6_read(index, &cursor);
	else if (!strcmp(version, "7"))
		dat_v7_read(index, &cursor);
	else
		index->refusal =
			problem_set(&index->why_refused, -ENOTSUP,
				    "this is a trace.dat of version %s, and vgpumon reads 6 and 7; "
				    "use 'trace-cmd convert --file-version 7', or the output of "
				    "'trace-cmd report'",
				    version);
}

static size_t read_events(struct dat_file *file, struct event *events, size_t room)
{
	const struct dat_index *index = &file->index;
	size_t count = dat_pages_read(&file->pages, events, room);

	for (size_t i = 0; (index->tick_multiplier || index->time_offset_ns) && i < count; i++) {
		struct event_span *span = &events[i].span;

		events[i].time_ns = dat_options_adjust_time(index, events[i].time_ns);
		if (events[i].kind == EVENT_LOSS && span->until_ns < TIME_MAX_NS)
			span->until_ns = dat_options_adjust_time(index, span->until_ns);
	}
	file->events += count;
	if (count)
		file->last_ns = events[count - 1].time_ns;
	return count;
}

static int dat_open(void **state, struct input *input, struct trace_file_info *info,
		    struct problem *problem)
{
	struct dat_file *file = *state = memory_zeroed(1, sizeof(*file));
	/* The tables of a trace.dat point backwards and forwards, so it cannot be streamed. */
	int error = input_spool(input, problem);

	if (error)
		return error;
	file->input =
		(struct dat_input){ .fd = input->fd, .base = input->base, .size = input->size };
	file->index.input = &file->input;
	read_index(&file->index);
	error = dat_index_finish(&file->index, problem);
	if (!error)
		error = dat_choose(&file->choice, &file->index, problem);
	if (error)
		return error;
	file->info = info;
	dat_pages_init(&file->pages, &file->index, file->choice.kinds);
	file->names = file->index.cmdlines ? file->index.cmdlines : "";
	file->holding = read_events(file, &file->first, 1);
	info->bytes = file->pages.bytes;
	snprintf(info->kernel, sizeof(info->kernel), "%s", file->index.kernel);
	trace_reader_warn(info, "%s", file->choice.warning);
	return 0;
}

static bool next_name(struct dat_file *file, struct event *event)
{
	while (*file->names) {
		const char *line = file->names, *end = strchrnul(line, '\n');
		char *name = NULL;
		long tid = *line >= '1' && *line <= '9' ? strtol(line, &name, 10) : 0;

		file->names = end + (*end == '\n');
		if (!tid || tid > INT32_MAX || *name++ != ' ' || !strncmp(name, "<...>", 5))
			continue;
		*event = file->first;
		schema_begin(event, EVENT_THREAD, 0);
		event->derived = true;
		event->task.tid = (int32_t)tid;
		memcpy(event->task.name, name, MIN((size_t)(end - name), TASK_NAME_SIZE - 1));
		return true;
	}
	return false;
}

/* The pages can understate a loss, since a full one has no room for the count. */
static void compare_losses(struct dat_file *file)
{
	uint64_t placed = file->info->counters.lost_events;

	if (file->choice.with_data == 1 && !file->input.damaged && file->index.kernel_lost > placed)
		trace_reader_warn(file->info,
				  "the kernel's statistics count %" PRIu64
				  " lost events, of which the pages account for %" PRIu64
				  "; record with a larger buffer (trace-cmd record -b)",
				  file->index.kernel_lost, placed);
}

static bool lists_scheduler_events(const struct catalog *catalog)
{
	const struct catalog_format *format;

	for (size_t i = 0; (format = catalog_format(catalog, i)); i++)
		if (schema_find(NULL, format->name, strlen(format->name))->group == GROUP_SCHED)
			return true;
	return false;
}

/*
 * With only the GPU's events, a hang is a silence at the end of the file. The time at which the
 * statistics were read shows how long it lasted, unless tracing was stopped by hand before (as
 * for trace-cmd extract), or events were taken out since (as by trace-cmd split).
 */
static bool mark_end_of_tracing(const struct dat_file *file, struct event *event)
{
	const struct dat_buffer *buffer = &file->index.buffers[file->choice.primary];
	uint64_t saved_ns = dat_options_adjust_time(&file->index, buffer->saved_time);

	*event = (struct event){ excess(saved_ns, STOP_TO_SAVE_MAX_NS), .derived = true };
	return buffer->saved_time && file->events && event->time_ns > file->last_ns &&
	       file->events >= buffer->events && file->index.systems <= RECORD_SYSTEMS_MAX &&
	       !lists_scheduler_events(file->index.catalog) && !file->input.damaged;
}

static size_t dat_read(void *state, struct event *events, size_t room)
{
	struct dat_file *file = state;
	size_t count = 0;

	while (file->holding && count < room) {
		file->holding = next_name(file, &events[count]);
		if (!file->holding)
			events[count] = file->first;
		count++;
	}
	count += read_events(file, events + count, room - count);
	file->info->counters = *merge_counters(file->pages.merge);
	file->info->bytes_read = file->pages.bytes_read;
	if (!count && room && !file->ended) {
		file->ended = true;
		compare_losses(file);
		return mark_end_of_tracing(file, events);
	}
	return count;
}

static int dat_status(const void *state, struct problem *problem)
{
	const struct dat_file *file = state;

	if (file->input.damaged)
		return problem_set(problem, -EBADMSG,
				   "%s; only the intact part was read, so copy or record it again "
				   "for the rest",
				   file->input.damage.text);
	if (file->index.unclosed)
		return problem_set(
			problem, -EBADMSG,
			"the recording was not closed as whole: vgpumon is still writing it, was "
			"killed, or could not write everything; all that reached the disk was "
			"read");
	return 0;
}

static void dat_close(void *state)
{
	struct dat_file *file = state;

	dat_pages_exit(&file->pages);
	dat_index_exit(&file->index);
	dat_input_exit(&file->input);
	free(file);
}

const struct trace_reader dat_reader = { dat_open, dat_read, dat_status, dat_close };
