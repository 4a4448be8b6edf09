#include "analyzer/hitches/frames/presses.h"

/* The input layer wakes its reader within the interrupt, which takes up to 1 ms if emulated. */
#define READER_NS (5 * NS_PER_MS)
/* A client that sleeps this soon after a repeated wake-up had nothing long to do about it. */
#define BRIEF_NS (100 * NS_PER_MS)
/* Nobody lets go of a key sooner, so an earlier wake-up is the server answering a request. */
#define RELEASE_NS (20 * NS_PER_MS)

#define for_each_hop(hop, press)                                                             \
	for (struct hop * (hop) = (press)->hops; (hop) < (press)->hops + (press)->hop_count; \
	     (hop)++)

/* @to is NULL for work that no worker has begun. */
static struct hop *add_hop(struct press *press, enum hop_kind kind, const struct hop *parent,
			   const struct event *event, const struct task *to)
{
	/* Past the bound, the last one is used again, and nothing descends from it. */
	struct hop *hop = &press->hops[MIN(press->hop_count, HOPS_MAX - 1)];

	*hop = (struct hop){ .kind = kind,
			     .tid = to ? to->tid : 0,
			     .pid = to ? task_process_id(to) : 0,
			     .from_tid = event->tid,
			     .time_ns = event->time_ns,
			     .parent = parent,
			     .is_open = press->hop_count < HOPS_MAX - 1 };
	press->hop_count += hop->is_open;
	if (hop->is_open)
		press->furthest = MAX(press->furthest, kind);
	return hop;
}

void press_init(struct press *press, const struct tasks *tasks, const struct frame_streams *streams,
		const struct event *event)
{
	const struct frame_stream *display = streams->list;
	/* The last frame may have looked like the console's, so this does not go by its maker. */
	const struct task *owner = display && stream_is_display(display) ?
					   tasks_find(tasks, display->own.process.id) :
					   NULL;
	int32_t pid = owner && !owner->exited ? owner->tid : 0;

	*press = (struct press){ .time_ns = event->time_ns, .cpu = event->cpu };
	add_hop(press, HOP_SERVER, NULL, event, NULL);
	press->hops[0].tid = press->hops[0].pid = pid;
	press->hops[0].handed_tid = pid;
	press->hops[0].handed_ns = event->time_ns;
}

static bool is_client(const struct hop *hop)
{
	return hop->kind == HOP_ANIMATION || hop->kind == HOP_CLIENT || hop->kind == HOP_ECHO;
}

/* The latest hop to @pid, and with @open the latest that is open; or NULL. */
static struct hop *find_hop(struct press *press, int32_t pid, bool open)
{
	for (struct hop *hop = press->hops + press->hop_count; hop-- > press->hops;)
		if (hop->pid == pid && (hop->is_open || !open))
			return hop;
	return NULL;
}

static const struct hop *terminal_of(const struct hop *hop)
{
	while (hop && !is_client(hop))
		hop = hop->parent;
	return hop;
}

static void hand_over(struct press *press, const struct event *event, int32_t pid, bool surely)
{
	for_each_hop(hop, press)
	{
		if (hop->pid != pid || !hop->is_open || !is_client(hop) || hop->handed_surely ||
		    (!surely && hop->tid != event->tid))
			continue;
		hop->handed_ns = event->time_ns;
		hop->handed_tid = event->tid;
		hop->handed_surely = surely;
	}
}

static bool is_animated(const struct frame_stream *stream, uint64_t now_ns)
{
	return stream && stream->has_moved &&
	       now_ns - stream_frame(stream, 0)->time_ns < PRESS_SPREAD_NS;
}

static void server_wakes(struct press *press, const struct frame_streams *streams,
			 const struct hop *server, const struct event *event,
			 const struct task *woken)
{
	const struct hop *known = find_hop(press, task_process_id(woken), false);
	const struct frame_stream *stream = streams_of_process(streams, task_process_id(woken));

	/* A program that the press has started is not its answer. */
	if (woken->born_ns > press->time_ns ||
	    (event->time_ns - press->time_ns > PRESS_SPREAD_NS && press->furthest >= HOP_CLIENT))
		return;
	/* Once there is a later press, a further wake-up is taken for that one. */
	if (known && known->kind == HOP_CLIENT && !press->next &&
	    event->time_ns - press->time_ns >= RELEASE_NS && !(known->is_repeat && known->is_open))
		add_hop(press, HOP_CLIENT, NULL, event, woken)->is_repeat = true;
	else if (server->is_open && woken->serves && !(known && known->is_open))
		add_hop(press, HOP_SERVER, server, event, woken);
	else if (server->is_open && !known)
		add_hop(press, is_animated(stream, event->time_ns) ? HOP_ANIMATION : HOP_CLIENT,
			server, event, woken);
}

/* Data that was taken for the program's output may prove to be on its way to a further program. */
static void worker_wakes(struct press *press, const struct hop *work, const struct event *event,
			 const struct task *woken)
{
	bool is_echo = terminal_of(work)->pid == task_process_id(woken);

	for_each_hop(hop, press) if (hop->kind == HOP_ECHO && hop->parent == work->parent)
		hop->is_open = false;
	if (!is_echo || work->parent != terminal_of(work))
		add_hop(press, is_echo ? HOP_ECHO : HOP_PROGRAM, work, event, woken);
}

