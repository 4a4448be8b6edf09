#include "analyzer/hitches/time/sleeps.h"

/* A commit blocks until the next vblank: for two refreshes at 60 Hz, at most. */
#define VBLANK_WAIT_NS (35 * NS_PER_MS)
/* Venus begins with sleeps of 160 us, and doubles them after ever more tries. */
#define BACKOFF_FIRST_NS NS_PER_MS
#define BACKOFF_SLEEPS 32

enum step_state sleep_state_in(const char *function)
{
	/* The first that is part of the function's name applies. */
	static const struct {
		const char *part;
		enum step_state state;
	} meanings[] = {
		{ "virtio_gpu", STEP_HOST },  { "dma_fence", STEP_HOST },
		{ "drm_", STEP_HOST },	      { "async_pf", STEP_HOST_PAGE },
		{ "freezer", STEP_FROZEN },   { "refrigerator", STEP_FROZEN },
		{ "swap", STEP_MEMORY },      { "reclaim", STEP_MEMORY },
		{ "migration", STEP_MEMORY }, { "mem_cgroup", STEP_MEMORY },
		{ "io_schedule", STEP_IO },   { "folio_wait", STEP_IO },
		{ "wait_on_page", STEP_IO },  { "wait_on_buffer", STEP_IO },
		{ "submit_bio", STEP_IO },    { "blk_", STEP_IO },
		{ "rq_qos", STEP_IO },	      { "balance_dirty", STEP_IO },
		{ "jbd2", STEP_IO },	      { "request_wait_answer", STEP_IO },
		{ "p9_client", STEP_IO },     { "rpc_wait", STEP_IO },
		{ "lock_buffer", STEP_IO },   { "extent_buffer", STEP_IO },
		{ "io_await", STEP_IO },      { "get_write_access", STEP_IO },
		{ "msleep", STEP_BLOCKED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (strstr(function, meanings[i].part))
			return meanings[i].state;
	return STEP_UNKNOWN;
}

bool sleep_is_for_vblank(const struct span *span)
{
	return span->after_gpu_work && span->woken_ns - span->left_ns < VBLANK_WAIT_NS;
}

enum step_state sleep_state_of(const struct task *task, const struct span *span)
{
	if (span->end_state == END_STOPPED)
		return STEP_STOPPED;
	if (span->in_memory)
		return STEP_MEMORY;
	if (span->waker_kind == WAKER_DISK)
		return STEP_IO;
	if (span->end_state != END_BLOCKED)
		return STEP_SLEEPING;
	/* A worker's brief block is a commit that waits its turn. */
	if (task_is_worker(task) && span->woken_ns - span->left_ns < VBLANK_WAIT_NS)
		return STEP_SLEEPING;
	return STEP_BLOCKED;
}

static struct gpu_wait longest_fence(const struct replies *replies, int32_t pid, uint64_t since_ns)
{
	struct gpu_wait wait = { 0 };
	const struct reply *reply;

	for (uint32_t back = 0; back < REPLIES_MAX; back++) {
		reply = replies_find(replies, replies->last - back);
		if (reply && reply_time_ns(reply) <= since_ns)
			break;
		if (reply && reply->command.owner.id == pid && command_is_fenced(&reply->command) &&
		    !reply->command.may_park &&
		    reply->command.split.host_ns > wait.until_ns - wait.from_ns)
			wait = (struct gpu_wait){ reply->command.queued_ns,
						  reply->command.queued_ns +
							  reply->command.split.host_ns,
						  STEP_HOST, &reply->command };
	}
	return wait;
}

/* Timer sleeps in a row that began short after a submission, and had grown by their end. */
static struct gpu_wait find_backoff(const struct spans *spans, const struct task *task,
				    uint64_t since_ns, uint64_t now_ns)
{
	struct gpu_wait wait = { 0 };
	uint64_t until_ns = 0, last_ns = 0, longest_ns = 0;
	unsigned int count = 0;

	for (const struct span *span = task ? &task->span : NULL; span && span->woken_ns > since_ns;
	     span = spans_before(spans, span)) {
		uint64_t slept_ns = span->woken_ns - span->left_ns;

		if (span->end_state <= END_PREEMPTED)
			continue;
		if (span->waker_kind != WAKER_INTERRUPT || span->end_state != END_SLEEPING) {
			count = 0;
			continue;
		}
		/* The shorter of the last two, since one may have been woken late. */
		if (!count++) {
			until_ns =
				span == &task->span ? TIME_MAX_NS : span->woken_ns + 16 * NS_PER_MS;
			last_ns = longest_ns = slept_ns;
		} else if (count == 2) {
			last_ns = MIN(last_ns, slept_ns);
		}
		longest_ns = MAX(longest_ns, slept_ns);
		if (!span->after_gpu_work)
			continue;
		if (count > 2 && slept_ns < BACKOFF_FIRST_NS && last_ns > slept_ns * 3 / 2 &&
		    last_ns * BACKOFF_SLEEPS < until_ns - span->left_ns &&
		    longest_ns < (MIN(until_ns, now_ns) - span->left_ns) / 4)
			wait = (struct gpu_wait){ span->left_ns, until_ns, STEP_POLLING, NULL };
		count = 0;
	}
	return wait;
}

struct gpu_wait sleep_find_gpu_wait(const struct trackers *trackers, const struct replies *replies,
				    const struct actor *own, uint64_t since_ns)
{
	struct gpu_wait fence = longest_fence(replies, own->process.id, since_ns);
	struct gpu_wait backoff =
		find_backoff(&trackers->sched.spans, tasks_find(&trackers->tasks, own->thread.id),
			     since_ns, trackers->timeline.now_ns);
	uint64_t polled_ns = MIN(backoff.until_ns, trackers->timeline.now_ns) - backoff.from_ns;

	return polled_ns / 2 > fence.until_ns - fence.from_ns ? backoff : fence;
}
