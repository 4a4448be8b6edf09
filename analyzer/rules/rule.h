/* What a rule is, and what its callbacks may do. docs/rules.md describes each for users. */
#pragma once

#include "analyzer/rules/meters.h"
#include "analyzer/trackers/trackers.h"

#define RULE_SETTINGS_MAX 4
#define RULE_FRAME_NS (16700 * NS_PER_US)

/* Causes come before their symptoms. At equal severity, the verdict names the first. */
#define RULES(X)                            \
	X(LOST_INTERRUPT, lost_interrupt)   \
	X(HOST_STALL, host_stall)           \
	X(ERROR_RESPONSE, error_response)   \
	X(OBJECT_LIFETIME, object_lifetime) \
	X(QUEUE_BACKLOG, queue_backlog)     \
	X(VM_PAUSE, vm_pause)               \
	X(GUEST_DELAY, guest_delay)         \
	X(FENCE_OVERDUE, fence_overdue)     \
	X(RING_FULL, ring_full)             \
	X(SLOW_PRESENT, slow_present)       \
	X(RESOURCE_LEAK, resource_leak)     \
	X(EVENTS_LOST, events_lost)         \
	X(FENCE_POLLING, fence_polling)     \
	X(SYNC_READBACK, sync_readback)     \
	X(RESOURCE_CHURN, resource_churn)   \
	X(UNPACED_FRAMES, unpaced_frames)

#define RULE_AS_ID(id, name) RULE_##id,
enum rule_id {
	RULES(RULE_AS_ID) RULE_COUNT
};

struct rules;

struct rule_setting {
	const char *name;
	enum {
		SETTING_COUNT,
		SETTING_NS,
		SETTING_PERCENT
	} unit;
	uint64_t value;
};

/* The context that each callback of a rule gets. */
struct rule_run {
	struct rules *rules;
	enum rule_id id;
	const uint64_t *setting;
	const struct trackers *trackers;
	uint64_t now_ns;
};

struct rule {
	const char *name, *summary, *advice;
	enum severity severity;
	struct rule_setting settings[RULE_SETTINGS_MAX];
	enum {
		RULE_STATE, /* seen at every tick while it lasts; its end is announced */
		RULE_PATTERN, /* a run of occurrences counts once */
		RULE_INCIDENT, /* each occurrence counts */
	} nature;
	bool per_process; /* it concerns only the process that it names, so --process can hide it */
	bool needs_sched, needs_no_gpu, needs_host_trace;

	void (*tick)(const struct rule_run *run);
	void (*queued)(const struct rule_run *run, const struct gpu_step *step);
	void (*replied)(const struct rule_run *run, const struct gpu_step *step);
	void (*waited)(const struct rule_run *run, const struct cpu_wait *wait);
	void (*paused)(const struct rule_run *run, uint64_t length_ns);
	void (*lost)(const struct rule_run *run, const struct event *event);
};

#define RULE_AS_DECLARATION(id, name) extern const struct rule rule_##name;
RULES(RULE_AS_DECLARATION)
extern const struct rule *const rule_table[RULE_COUNT];

/* Indices of the settings that are also read outside their own rule. */
enum {
	STALL_AFTER
};
enum {
	PAUSE_AFTER,
	PAUSE_LATE
};

/* The finding stays valid until the next report. Names in the message must be escaped already. */
struct finding *rule_report(const struct rule_run *run, const struct occurrence *occurrence,
			    const char *format, ...) PRINTF_LIKE(3);
struct meter *rule_meter(const struct rule_run *run, struct subject subject);
/* Counts a symptom under the finding that caused it. False if that finding was evicted. */
bool rule_fold(const struct rule_run *run, const struct finding_key *cause);
/* Is that rule's finding active on @device? */
bool rule_is_active(const struct rule_run *run, enum rule_id id, int32_t device);
/* The end of the last stall of @device (-1: any), pause or loss. */
uint64_t rule_disrupted_until_ns(const struct rule_run *run, int32_t device);

static inline bool rule_disrupted(const struct rule_run *run, int32_t device, uint64_t since_ns)
{
	return since_ns < rule_disrupted_until_ns(run, device);
}

/* For messages: "name (pid)", or words to say that it is unknown. */
struct rule_name {
	char s[96];
};
struct rule_name rule_name(const struct who *who);
/* A subject that groups by name, so that a program that is run many times is one finding. */
struct subject rule_subject(int32_t device, const struct who *who);
/* An occurrence with the command's device, type, seqno and owner. */
struct occurrence rule_occurrence_of(const struct command *command);
