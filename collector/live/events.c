#include "collector/live/events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "collector/format.h"
#include "collector/live/probe.h"
#include "collector/live/sysfile.h"
#include "shared/memory.h"

/* Replies are enabled before commands, so that no command is seen without its reply. */
enum {
	SWITCH,
	WAKING,
	WAKEUP_NEW,
	FIRST_LIFETIME,
	RESPONSE = EVENTS_WANTED - 3,
	QUEUE,
	PROBE
};

static const struct {
	const char *system, *name;
} wanted[EVENTS_WANTED] = {
	[SWITCH] = { "sched", "sched_switch" },
	[WAKING] = { "sched", "sched_waking" },
	[WAKEUP_NEW] = { "sched", "sched_wakeup_new" },
	/* Rare, and needed even without the scheduler to tell whose a command is. */
	[FIRST_LIFETIME] = { "task", "task_newtask" },
	{ "task", "task_rename" },
	{ "sched", "sched_process_exec" },
	{ "sched", "sched_process_exit" },
	[RESPONSE] = { "virtio_gpu", "virtio_gpu_cmd_response" },
	[QUEUE] = { "virtio_gpu", "virtio_gpu_cmd_queue" },
	[PROBE] = { NULL, PROBE_EVENT },
};

static const char *system_of(const struct events *events, int at)
{
	return at == PROBE ? events->instance->name : wanted[at].system;
}

static const char *layout_of(const char *format)
{
	const char *layout = strstr(format, "\nformat:");

	return layout ? layout : "";
}

/* The catalog's id for this format: the one it had before, the kernel's, or else the next free. */
static int learn(struct events *events, int at, const char *text, struct problem *problem)
{
	const struct catalog_format *known;
	int id = format_id(text), error = id < 0 ? id : -EEXIST;

	for (size_t i = 0; (known = catalog_format(events->catalog, i)); i++)
		if (!strcmp(known->name, wanted[at].name) &&
		    !strcmp(layout_of(known->text), layout_of(text)))
			return (int)known->id;
	for (id--; error == -EEXIST && ++id <= UINT16_MAX;) {
		char *numbered =
			memory_printf("name: %s\nID: %d%s", wanted[at].name, id, layout_of(text));

		error = catalog_add(events->catalog, system_of(events, at), numbered, problem);
		free(numbered);
	}
	return error ? error : id;
}

static void drop(struct events *events, int at)
{
	if (events->slots[at].fd < 0)
		return;
	if (pwrite(events->slots[at].fd, "0", 1, 0) < 0)
		errno = 0; /* it has gone already */
	close(events->slots[at].fd);
	events->slots[at].fd = -1;
}

static int enable(struct events *events, int at, struct problem *problem)
{
	const char *system = system_of(events, at), *name = wanted[at].name;
	int fd = instance_open(events->instance, O_RDWR, "events/%s/%s/enable", system, name);
	char *text = fd < 0 ? NULL :
			      tracefs_event_file_read(events->instance->handle, system, name,
						      "format", NULL);
	int id = text ? learn(events, at, text, problem) : -ENOENT;

	events->slots[at].fd = fd;
	if (id >= 0) {
		events->slots[at].kernel_id = (unsigned int)format_id(text);
		events->slots[at].catalog_id = (unsigned int)id;
		events->renumbered |= format_id(text) != id;
		if (pwrite(fd, "1", 1, 0) < 0)
			id = problem_set(problem, -errno,
					 "cannot enable the event %s: %s; see Kconfig-notes", name,
					 strerror(errno));
	}
	free(text);
	if (id < 0)
		drop(events, at);
	return MIN(id, 0);
}

/* A probe on a module that has been unloaded stays listed, and never fires again. */
static void remove_probe(struct events *events, const char *reason)
{
	drop(events, PROBE);
	if (!events->unprobed_reason || events->probe_held)
		events->probe_held = probe_remove(events->instance->name);
	events->unprobed_reason = events->probe ? reason : "--no-probe was given";
}

static void install_probe(struct events *events)
{
	struct problem unused;

	if (!events->probe)
		return;
	events->unprobed_reason = events->probe_held ? "another tracer keeps our last one enabled" :
						       probe_define(events->instance->name);
	if (!events->unprobed_reason && enable(events, PROBE, &unused))
		remove_probe(events, "the kernel would not enable it");
}

