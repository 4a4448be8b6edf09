/* Names, labels and bucket bounds are a lasting promise: docs/metrics.md lists them. */
#include "analyzer/report/metrics/prometheus.h"

#include <string.h>

#include "analyzer/report/model/plot.h"
#include "analyzer/report/model/words.h"
#include "shared/memory.h"

/* Bounds are 2^n and 1.5 x 2^n ns, from 16 us to 8.6 s: edges of the snapshot's buckets. */
#define FIRST_BOUND_EXPONENT 14
#define BOUND_COUNT 39
/* More queues or scanouts than vgpumon tracks: an edited snapshot's could fill gigabytes. */
#define MOST_DEVICE_ITEMS 1024

/* What a metric has one sample for. */
enum subject {
	PER_SNAPSHOT,
	PER_QUEUE,
	PER_SCANOUT,
	PER_CPU,
};

/* An entry with no type goes on with the metric before it. */
struct metric {
	const char *name, *type;
	enum subject subject;
	const char *path, *label, *help;
};

#define MORE(path, label)                                   \
	{                                                   \
		NULL, NULL, PER_SNAPSHOT, path, label, NULL \
	}

/* clang-format off */
static const struct metric metrics[] = {
	{ "commands_queued_total", "counter", PER_QUEUE, "queued", NULL,
	  "Commands put on the queue." },
	{ "commands_answered_total", "counter", PER_QUEUE, "answered", NULL,
	  "Commands paired with their reply, errors included." },
	{ "command_errors_total", "counter", PER_QUEUE, "errors", NULL,
	  "Commands that the host answered with an error." },
	{ "commands_in_flight", "gauge", PER_QUEUE, "in_flight", NULL,
	  "Commands waiting for a reply." },
	{ "oldest_command_age_seconds", "gauge", PER_QUEUE, "oldest.age_ns", NULL,
	  "How long the oldest command in flight has waited; absent when there is none." },
	{ "ring_free_descriptors", "gauge", PER_QUEUE, "free.now", NULL,
	  "Free descriptors in the queue's ring." },
	{ "command_latency_seconds", "histogram", PER_QUEUE, "unfenced_ns", "fenced=\"false\"",
	  "Time from queueing a command to its reply." },
	MORE("fenced_ns", "fenced=\"true\""),
	{ "command_phase_seconds_total", "counter", PER_QUEUE, SPLIT_RING, "phase=\"ring\"",
	  "Time of the answered commands, by where it went." },
	MORE(SPLIT_HOST, "phase=\"host\""),
	MORE(SPLIT_WORKER, "phase=\"worker\""),
	MORE(SPLIT_HANDLING, "phase=\"handling\""),
	{ "frames_total", "counter", PER_SCANOUT, "frames", NULL, "Frames shown." },
	{ "late_frames_total", "counter", PER_SCANOUT, "late", NULL, "Frames that came late." },
	{ "frame_interval_seconds", "histogram", PER_SCANOUT, "frame_ns", NULL,
	  "Time from one frame to the next." },
	{ "input_presses_total", "counter", PER_SNAPSHOT, "total.input.presses", NULL,
	  "Presses of keys and buttons." },
	{ "input_late_presses_total", "counter", PER_SNAPSHOT, "total.input.late", NULL,
	  "Presses whose answer came late." },
	{ "input_lag_seconds", "histogram", PER_SNAPSHOT, "total.input.lag_ns", NULL,
	  "Time from a press to the frame that answers it." },
	{ "resources_created_total", "counter", PER_SNAPSHOT, "total.creations.resources", NULL,
	  "GPU resources created." },
	{ "resources", "gauge", PER_SNAPSHOT, "objects.resources", NULL,
	  "Live GPU resources, among those seen created." },
	{ "resource_bytes", "gauge", PER_SNAPSHOT, "objects.bytes", NULL,
	  "Size of the live GPU resources whose size is known." },
	{ "context_switches_total", "counter", PER_CPU, "switches", NULL, "Context switches." },
	{ "cpu_busy_seconds_total", "counter", PER_CPU, "busy_ns", NULL,
	  "Time that the CPU ran a task." },
	{ "cpu_steal_seconds_total", "counter", PER_CPU, "steal_ns", NULL,
	  "Time that the host kept the CPU from the guest." },
	{ "events_total", "counter", PER_SNAPSHOT, "health.events", NULL, "Trace events read." },
	{ "lost_events_total", "counter", PER_SNAPSHOT, "health.lost_events", NULL,
	  "Trace events that the kernel overwrote before they were read." },
	{ "late_events_total", "counter", PER_SNAPSHOT, "health.late_events", NULL,
	  "Trace events that arrived out of order." },
	{ "trace_gaps_total", "counter", PER_SNAPSHOT, "health.gaps", NULL,
	  "Spans of loss or blindness." },
	{ "self_cpu_seconds_total", "counter", PER_SNAPSHOT, "health.self.cpu_ns", NULL,
	  "CPU time that vgpumon used." },
	{ "self_resident_memory_bytes", "gauge", PER_SNAPSHOT, "health.self.rss_bytes", NULL,
	  "Resident memory of vgpumon." },
};
/* clang-format on */

