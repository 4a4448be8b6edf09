#include "tests/unit/trace_reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/memory.h"

#define BATCH 100

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "reading a trace: expected %s\n", what);
	abort();
}

static bool is_terminated(const char *text, size_t size)
{
	return memchr(text, '\0', size);
}

/* What the analyzer relies on, whatever the input. */
static void check_event(const struct event *event, uint64_t last_ns)
{
	require(event->time_ns >= last_ns && event->time_ns < TIME_MAX_NS, "times in order");
	require(event->cpu < CPUS_MAX && event->kind < EVENT_KINDS, "a CPU and a kind in range");
	if (event->kind == EVENT_SWITCH)
		require(event->sw.prev_state < END_STATES &&
				is_terminated(event->sw.prev_name, TASK_NAME_SIZE) &&
				is_terminated(event->sw.next_name, TASK_NAME_SIZE),
			"a sound switch");
	if ((event->kind >= EVENT_WAKING && event->kind <= EVENT_TASK_EXIT) ||
	    event->kind == EVENT_THREAD)
		require(is_terminated(event->task.name, TASK_NAME_SIZE), "a terminated name");
	if (event->kind == EVENT_GPU_BODY)
		require(event->body.count <= BODY_WORDS, "a body that fits");
	if (event->kind == EVENT_LOSS)
		require(event->span.until_ns >= event->time_ns &&
				event->span.until_ns <= TIME_MAX_NS,
			"a loss that ends after it starts");
}

void reading_from_fd(struct reading *reading, int fd)
{
	struct trace_file *file;
	size_t got, room = 0;
	struct input input;

	reading_free(reading);
	require(!input_open_fd(&input, fd, "test", &reading->problem), "a readable descriptor");
	reading->error = trace_file_open(&file, &input, &reading->problem);
	if (reading->error) {
		input_close(&input);
		return;
	}
	do {
		if (reading->count + BATCH > room) {
			room = 2 * room + BATCH;
			reading->events =
				memory_resize(reading->events, room, sizeof(struct event));
		}
		got = trace_file_read(file, reading->events + reading->count, BATCH);
		reading->count += got;
	} while (got);
	for (size_t i = 0; i < reading->count; i++)
		check_event(&reading->events[i], i ? reading->events[i - 1].time_ns : 0);
	reading->error = trace_file_status(file, &reading->problem);
	reading->info = *trace_file_info(file);
	trace_file_close(file);
	input_close(&input);
}

void reading_from_bytes(struct reading *reading, const void *bytes, size_t size)
{
	int fd = memfd_create("trace", MFD_CLOEXEC);

	require(pwrite(fd, bytes, size, 0) == (ssize_t)size, "a file in memory");
	reading_from_fd(reading, fd);
	close(fd);
}

void reading_free(struct reading *reading)
{
	free(reading->events);
	*reading = (struct reading){ 0 };
}

size_t reading_count(const struct reading *reading, enum event_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < reading->count; i++)
		count += reading->events[i].kind == kind;
	return count;
}

const struct event *reading_find(const struct reading *reading, enum event_kind kind, size_t nth)
{
	for (size_t i = 0; i < reading->count; i++)
		if (reading->events[i].kind == kind && !nth--)
			return &reading->events[i];
	require(false, "more events of a kind");
	return NULL;
}

uint64_t reading_lost(const struct reading *reading)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < reading->count; i++)
		if (reading->events[i].kind == EVENT_LOSS)
			lost += reading->events[i].span.lost;
	return lost;
}