static int enable_gpu(struct events *events, struct problem *problem)
{
	int error = enable(events, RESPONSE, problem);

	if (!error)
		error = enable(events, QUEUE, problem);
	if (error)
		drop(events, RESPONSE);
	else
		install_probe(events);
	return error == -ENOENT ? 0 : error;
}

static int new_catalog(struct events *events, struct problem *problem)
{
	char *header =
		tracefs_instance_file_read(events->instance->handle, "events/header_page", NULL);
	int error;

	if (!header)
		return problem_set(problem, -ENOENT,
				   "this kernel has no trace events; use one with "
				   "CONFIG_EVENT_TRACING (see Kconfig-notes)");
	error = catalog_new(&events->catalog, header, events->instance->page_size, HOST_BIG_ENDIAN,
			    problem);
	free(header);
	if (!error)
		catalog_add_facts(events->catalog);
	return error;
}

int events_init(struct events *events, struct instance *instance, bool sched, bool probe,
		struct problem *problem)
{
	int error;

	*events = (struct events){ .instance = instance, .probe = probe, .unprobed_reason = "" };
	for (int at = 0; at < EVENTS_WANTED; at++)
		events->slots[at].fd = -1;
	remove_probe(events, "the virtio_gpu driver is not loaded");
	error = new_catalog(events, problem);
	for (int at = sched ? SWITCH : FIRST_LIFETIME; !error && at < RESPONSE; at++) {
		error = enable(events, at, problem);
		if (error == -ENOENT && at > WAKING)
			error = 0;
		else if (error == -ENOENT)
			problem_set(problem, error,
				    "this kernel has no %s event; use --no-sched, or Linux 4.3 or "
				    "later",
				    wanted[at].name);
	}
	return error ? error : enable_gpu(events, problem);
}

void events_exit(struct events *events)
{
	if (!events->instance)
		return;
	remove_probe(events, "");
	for (int at = 0; at < EVENTS_WANTED; at++)
		drop(events, at);
}

/* 1 if it is on, 0 if it is off, negative if the event has gone. */
static int state_of(const struct events *events, int at)
{
	char text[8];

	return sysfile_reread(events->slots[at].fd, text, sizeof(text)) <= 0 ? -1 : text[0] == '1';
}

static size_t count_formats(const struct catalog *catalog)
{
	size_t count = 0;

	while (catalog_format(catalog, count))
		count++;
	return count;
}

struct events_change events_repair(struct events *events, bool has_device)
{
	size_t formats = count_formats(events->catalog);
	struct events_change change = { 0 };
	struct problem unused;

	for (int at = 0; at < PROBE; at++) {
		int state = events->slots[at].fd < 0 ? 1 : state_of(events, at);

		change.disabled |= !state;
		if (state < 0 || (!state && pwrite(events->slots[at].fd, "1", 1, 0) < 0))
			drop(events, at);
	}
	if (events->slots[RESPONSE].fd < 0 || events->slots[QUEUE].fd < 0) {
		drop(events, QUEUE);
		drop(events, RESPONSE);
		remove_probe(events, "the virtio_gpu driver is not loaded");
		if (has_device)
			enable_gpu(events, &unused);
	} else if (events->probe_held ||
		   (!events->unprobed_reason && state_of(events, PROBE) != 1)) {
		remove_probe(events, "");
		install_probe(events);
	}
	change.learnt = count_formats(events->catalog) != formats;
	return change;
}

bool events_see_gpu(const struct events *events)
{
	return events->slots[QUEUE].fd >= 0;
}

void events_renumber(const struct events *events, void *page)
{
	struct page_record record;
	struct page_walk walk;

	if (!events->renumbered || page_walk_init(&walk, catalog_layout(events->catalog), page))
		return;
	while (page_walk_next(&walk, &record) > 0) {
		unsigned int id = catalog_record_id(events->catalog, &record);

		for (int at = RESPONSE; at < EVENTS_WANTED; at++)
			if (events->slots[at].fd >= 0 && events->slots[at].kernel_id == id)
				catalog_set_record_id(events->catalog, (void *)record.data,
						      events->slots[at].catalog_id);
	}
}
