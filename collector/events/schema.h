/*
 * The registry of events: which ones vgpumon knows, and where each field goes in a struct event.
 * It decides what a live run enables, how records and text are read, and what --no-sched drops.
 * To add an event, give it a kind in shared/event.h, a row in schema.c and a handler in analyzer/.
 */
#pragma once

#include <stddef.h>

#include "shared/event.h"

#define SCHEMA_EVENTS_MAX 80
#define SCHEMA_FIELDS_MAX 8
#define SCHEMA_FACT_SYSTEM "vgpumon"

enum field_type {
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_HEX, /* printed in hexadecimal with no 0x */
	FIELD_WIRE, /* copied from a virtio command, so little-endian on any machine */
	FIELD_WORDS, /* the same, for an array: event.body */
	FIELD_STATE, /* the kernel's task state */
	FIELD_TEXT,
	FIELD_UNUSED, /* listed only so that text can be split at it */
};

struct schema_field {
	const char *name;
	const char *label; /* what the kernel prints, where that is not the name */
	enum field_type type;
	uint8_t offset, size; /* in struct event */
	bool optional; /* some kernels lack it */
	uint64_t most; /* if not 0, a larger value means that the event is damaged */
};

/* The events of a group are turned on and off together. */
enum schema_group {
	GROUP_SCHED, /* who runs and what wakes it; off with --no-sched */
	GROUP_TASK, /* threads and their names, needed to tell whose a command is */
	GROUP_DRM, /* fences and vblanks */
	GROUP_GPU, /* comes and goes with the virtio_gpu module */
	GROUP_PROBE, /* off with --no-probe */
	GROUP_SWAP, /* the probes on swap-in; off with --no-sched or --no-probe */
	GROUP_INPUT, /* presses, and the work that brings them to a terminal; off with --no-input */
	GROUP_FACT,
};

/* Whether a live run enables an event. */
enum schema_live {
	LIVE_NO,
	LIVE_IF_PRESENT,
	LIVE_REQUIRED, /* its group is useless without it */
};

/* Fields are in the order in which they are printed, and end at one with no name. */
struct schema_event {
	const char *system; /* NULL: any */
	const char *name;
	enum event_kind kind;
	enum schema_group group;
	enum schema_live live;
	const struct schema_field *fields;
	const char *filter; /* for a live run, in the kernel's syntax; or NULL */
};

/* The set of kinds in @group. */
uint64_t schema_kinds(enum schema_group group);
/* NULL past the last. */
const struct schema_event *schema_at(size_t index);
/* @name need not be terminated. A NULL @system matches any. */
const struct schema_event *schema_find(const char *system, const char *name, size_t length);

/* Zeroes all but the time and the CPU. */
void schema_begin(struct event *event, enum event_kind kind, int32_t tid);
void schema_set_number(struct event *event, const struct schema_field *field, uint64_t value);
uint64_t schema_number(const struct event *event, const struct schema_field *field);
void schema_set_text(struct event *event, const struct schema_field *field, const void *text,
		     size_t size);
void schema_set_words(struct event *event, const uint8_t *bytes, size_t size);
/* @complete says that no optional field was missing. False if a value is impossible. */
bool schema_finish(const struct schema_event *schema, struct event *event, bool complete);