struct page {
	FILE *out;
	json_t *highest; /* by series; or NULL */
};

/* Its header is written with its first sample, so that an unknown figure leaves no trace. */
struct family {
	const struct page *page;
	const char *name, *type, *help;
	bool begun;
};

static void add_label(struct label *labels, const char *name, const char *value)
{
	char quoted[72];
	size_t used = 0;

	for (; *value && used < sizeof(quoted) - 2; value++) {
		if (*value == '"' || *value == '\\')
			quoted[used++] = '\\';
		quoted[used++] = (char)(*value >= ' ' && *value <= '~' ? *value : '?');
	}
	quoted[used] = '\0';
	*labels = label_printf("%s%s%s=\"%s\"", labels->s, *labels->s ? "," : "", name, quoted);
}

static struct label labels_of(enum subject subject, const json_t *item)
{
	struct label labels = { "" };

	if (subject == PER_QUEUE || subject == PER_SCANOUT)
		add_label(&labels, "device", words_device(NULL, item).s);
	if (subject == PER_QUEUE)
		add_label(&labels, "queue", value_string(item, "queue", "unknown"));
	if (subject == PER_SCANOUT)
		add_label(&labels, "scanout",
			  isnan(value_number(item, "scanout")) ? "unknown" :
								 value_label(item, "scanout").s);
	if (subject == PER_CPU)
		add_label(&labels, "cpu", value_label(item, "cpu").s);
	return labels;
}

static void sample(struct family *family, const char *suffix, const char *labels, double value)
{
	struct label series = label_printf("%s%s%s%s%s", family->name, suffix, *labels ? "{" : "",
					   labels, *labels ? "}" : "");
	json_t *highest = family->page->highest;

	if (isnan(value))
		return;
	/* A loss can take back a CPU's busy time, and a counter that falls reads as a restart. */
	if (highest && strcmp(family->type, "gauge") != 0) {
		value = fmax(value, json_real_value(json_object_get(highest, series.s)));
		json_object_set_new(highest, series.s, json_real(value));
	}
	if (!family->begun)
		fprintf(family->page->out, "# HELP vgpumon_%s %s\n# TYPE vgpumon_%s %s\n",
			family->name, family->help, family->name, family->type);
	family->begun = true;
	fprintf(family->page->out, "vgpumon_%s %.15g\n", series.s, value);
}

static double bound_ns(unsigned int index)
{
	return ldexp(index % 2 ? 1.5 : 1, FIRST_BOUND_EXPONENT + (int)(index / 2));
}

static void histogram(struct family *family, const char *labels, const json_t *dist)
{
	const json_t *buckets = value_at(dist, "buckets");
	double count = value_number(dist, "count"), below[BOUND_COUNT] = { 0 };
	struct label le = label_printf("%s%sle", labels, *labels ? "," : "");
	struct bucket bucket;

	if (isnan(count))
		return;
	for (size_t i = 0; i < json_array_size(buckets); i++)
		if (bucket_read(&bucket, buckets, i))
			for (unsigned int b = 0; b < BOUND_COUNT; b++)
				below[b] += bucket.high_ns <= bound_ns(b) ? bucket.count : 0;
	for (unsigned int b = 0; b < BOUND_COUNT; b++)
		sample(family, "_bucket", label_printf("%s=\"%.10g\"", le.s, bound_ns(b) / 1e9).s,
		       below[b]);
	sample(family, "_bucket", label_printf("%s=\"+Inf\"", le.s).s, count);
	sample(family, "_sum", labels, value_number(dist, "sum") / 1e9);
	sample(family, "_count", labels, count);
}

