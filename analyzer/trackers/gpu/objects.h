/*
 * One device's contexts and resources. An id is live, released, or absent from the table: older
 * than the monitor, or forgotten because an event about it may have been missed.
 */
#pragma once

#include "analyzer/trackers/gpu/body.h"
#include "analyzer/trackers/gpu/command.h"
#include "shared/hash.h"

#define OBJECTS_MAX 65536
/* By default (virglhack=1) no resource id is used twice, so released ones would pile up. */
#define OBJECTS_RELEASED_MAX 1024

enum object_class {
	OBJECT_RESOURCE,
	OBJECT_CONTEXT,
	OBJECT_CLASSES
};

struct object {
	uint32_t id, serial; /* serial tells reuses of an id apart; 0 if no create was seen */
	uint32_t attachments; /* a context's resources, or a resource's contexts */
	bool released, refused, map_refused, backed;
	uint64_t created_ns, released_ns; /* created_ns is UNKNOWN if no create was seen */
	struct who creator;
	union {
		struct resource_shape shape;
		struct {
			char name[FACT_TEXT_SIZE];
			enum gpu_capset kind;
		};
	};
	UT_hash_handle hh;
};

struct objects {
	struct object *tables[OBJECT_CLASSES], *released[OBJECT_CLASSES]; /* oldest first */
	uint32_t last_serial;
	uint64_t loss_end_ns;
	struct anomalies *anomalies;
};

struct lifetime_fault {
	enum {
		LIFETIME_FINE,
		LIFETIME_CREATED_TWICE,
		LIFETIME_RELEASED_TWICE,
		LIFETIME_USED_LATE
	} kind;
	enum object_class class;
	uint32_t id;
	uint64_t earlier_ns; /* the first create, or the release */
};

/* NULL unless its creation was seen and its release was not. */
const struct object *objects_find(const struct objects *objects, enum object_class class,
				  uint32_t id);
struct lifetime_fault objects_queued(struct objects *objects, const struct command *command,
				     const struct body *body);
/* Notes a refusal, and sets command->follows_failure. */
void objects_answered(struct objects *objects, struct command *command);
/* Forgets every object, and ignores commands queued before @until_ns. */
void objects_forget(struct objects *objects, uint64_t until_ns);

static inline bool object_is_live(const struct object *object)
{
	return !object->released && !object->refused;
}
