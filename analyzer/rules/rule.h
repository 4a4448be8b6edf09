/* What a rule is, and what its callbacks may do. docs/rules.md describes each for users. */
#pragma once

#include "analyzer/hitches/finder.h"
#include "analyzer/rules/meters.h"
#include "analyzer/trackers/trackers.h"

#define RULE_SETTINGS_MAX 4
#define RULE_FRAME_NS (16700 * NS_PER_US)

/*
 * Causes come before their symptoms. At equal severity, the verdict names the first; but from
 * vm-pause to low-frame-rate, the one that cost the most time.
 */
#define RULES(X)                            \
	X(GUEST_STALL, guest_stall)         \
	X(LOST_INTERRUPT, lost_interrupt)   \
	X(HOST_STALL, host_stall)           \
	X(ERROR_RESPONSE, error_response)   \
	X(OBJECT_LIFETIME, object_lifetime) \
	X(DEADLOCK, deadlock)               \
	X(SCANOUT_OFF, scanout_off)         \
	X(QUEUE_BACKLOG, queue_backlog)     \
	X(VM_PAUSE, vm_pause)               \
	X(GUEST_DELAY, guest_delay)         \
	X(HITCH, hitch)                     \
	X(INPUT_LAG, input_lag)             \
	X(LOW_FRAME_RATE, low_frame_rate)   \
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
	const struct hitches *hitches;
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
	/*
	 * The events that it needs (enum need), and another set that will do instead. It counts as
	 * checked only while one of the sets was recorded whole. What it found during a hole in
	 * @needs is withdrawn, unless it only reports what one event says outright.
	 */
	unsigned int needs, or_needs;
	bool outright, needs_host_trace, needs_input;

	void (*tick)(const struct rule_run *run);
	void (*queued)(const struct rule_run *run, const struct gpu_update *update);
	void (*replied)(const struct rule_run *run, const struct gpu_update *update);
	void (*waited)(const struct rule_run *run, const struct cpu_wait *wait);
	void (*paused)(const struct rule_run *run, uint64_t length_ns);
	/* Gets each hitch as it is stored. */
	void (*stored)(const struct rule_run *run, const struct hitch *hitch);
	/* Makes all of the rule's findings afresh, with rule_derive(). */
	void (*derive)(const struct rule_run *run);
	void (*slow)(const struct rule_run *run, const struct slow_frames *slow,
		     const struct hitch *frame);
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
	PAUSE_LATE,
	PAUSE_MIN
};
enum {
	HITCH_MIN,
	HITCH_PACES
};
enum {
	LOW_RATE
};
enum {
	OVERDUE_AFTER
};

/*
 * @format gives the headline, which is one plain sentence, and then after a newline any details.
 * Names in it must be escaped already. The finding stays valid until the next report.
 */
struct finding *rule_report(const struct rule_run *run, const struct occurrence *occurrence,
			    const char *format, ...) PRINTF_LIKE(3);
/* The same for a finding that sums up @count occurrences, the last of them @occurrence. */
struct finding *rule_derive(const struct rule_run *run, const struct occurrence *occurrence,
			    uint64_t count, const char *format, ...) PRINTF_LIKE(4);
struct meter *rule_meter(const struct rule_run *run, struct subject subject);
/* Counts a symptom under the finding that caused it. False if that finding was evicted. */
bool rule_fold(const struct rule_run *run, const struct finding_key *cause);
/* Is that rule's finding active on @device? */
bool rule_is_active(const struct rule_run *run, enum rule_id id, int32_t device);
/* The end of the last pause, loss, or hole in the events that this rule needs. */
uint64_t rule_trusted_ns(const struct rule_run *run);
/* The same, or the end of the last stall of @device (-1: any) if that is later. */
uint64_t rule_disrupted_until_ns(const struct rule_run *run, int32_t device);

static inline bool rule_disrupted(const struct rule_run *run, int32_t device, uint64_t since_ns)
{
	return since_ns < rule_disrupted_until_ns(run, device);
}

/* A warning means that frames suffered: has one been late or slow for @cause since @since_ns? */
static inline bool rule_frames_suffered(const struct rule_run *run, enum cause cause,
					uint64_t since_ns)
{
	return run->hitches->suffered_ns[cause] >= since_ns;
}

/* Did the user give that setting a value? If not, what the guest says may take its place. */
bool rule_setting_given(const struct rule_run *run, unsigned int index);
/* For messages: how long a time the meters cover. */
struct text rule_meter_span(const struct rule_run *run);

/* A subject that groups by name, so that a program that is run many times is one finding. */
struct subject rule_subject(int32_t device, const struct who *who);
/* An occurrence with the command's device, type, seqno and owner. */
struct occurrence rule_occurrence_of(const struct command *command);