static void write_item(struct family *family, const struct metric *metric, enum subject subject,
		       const json_t *item)
{
	struct label labels = labels_of(subject, item);

	if (metric->label)
		labels = label_printf("%s,%s", labels.s, metric->label);
	if (!strcmp(family->type, "histogram"))
		histogram(family, labels.s, value_at(item, metric->path));
	else
		sample(family, "", labels.s,
		       value_number(item, metric->path) / (strstr(metric->path, "_ns") ? 1e9 : 1));
}

static void write_listed(const struct page *page, const json_t *snapshot)
{
	static const char *const lists[] = { [PER_SNAPSHOT] = "",
					     [PER_QUEUE] = "total.queues",
					     [PER_SCANOUT] = "total.scanouts",
					     [PER_CPU] = "total.sched.cpus" };
	enum subject subject = PER_SNAPSHOT;
	struct family family = { 0 };

	for (const struct metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics);
	     metric++) {
		const json_t *item;
		size_t i;

		if (metric->name) {
			family = (struct family){ page, metric->name, metric->type, metric->help,
						  false };
			subject = metric->subject;
		}
		if (subject == PER_SNAPSHOT) {
			write_item(&family, metric, subject, snapshot);
			continue;
		}
		json_array_foreach(value_at(snapshot, lists[subject]), i, item)
			if (subject == PER_CPU || i < MOST_DEVICE_ITEMS)
				write_item(&family, metric, subject, item);
	}
}

/* Adds up the samples that have the same labels: a series may appear only once. */
static void sums_add(json_t *sums, const struct label *labels, double value)
{
	if (!isnan(value))
		json_object_set_new(
			sums, labels->s,
			json_real(json_real_value(json_object_get(sums, labels->s)) + value));
}

/* Takes over @sums, which for a metric in seconds are in nanoseconds. */
static void sums_write(struct family family, json_t *sums)
{
	const char *labels;
	json_t *sum;

	json_object_foreach(sums, labels, sum)
		sample(&family, "", labels,
		       json_real_value(sum) / (strstr(family.name, "seconds") ? 1e9 : 1));
	json_decref(sums);
}

static json_t *sums_by_type(const json_t *snapshot, const char *path)
{
	json_t *sums = memory_check(json_object());
	const json_t *queue, *command;
	size_t q, c;

	json_array_foreach(value_at(snapshot, "total.queues"), q, queue) {
		json_array_foreach(value_at(queue, "commands"), c, command) {
			const char *type = value_string(command, "type", "other");
			struct label labels = labels_of(PER_QUEUE, queue);

			/* A type with no name is any of 2^32 numbers. */
			add_label(&labels, "type", strstr(type, "0x") ? "other" : type);
			add_label(&labels, "fenced",
				  value_flag(command, "fenced") ? "true" : "false");
			sums_add(sums, &labels, value_number(command, path));
		}
	}
	return sums;
}

static json_t *sums_by_direction(const json_t *snapshot, const char *path)
{
	json_t *sums = memory_check(json_object());
	const json_t *transfer;
	size_t i;

	json_array_foreach(value_at(snapshot, "total.transfers.summary"), i, transfer) {
		struct label labels = { "" };

		add_label(&labels, "direction", value_string(transfer, "direction", "unknown"));
		sums_add(sums, &labels, value_number(transfer, path));
	}
	return sums;
}

static json_t *sums_by_rule(const json_t *snapshot, bool active)
{
	json_t *sums = memory_check(json_object());
	const json_t *finding;
	size_t i;

	json_array_foreach(value_at(snapshot, active ? "findings" : "finding_totals"), i, finding) {
		struct label labels = { "" };

		add_label(&labels, "rule", value_string(finding, "rule", "unknown"));
		add_label(&labels, "severity", value_string(finding, "severity", "unknown"));
		sums_add(sums, &labels,
			 active ? value_flag(finding, "active") : value_number(finding, "count"));
	}
	return sums;
}

/* Adds @factor times each item's @key, or times 1 with no key. Ended hitches are skipped. */
static void add_by_cause(json_t *sums, const json_t *list, const char *key, double factor)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		struct label labels = { "" };

		add_label(&labels, "cause", value_string(item, "cause", "unknown"));
		if (!value_flag(item, "ended"))
			sums_add(sums, &labels, factor * (key ? value_number(item, key) : 1));
	}
}

static struct family counter(const struct page *page, const char *name, const char *help)
{
	return (struct family){ page, name, "counter", help, false };
}

