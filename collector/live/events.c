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

#define NO_DRIVER "the virtio_gpu driver is not loaded"
#define for_each_slot(slot, events) \
	for (struct event_slot * (slot) = (events)->slots; (slot)->schema; (slot)++)

static const char *layout_of(const char *format)
{
	const char *layout = strstr(format, "\nformat:");

	return layout ? layout : "";
}

/* Returns the catalog's id for this format: the one it has already, or else the next free one. */
static int learn(struct events *events, const char *system, const char *name, const char *text,
		 struct problem *problem)
{
	const struct catalog_format *known;
	int id = format_id(text), error = id < 0 ? id : -EEXIST;

	for (size_t i = 0; (known = catalog_format(events->catalog, i)); i++)
		if (!strcmp(known->name, name) && !strcmp(layout_of(known->text), layout_of(text)))
			return (int)known->id;
	for (id--; error == -EEXIST && ++id <= UINT16_MAX;) {
		char *numbered = memory_printf("name: %s\nID: %d%s", name, id, layout_of(text));

		error = catalog_add(events->catalog, system, numbered, problem);
		free(numbered);
	}
	events->catalog_grew = true;
	return error ? error : id;
}

static void disable(struct event_slot *slot)
{
	if (slot->fd < 0)
		return;
	if (pwrite(slot->fd, "0", 1, 0) < 0)
		errno = 0; /* the event has been removed already */
	close(slot->fd);
	slot->fd = -1;
}

/* Gives -ENOENT if the kernel lacks the event. */
static int enable(struct events *events, struct event_slot *slot, struct problem *problem)
{
	const struct instance *instance = events->instance;
	const char *system = slot->schema->system ?: instance->name, *name = slot->schema->name;
	char *text = NULL;
	int id;

	slot->fd = instance_open(instance, O_RDWR, "events/%s/%s/enable", system, name);
	if (slot->fd >= 0)
		text = tracefs_event_file_read(instance->handle, system, name, "format", NULL);
	id = slot->fd < 0 ? slot->fd : -errno;
	if (!text && (id == -EMFILE || id == -ENFILE || id == -ENOMEM)) {
		disable(slot);
		return problem_set(problem, id,
				   "cannot open the event %s: %s; check the limit on open files, "
				   "and the memory",
				   name, strerror(-id));
	}
	id = text ? learn(events, system, name, text, problem) :
		    problem_set(
			    problem, -ENOENT,
			    "this kernel has no %s event; use --no-sched, or Linux 4.3 or later",
			    name);
	if (id >= 0) {
		slot->kernel_id = (unsigned int)format_id(text);
		slot->catalog_id = (unsigned int)id;
		events->renumbered |= slot->kernel_id != slot->catalog_id;
		if ((slot->schema->filter &&
		     tracefs_event_file_write(instance->handle, system, name, "filter",
					      slot->schema->filter) < 0) ||
		    pwrite(slot->fd, "1", 1, 0) < 0)
			id = problem_set(problem, -errno,
					 "cannot enable the event %s: %s; see Kconfig-notes", name,
					 strerror(errno));
	}
	free(text);
	if (id < 0)
		disable(slot);
	return MIN(id, 0);
}

static void disable_group(struct events *events, enum schema_group group)
{
	for_each_slot(slot, events)
		if (slot->schema->group == group)
			disable(slot);
}

/* If a required event cannot be enabled, the whole group is left off. */
static int enable_group(struct events *events, enum schema_group group, struct problem *problem)
{
	for_each_slot(slot, events) {
		int error = slot->schema->group == group && slot->fd < 0 ?
				    enable(events, slot, problem) :
				    0;

		if (error && slot->schema->live == LIVE_REQUIRED) {
			disable_group(events, group);
			return error;
		}
	}
	return 0;
}

bool events_enabled(struct events *events, enum schema_group group)
{
	for_each_slot(slot, events)
		if (slot->schema->group == group && slot->schema->live == LIVE_REQUIRED &&
		    slot->fd < 0)
			return false;
	return true;
}

/* A probe on a module that has been unloaded stays listed, but never fires again. */
static void remove_probe(struct events *events, const char *reason)
{
	disable_group(events, GROUP_PROBE);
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
	if (!events->unprobed_reason && enable_group(events, GROUP_PROBE, &unused))
		remove_probe(events, "the kernel would not enable it");
}

static int enable_gpu(struct events *events, struct problem *problem)
{
	int error = enable_group(events, GROUP_GPU, problem);

	if (error)
		return error == -ENOENT ? 0 : error;
	install_probe(events);
	return enable_group(events, GROUP_DRM, problem);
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
	const struct schema_event *schema;
	int error;

	*events = (struct events){ .instance = instance, .probe = probe, .unprobed_reason = "" };
	for (size_t i = 0, count = 0; (schema = schema_at(i)); i++)
		if (schema->live != LIVE_NO)
			events->slots[count++] = (struct event_slot){ schema, .fd = -1 };
	remove_probe(events, NO_DRIVER);
	error = new_catalog(events, problem);
	if (!error && sched)
		error = enable_group(events, GROUP_SCHED, problem);
	if (!error)
		error = enable_group(events, GROUP_TASK, problem);
	return error ? error : enable_gpu(events, problem);
}

void events_exit(struct events *events)
{
	if (events->instance)
		remove_probe(events, "");
	for_each_slot(slot, events)
		disable(slot);
}

/* Closes the slot of an event that was removed. Returns true if it had only been turned off. */
static bool enable_again(struct event_slot *slot)
{
	bool probe = slot->schema->group == GROUP_PROBE;
	char state[8];
	bool exists = sysfile_reread(slot->fd, state, sizeof(state)) > 0;

	/* Whoever turned the probe off may be deleting it, so it is defined afresh. */
	if (!exists || (state[0] != '1' && (probe || pwrite(slot->fd, "1", 1, 0) < 0)))
		disable(slot);
	return exists && state[0] != '1' && !probe;
}

struct events_change events_repair(struct events *events, bool has_device)
{
	struct events_change change = { 0 };
	struct problem unused;

	events->catalog_grew = false;
	for_each_slot(slot, events)
		change.disabled |= slot->fd >= 0 && enable_again(slot);
	if (!events_enabled(events, GROUP_GPU)) {
		disable_group(events, GROUP_GPU);
		remove_probe(events, NO_DRIVER);
		if (has_device)
			enable_gpu(events, &unused);
	} else if (events->probe_held ||
		   (!events->unprobed_reason && !events_enabled(events, GROUP_PROBE))) {
		remove_probe(events, "");
		install_probe(events);
	}
	change.learnt = events->catalog_grew;
	return change;
}

void events_renumber(struct events *events, void *page)
{
	struct page_record record;
	struct page_walk walk;

	if (!events->renumbered || page_walk_init(&walk, catalog_layout(events->catalog), page))
		return;
	while (page_walk_next(&walk, &record) > 0) {
		unsigned int id = catalog_record_id(events->catalog, &record);

		for_each_slot(slot, events)
			if (slot->fd >= 0 && slot->kernel_id == id)
				catalog_set_record_id(events->catalog, (void *)record.data,
						      slot->catalog_id);
	}
}
