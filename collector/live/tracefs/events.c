#include "collector/live/tracefs/events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "collector/events/format.h"
#include "collector/live/proc.h"
#include "collector/live/sysfile.h"
#include "collector/live/tracefs/probe.h"
#include "shared/memory.h"

#define NO_DRIVER "the virtio_gpu driver is not loaded"
/* The work that carries typed characters, and a program's output, through a terminal. */
#define TTY_WORK "flush_to_ldisc"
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
	(void)!pwrite(slot->fd, "0", 1, 0); /* fails if the event has been removed */
	close(slot->fd);
	if (slot->filter_fd >= 0)
		close(slot->filter_fd);
	slot->fd = slot->filter_fd = -1;
}

static bool write_filter(const struct event_slot *slot, const char *filter)
{
	return pwrite(slot->filter_fd, filter, strlen(filter), 0) >= 0;
}

/* Before Linux 6.4 a filter cannot name a function, and needs its address. */
static bool filter_to_tty_work(struct events *events, const struct event_slot *slot)
{
	char filter[64];

	if (write_filter(slot, "function.function == " TTY_WORK))
		return true;
	if (!events->tty_work_address)
		events->tty_work_address = proc_kernel_symbol(TTY_WORK);
	snprintf(filter, sizeof(filter), "function == %#" PRIx64, events->tty_work_address);
	return events->tty_work_address && write_filter(slot, filter);
}

/* An event that needs a filter is never on without it. */
static bool turn_on(struct events *events, struct event_slot *slot)
{
	const struct schema_event *schema = slot->schema;
	bool is_work = schema->kind == EVENT_WORK_QUEUED || schema->kind == EVENT_WORK_BEGIN;

	if (schema->filter || is_work) {
		if (slot->filter_fd < 0)
			slot->filter_fd = instance_open(
				events->instance, O_RDWR, "events/%s/%s/filter",
				schema->system ?: events->instance->name, schema->name);
		if (!(is_work ? filter_to_tty_work(events, slot) :
				write_filter(slot, schema->filter)))
			return false;
	}
	return pwrite(slot->fd, "1", 1, 0) >= 0;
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
		if (!turn_on(events, slot))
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

static void remove_probes(struct events *events, struct probe_set *set, const char *reason)
{
	disable_group(events, set->group);
	if (!set->reason || set->held)
		set->held = probe_remove(events->instance->name, set->group);
	set->reason = set->unwanted ?: reason;
}

static void install_probes(struct events *events, struct probe_set *set)
{
	struct problem unused;
	const char *reason;

	if (set->unwanted || set->held) {
		set->reason = set->unwanted ?: "another tracer keeps our last one enabled";
		return;
	}
	set->reason = NULL;
	reason = probe_define(events->instance->name, set->group);
	if (reason || enable_group(events, set->group, &unused))
		remove_probes(events, set, reason ?: "the kernel would not enable it");
}

static int enable_gpu(struct events *events, struct problem *problem)
{
	int error = enable_group(events, GROUP_GPU, problem);

	if (error)
		return error == -ENOENT ? 0 : error;
	install_probes(events, &events->probes[PROBES_BODY]);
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

/* Presses and memory stalls explain nothing without the scheduler's events. */
static void choose_probes(struct probe_set *probes, struct events_wanted wanted)
{
	const char *no_probe = wanted.probe ? NULL : "--no-probe was given";
	const char *no_sched = wanted.sched ? no_probe : "--no-sched was given";
	const char *no_input = wanted.input ? no_sched : "--no-input was given";

	probes[PROBES_BODY] =
		(struct probe_set){ GROUP_PROBE, no_probe, no_probe ?: NO_DRIVER, false };
	probes[PROBES_INPUT] = (struct probe_set){ GROUP_INPUT, no_input, "", false };
	probes[PROBES_SWAP] = (struct probe_set){ GROUP_SWAP, no_sched, "", false };
}

int events_init(struct events *events, struct instance *instance, struct events_wanted wanted,
		struct problem *problem)
{
	const struct schema_event *schema;
	int error;

	*events = (struct events){ .instance = instance };
	for (size_t i = 0, count = 0; (schema = schema_at(i)); i++)
		if (schema->live != LIVE_NO)
			events->slots[count++] =
				(struct event_slot){ schema, .fd = -1, .filter_fd = -1 };
	choose_probes(events->probes, wanted);
	error = new_catalog(events, problem);
	if (!error && wanted.sched)
		error = enable_group(events, GROUP_SCHED, problem);
	if (!error)
		error = enable_group(events, GROUP_TASK, problem);
	if (error)
		return error;
	install_probes(events, &events->probes[PROBES_INPUT]);
	install_probes(events, &events->probes[PROBES_SWAP]);
	return enable_gpu(events, problem);
}

void events_exit(struct events *events)
{
	for_each_slot(slot, events)
		disable(slot);
	for (size_t i = 0; events->instance && i < PROBE_SETS; i++)
		remove_probes(events, &events->probes[i], "");
}

static bool has_lost_filter(const struct event_slot *slot)
{
	char filter[8];

	return slot->filter_fd >= 0 &&
	       sysfile_reread(slot->filter_fd, filter, sizeof(filter)) > 0 &&
	       !strcmp(filter, "none\n");
}

/* Closes the slot of an event that was removed. Returns true if it had only been turned off. */
static bool enable_again(struct events *events, struct event_slot *slot)
{
	bool is_probe = !slot->schema->system;
	char state[8];
	bool exists = sysfile_reread(slot->fd, state, sizeof(state)) > 0;

	if (state[0] == '1' && !has_lost_filter(slot))
		return false;
	/* Whoever turned a probe off may be deleting it, so it is defined afresh. */
	if (!exists || (is_probe && state[0] != '1') || !turn_on(events, slot))
		disable(slot);
	return exists && state[0] != '1' && !is_probe;
}

struct events_change events_repair(struct events *events, bool has_device)
{
	struct events_change change = { 0 };
	struct problem unused;
	bool has_driver;

	events->catalog_grew = false;
	for_each_slot(slot, events)
		change.disabled |= slot->fd >= 0 && enable_again(events, slot);
	has_driver = events_enabled(events, GROUP_GPU);
	for (struct probe_set *set = events->probes; set < events->probes + PROBE_SETS; set++) {
		/* A probe on a module that has been unloaded stays listed, but never fires. */
		if (set->group == GROUP_PROBE && !has_driver) {
			remove_probes(events, set, NO_DRIVER);
		} else if (set->held || (!set->reason && !events_enabled(events, set->group))) {
			remove_probes(events, set, "");
			install_probes(events, set);
		}
	}
	if (!has_driver)
		disable_group(events, GROUP_GPU);
	if (!has_driver && has_device)
		enable_gpu(events, &unused);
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