static struct family gauge(const struct page *page, const char *name, const char *help)
{
	return (struct family){ page, name, "gauge", help, false };
}

static void write_sums(const struct page *page, const json_t *snapshot)
{
	sums_write(gauge(page, "findings_active", "Findings that hold now."),
		   sums_by_rule(snapshot, true));
	sums_write(counter(page, "findings_total", "Occurrences of findings."),
		   sums_by_rule(snapshot, false));
	sums_write(counter(page, "command_type_answered_total", "Commands answered, by type."),
		   sums_by_type(snapshot, "latency_ns.count"));
	sums_write(counter(page, "command_type_seconds_total", "Summed latency, by type."),
		   sums_by_type(snapshot, "latency_ns.sum"));
	sums_write(counter(page, "transfers_total", "Transfers answered."),
		   sums_by_direction(snapshot, "count"));
	sums_write(
		counter(page, "transfer_bytes_total", "Size of the transfers whose size is known."),
		sums_by_direction(snapshot, "bytes"));
}

/* A hitch that is going on may yet be given another cause, and a counter must never fall. */
static void write_hitches(const struct page *page, const json_t *snapshot)
{
	const json_t *causes = value_at(snapshot, "hitches.causes");
	const json_t *hitches = value_at(snapshot, "hitches.worst");
	json_t *counts = json_object(), *ended_ns = json_object(), *ongoing_ns = json_object();

	add_by_cause(counts, causes, "count", 1);
	add_by_cause(counts, hitches, NULL, -1);
	add_by_cause(ended_ns, causes, "frozen_ns", 1);
	add_by_cause(ended_ns, hitches, "duration_ns", -1);
	add_by_cause(ongoing_ns, causes, NULL, 0);
	add_by_cause(ongoing_ns, hitches, "duration_ns", 1);
	sums_write(counter(page, "hitches_total", "Hitches that have ended."), counts);
	sums_write(counter(page, "hitch_seconds_total", "Length of the hitches that have ended."),
		   ended_ns);
	sums_write(
		gauge(page, "frozen_seconds", "Length so far of the hitches that have not ended."),
		ongoing_ns);
}

static void write_stills(const struct page *page, const json_t *snapshot)
{
	struct family family = gauge(page, "longest_still_seconds",
				     "The longest spell with no frame that was not a hitch.");
	static const char *const kinds[] = { "idle", "unexplained" };

	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		const json_t *stream, *still;
		double longest_ns = NAN;
		size_t i, j;

		json_array_foreach(value_at(snapshot, "total.streams"), i, stream)
			json_array_foreach(value_at(stream, "stills"), j, still)
				if (value_is(still, "kind", kinds[k]))
					longest_ns = fmax(longest_ns,
							  value_number(still, "duration_ns"));
		sample(&family, "", label_printf("kind=\"%s\"", kinds[k]).s, longest_ns / 1e9);
	}
}

static void write_state(const struct page *page, const json_t *snapshot)
{
	static const char *const statuses[] = { "healthy", "warning", "error", "unknown" };
	double start_ns = value_number(snapshot, "source.wall_start_ns");
	double span_ns =
		value_number(snapshot, "source.end_ns") - value_number(snapshot, "source.start_ns");
	struct family family = gauge(page, "info", "The program and the kernel that it watches.");
	struct label labels = { "" };

	add_label(&labels, "generator", value_string(snapshot, "generator", "unknown"));
	add_label(&labels, "kernel", value_string(snapshot, "source.kernel", "unknown"));
	sample(&family, "", labels.s, 1);
	family = gauge(page, "start_time_seconds", "Unix time at which counting began.");
	sample(&family, "", "", start_ns / 1e9);
	family = gauge(page, "last_update_timestamp_seconds", "Unix time of these figures.");
	sample(&family, "", "", (start_ns + span_ns) / 1e9);
	family = gauge(page, "verdict",
		       "1 for the verdict on the rolling window, 0 for the others.");
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		sample(&family, "", label_printf("status=\"%s\"", statuses[i]).s,
		       value_is(snapshot, "window.verdict.status", statuses[i]));
}

void report_metrics(FILE *out, const json_t *snapshot, json_t *highest)
{
	const struct page page = { out, highest };

	write_state(&page, snapshot);
	write_sums(&page, snapshot);
	write_hitches(&page, snapshot);
	write_stills(&page, snapshot);
	write_listed(&page, snapshot);
}
