/* The presses of keys and buttons. */
#include "analyzer/hitches/verdict/lags.h"
#include "analyzer/snapshot/parts/parts.h"

json_t *part_input(const struct view *view, const struct hitches *hitches)
{
	struct input_figures sum = { 0 };
	json_t *value;

	if (!hitches->traces_input)
		return json_null();
	rolling_collect(&hitches->input, &input_shape, view->first_slot, &sum);
	for (const struct press *press = hitches->presses; press; press = press->next)
		sum.presses += press->time_ns >= view->trackers->timeline.from_ns;
	value = json_pack("{so so so so}", "presses", make_count(sum.presses), "answered",
			  make_count(sum.lag_ns.count), "late", make_count(sum.late), "lag_ns",
			  make_dist(&sum.lag_ns, BUCKETS_FINE));
	rolling_release(&input_shape, &sum);
	return value;
}

json_t *part_presses(const struct hitches *hitches)
{
	json_t *rows = json_array();

	for (uint64_t i = hitches->press_count; i-- > excess(hitches->press_count, PRESSES_KEPT);) {
		const struct answer *answer = &hitches->answers[i % PRESSES_KEPT];
		size_t at = 0;

		/* They were answered in nearly the order in which they came. */
		while (at < json_array_size(rows) &&
		       json_integer_value(json_object_get(json_array_get(rows, at), "time_ns")) <
			       (json_int_t)answer->time_ns)
			at++;
		json_array_insert_new(
			rows, at,
			json_pack("{so so sb}", "time_ns", make_count(answer->time_ns), "lag_ns",
				  make_count(answer->lag_ns), "late", answer->is_late));
	}
	return rows;
}
