#include "cli/live/publisher.h"

#include <malloc.h>

#include "cli/output/reports.h"
#include "cli/say.h"

struct delivery {
	struct job job;
	struct publisher *publisher;
	enum destination to;
	json_t *snapshot;
	bool lent;
};

static int deliver_metrics(struct publisher *publisher, const json_t *snapshot)
{
	struct problem problem;
	int error =
		reports_prometheus(snapshot, publisher->options->paths[PATH_PROMETHEUS], &problem);

	if (error && error != publisher->metrics_error)
		say("%s", problem.text);
	publisher->metrics_error = error;
	return error;
}

static void deliver(struct job *job)
{
	struct delivery *delivery = (struct delivery *)job;
	struct publisher *publisher = delivery->publisher;
	const struct options *options = publisher->options;
	const json_t *snapshot = delivery->snapshot;
	bool failed = false;

	switch (delivery->to) {
	case TO_TEXT:
		if (!publisher->text_error)
			publisher->text_error = reports_text(snapshot, options, true);
		break;
	case TO_METRICS:
		deliver_metrics(publisher, snapshot);
		break;
	case TO_FINAL_METRICS:
		failed = deliver_metrics(publisher, snapshot);
		break;
	case TO_SNAPSHOT:
		reports_snapshot(snapshot, options);
		break;
	case TO_FINAL_FILES:
		failed = reports_final(snapshot, options, false);
		break;
	default:
		failed = reports_final(snapshot, options, true);
		failed |= !options->stdout_taken && reports_text(snapshot, options, false);
	}
	if (failed)
		publisher->failed = true;
	if (!delivery->lent)
		json_decref(delivery->snapshot);
	/* A whole snapshot can be larger than all the rest of our memory. */
	if (delivery->to == TO_SNAPSHOT)
		malloc_trim(0);
}

void publisher_init(struct publisher *publisher, const struct options *options)
{
	*publisher = (struct publisher){ .options = options };
	for (size_t i = 0; i < ARRAY_SIZE(publisher->io_workers); i++)
		publisher->io_workers[i] = io_worker_new("vgpumon-output", 0);
}

static struct io_worker *io_worker_of(const struct publisher *publisher, enum destination to)
{
	if (to == TO_FINAL_METRICS)
		return publisher->io_workers[TO_METRICS];
	return publisher->io_workers[to == TO_FINAL_STREAMS ? TO_TEXT : to];
}

bool publisher_is_ready(struct publisher *publisher, enum destination to)
{
	return io_worker_is_idle(io_worker_of(publisher, to));
}

void publisher_send(struct publisher *publisher, enum destination to, json_t *snapshot, bool lent)
{
	struct delivery *delivery = memory_zeroed(1, sizeof(*delivery));

	*delivery = (struct delivery){ { .run = deliver }, publisher, to, snapshot, lent };
	io_worker_submit(io_worker_of(publisher, to), &delivery->job);
}

void publisher_exit(struct publisher *publisher)
{
	for (size_t i = 0; i < ARRAY_SIZE(publisher->io_workers); i++)
		io_worker_free(publisher->io_workers[i]);
}
