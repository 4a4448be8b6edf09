#include "analyzer/snapshot/parts/host.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/host/explain.h"
#include "analyzer/snapshot/parts/parts.h"

static const char *const host_part_keys[HOST_PART_COUNT] = { "pickup_ns", "queued_ns", "work_ns",
							     "fence_ns", "delivery_ns" };

static json_t *parts_value(const uint64_t part_ns[HOST_PART_COUNT])
{
	json_t *parts = json_object();

	for (int part = 0; part < HOST_PART_COUNT; part++)
		put(parts, host_part_keys[part], make_count(part_ns[part]));
	return parts;
}

void snapshot_put_host(json_t *row, const struct command *command, uint64_t now_ns)
{
	struct host_explanation explanation = { 0 };
	json_t *others;

	if (!command->host_trace)
		return;
	put(row, "host",
	    host_explain(command, now_ns, &explanation) ? parts_value(explanation.part_ns) :
							  json_null());
	others = json_array();
	for (int i = 0; i < MEANWHILE_MAX && explanation.meanwhile.most[i].count; i++) {
		const struct host_work *work = &explanation.meanwhile.most[i];
		const struct command_ref *other = &work->command;
		json_t *value = json_pack("{ss so}", "type", gpu_command_name(other->type).s,
					  "seqno", make_count(other->seqno));

		put_process(value, &other->owner, "process");
		put(value, "count", make_count(work->count));
		put(value, "work_ns", make_count(work->work_ns));
		json_array_append_new(others, value);
	}
	put(row, "meanwhile", others);
}

static json_t *time_value(const struct trackers *trackers)
{
	struct host_trace *trace = trackers->gpu.host_trace;
	uint64_t sum_ns[HOST_PART_COUNT] = { 0 }, part_ns[HOST_PART_COUNT];

	for (unsigned int device = 0; device < trace->device_count; device++) {
		struct disk_array *queue = &trace->devices[device].queues[GPU_CONTROL];
		uint64_t end = host_trace_seek(queue, trackers->timeline.now_ns);

		for (uint64_t i = host_trace_seek(queue, trackers->timeline.from_ns); i < end;
		     i++) {
			const struct guest_command *known = disk_array_read(queue, i);

			if (!tasks_in_focus(&trackers->tasks, known->owner))
				continue;
			host_split(known, part_ns);
			for (int part = 0; part < HOST_PART_COUNT; part++)
				sum_ns[part] += known_or_zero(part_ns[part]);
		}
	}
	return parts_value(sum_ns);
}

static json_t *ppm_value(double change_ns, double span_ns)
{
	return span_ns > 0 ? json_real(round(1e7 * change_ns / span_ns) / 10) : json_null();
}

void snapshot_put_host_trace(json_t *snapshot, const struct trackers *trackers)
{
	struct host_trace *trace = trackers->gpu.host_trace;
	const struct alignment *alignment;
	uint64_t uncertainty_ns;
	json_t *value;

	if (!trace)
		return;
	alignment = &trace->alignment;
	uncertainty_ns = alignment->uncertainty_sum_ns / alignment->matched;
	value = json_object();
	put(value, "path", make_text(trace->path));
	put(value, "commands", make_count(trace->commands));
	put(value, "matched", make_count(alignment->matched));
	put(value, "uncertainty_ns", make_count(uncertainty_ns));
	put(value, "worst_uncertainty_ns", make_count(alignment->worst_uncertainty_ns));
	put(value, "drift_ppm", ppm_value(alignment->drift_ns, alignment->span_ns));
	put(value, "drift_uncertainty_ppm",
	    ppm_value(alignment->drift_error_ns, alignment->span_ns));
	put(value, "clock_steps", make_count(alignment->clock_steps));
	put(value, "time", time_value(trackers));
	put(snapshot, "host_trace", value);
	json_array_append_new(json_object_get(json_object_get(snapshot, "source"), "notes"),
			      json_sprintf("QEMU's log has %" PRIu64 " of the %" PRIu64
					   " control commands. The clocks are aligned to within %s "
					   "on average, and %s at worst.",
					   alignment->matched, trace->commands,
					   text_duration(uncertainty_ns).s,
					   text_duration(alignment->worst_uncertainty_ns).s));
}
