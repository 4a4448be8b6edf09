#include "collector/file/text/order.h"

void text_order_lose(struct text_order *order, unsigned int cpu, uint64_t count)
{
	cpu = MIN(cpu, CPUS_MAX - 1);
	order->losses[cpu].pending = true;
	order->losses[cpu].count += count;
}

static void end_loss(struct text_order *order, struct open_loss *open, unsigned int cpu,
		     uint64_t until_ns)
{
	if (!open->pending)
		return;
	text_queue_insert_loss(&order->queue,
			       &(struct event){
				       order->last_ns,
				       .cpu = (uint16_t)cpu,
				       .kind = EVENT_LOSS,
				       .derived = true,
				       .span = { .until_ns = until_ns, .lost = open->count },
			       });
	order->info->counters.lost_events += open->count;
	*open = (struct open_loss){ 0 };
}

/* Two instances may have traced the same thing. The first to show a kind of event keeps it. */
static bool is_from_owner(struct text_order *order, const struct text_line *line,
			  enum event_kind kind)
{
	struct owner *owner = &order->owners[kind];
	size_t length = MIN(text_length(line->instance), TEXT_INSTANCE_SIZE);

	if (!owner->taken && length)
		memcpy(owner->instance, line->instance.at, owner->length = length);
	owner->taken = true;
	if (kind == EVENT_OTHER ||
	    (length == owner->length &&
	     (!length || !memcmp(owner->instance, line->instance.at, length))))
		return true;
	if (!order->warned_of_instances)
		trace_reader_warn(order->info,
				  "several instances hold the same kinds of event; each kind "
				  "was read only from the first instance to show it");
	order->warned_of_instances = true;
	return false;
}

static void end_gap(struct text_order *order, uint64_t until_ns)
{
	struct event gap = { order->last_ns, .kind = EVENT_GAP, .derived = true,
			     .span = { until_ns, .reason = "lines were taken out of the text" } };

	text_queue_push(&order->queue, &gap);
	order->gap_pending = false;
}

bool text_order_add(struct text_order *order, const struct text_line *line, struct event *event)
{
	struct event thread;

	if (!is_from_owner(order, line, event->kind))
		return true;
	if (excess(order->last_ns, line->time_ns) > TRACE_BACKWARD_MAX_NS)
		return false;
	if (order->gap_pending)
		end_gap(order, MAX(order->last_ns, line->time_ns));
	order->info->counters.late_events += line->time_ns < order->last_ns;
	event->time_ns = order->last_ns = MAX(order->last_ns, line->time_ns);
	end_loss(order, &order->loss_of_any_cpu, event->cpu, event->time_ns);
	end_loss(order, &order->losses[event->cpu], event->cpu, event->time_ns);
	if (text_names_learn(&order->names, line, event, &thread))
		text_queue_push(&order->queue, &thread);
	text_queue_push(&order->queue, event);
	order->has_events = true;
	return true;
}

void text_order_end(struct text_order *order)
{
	/* No later event of their CPU has ended these losses. */
	for (unsigned int cpu = 0; cpu < CPUS_MAX && order->has_events; cpu++)
		end_loss(order, &order->losses[cpu], cpu, TIME_MAX_NS);
}