static void take_waking(struct press *press, const struct trackers *trackers,
			const struct frame_streams *streams, const struct event *event)
{
	const struct task *waker = tasks_find(&trackers->tasks, event->tid);
	const struct task *woken = tasks_find(&trackers->tasks, event->task.tid);
	const struct hop *from = waker ? find_hop(press, task_process_id(waker), false) : NULL;
	struct hop *server = press->hops;

	if (!woken || task_is_worker(woken))
		return;
	/* A server that was busy at the press may sleep once more before it reads it. */
	if (!press->reader_tid && woken->tid == server->tid && press->furthest < HOP_CLIENT &&
	    event->time_ns - woken->left_ns < READER_NS) {
		press->reader_tid = woken->tid;
		server->is_open = true;
	}
	if (!press->reader_tid && event->cpu == press->cpu && event->tid == server->from_tid &&
	    event->time_ns - press->time_ns < READER_NS) {
		press->reader_tid = woken->tid;
		/* On a screen that has yet to move, whoever reads the device is the server. */
		if (!server->pid)
			server->tid = server->handed_tid = server->pid = task_process_id(woken);
	}
	/* Xorg reads its input in a thread of its own. */
	if (event->tid == press->reader_tid && woken->tid == server->tid &&
	    press->furthest < HOP_CLIENT)
		server->is_open = true;
	if (!from || event->irq >= IRQ_SOFT || from->pid == task_process_id(woken))
		return;
	if (from->kind == HOP_WORK && from->is_open) {
		worker_wakes(press, from, event, woken);
	} else if (from->kind == HOP_SERVER) {
		server_wakes(press, streams, from, event, woken);
	} else if (woken->serves || task_process_id(woken) == server->pid) {
		hand_over(press, event, from->pid, true);
		/* A window manager or an input method gives the press back, to be sent on. */
		if (from->kind == HOP_CLIENT && !from->is_repeat && from->is_open &&
		    !find_hop(press, task_process_id(woken), true))
			add_hop(press, HOP_SERVER, from, event, woken);
	}
}

/* A terminal that is awake gets its program's output with no wake-up, so the write is the echo. */
static void take_work(struct press *press, const struct trackers *trackers,
		      const struct event *event)
{
	const struct task *task = tasks_find(&trackers->tasks, event->tid);
	const struct hop *from = task ? find_hop(press, task_process_id(task), true) : NULL;
	const struct hop *terminal = terminal_of(from);

	if (!from || event->irq >= IRQ_SOFT || from->kind == HOP_SERVER || from->kind == HOP_ECHO)
		return;
	/* A terminal passes a press on once. What it writes later is another key, or a repeat. */
	if (from == terminal && press->furthest > HOP_CLIENT)
		return;
	add_hop(press, HOP_WORK, from, event, NULL)->work_id = event->work.id;
	if (from == terminal)
		return;
	for_each_hop(hop, press) hop->is_open &= hop->kind != HOP_PROGRAM;
	add_hop(press, HOP_ECHO, from, event, tasks_find(&trackers->tasks, terminal->tid));
}

static void take_sleep(struct press *press, const struct trackers *trackers,
		       const struct event *event)
{
	const struct task *task = tasks_find(&trackers->tasks, event->tid);
	const struct task *server = tasks_find(&trackers->tasks, press->hops[0].tid);
	const struct fences *fences = &trackers->gpu.fences;

	if (!task || task->state != TASK_ASLEEP || task->end_state == END_BLOCKED ||
	    task->end_state == END_STOPPED || fences_find_wait(fences, task->tid))
		return;
	if (task->tid == press->reader_tid && task != server && !press->read_ns)
		press->read_ns = event->time_ns;
	for_each_hop(hop, press)
	{
		if (hop->tid != task->tid || !hop->is_open)
			continue;
		if (hop->kind == HOP_WORK || hop->kind == HOP_SERVER ||
		    (hop->is_repeat && event->time_ns - hop->time_ns < BRIEF_NS)) {
			hop->is_open = false;
			hop->slept_ns = event->time_ns;
		}
	}
	if (server && (!fences_is_listening(fences, server) || server->woken_ns > task->woken_ns))
		hand_over(press, event, task_process_id(task), false);
}

/* A thread that is back with no wake-up since its sleep had been woken on its way there. */
static void take_arrival(struct press *press, const struct task *task)
{
	for_each_hop(hop, press)
	{
		if (!task || hop->tid != task->tid || !hop->slept_ns)
			continue;
		hop->is_open |= hop->slept_ns == task->woken_ns;
		hop->slept_ns = 0;
	}
}

void press_follow(struct press *press, const struct trackers *trackers,
		  const struct frame_streams *streams, const struct event *event)
{
	switch (event->kind) {
	case EVENT_WAKING:
		take_waking(press, trackers, streams, event);
		break;
	case EVENT_SWITCH:
		take_sleep(press, trackers, event);
		take_arrival(press, tasks_find(&trackers->tasks, event->sw.next_tid));
		break;
	case EVENT_WORK_QUEUED:
		take_work(press, trackers, event);
		break;
	case EVENT_WORK_BEGIN:
		for_each_hop(hop, press)
		{
			if (hop->kind == HOP_WORK && hop->tid == event->tid)
				hop->is_open = false;
			else if (hop->kind == HOP_WORK && !hop->tid &&
				 hop->work_id == event->work.id)
				hop->tid = hop->pid = event->tid;
		}
		break;
	default:
		break;
	}
}
