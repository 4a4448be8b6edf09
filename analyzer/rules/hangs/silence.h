/* For the rules on unanswered commands: how long a queue has had no reply, and who is at fault. */
#pragma once

#include "analyzer/rules/rule.h"

/* The device with that index, or NULL after the last. */
static inline const struct device *silence_device(const struct rule_run *run, unsigned int index)
{
	return index < run->trackers->gpu.device_count ? run->trackers->gpu.devices[index] : NULL;
}

/* The time since @since_ns, or since the end of the last pause, loss or hole if that is later. */
static inline uint64_t silence_trusted_ns(const struct rule_run *run, uint64_t since_ns)
{
	uint64_t trusted_ns = rule_trusted_ns(run);

	return excess(run->now_ns, MAX(since_ns, trusted_ns));
}

/* Both queues usually fall silent together, and the control queue's occurrence says more. */
static inline double silence_weight(const struct command *command, uint64_t silent_ns)
{
	return (double)silent_ns + (command->queue == GPU_CONTROL ? (double)NS_PER_S : 0);
}

/* How long @queue is known to have gone without a reply since @oldest was queued. */
uint64_t silence_length_ns(const struct rule_run *run, const struct queue *queue,
			   const struct command *oldest);

/*
 * Finds a task that has waited @length_ns for a CPU and may be why no reply is seen: a possible
 * reply worker, or the submitter of @oldest (which may be NULL) before it could kick the host.
 */
const struct task *silence_starved_task(const struct rule_run *run, const struct command *oldest,
					uint64_t length_ns);
/* The worker that handled the last reply has not slept since, so it may hold more. */
bool silence_is_mid_batch(const struct rule_run *run, const struct queue *queue);
bool silence_is_guests(const struct rule_run *run, const struct queue *queue,
		       const struct command *oldest, uint64_t silent_ns);

/* How long the task in gpu.stuck[@index] has had no reply that could have freed it; or 0. */
uint64_t silence_stuck_ns(const struct rule_run *run, unsigned int index);
/* Whether the reply that would free that task may be held up in the guest. */
bool silence_stuck_by_guest(const struct rule_run *run, unsigned int index, uint64_t stuck_ns);
enum gpu_queue_index silence_stuck_queue(const struct event_stuck *fact);
struct occurrence silence_stuck_occurrence(const struct event_stuck *fact, uint64_t stuck_ns);
struct who_name silence_stuck_name(const struct occurrence *occurrence);
