#include <stdlib.h>

#include "analyzer/snapshot/parts/parts.h"

#define TEXT_MAX 1024
#define COARSE_STEPS (HISTOGRAM_STEPS / 2)

json_t *make_count(uint64_t count)
{
	return count == UNKNOWN ? json_null() : json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *make_id(int64_t id)
{
	return id ? json_integer(id) : json_null();
}

json_t *make_text(const char *bytes)
{
	char text[TEXT_ESCAPED_SIZE(TEXT_MAX)];

	if (!bytes || !*bytes)
		return json_null();
	return json_string_nocheck(text_escape(text, sizeof(text), bytes));
}

json_t *make_share(uint64_t part, uint64_t whole)
{
	return whole && part != UNKNOWN ? json_real((double)part / (double)whole) : json_null();
}

json_t *make_rate(uint64_t count, uint64_t duration_ns)
{
	if (count == UNKNOWN)
		return json_null();
	return json_real(duration_ns ? (double)count * NS_PER_S / (double)duration_ns : 0);
}

json_t *make_throughput(uint64_t bytes, uint64_t duration_ns)
{
	return duration_ns && duration_ns != UNKNOWN ? make_rate(bytes, duration_ns) : json_null();
}

static void append_buckets(json_t *list, const struct histogram_table *table, uint32_t steps)
{
	for (uint32_t first = table->first - table->first % steps; first <= table->last;
	     first += steps) {
		uint64_t count = 0;

		for (uint32_t at = MAX(first, table->first);
		     at < first + steps && at <= table->last; at++)
			count += table->counts[at];
		if (count)
			json_array_append_new(
				list, json_pack("[ooo]", make_count(histogram_bucket_low(first)),
						make_count(histogram_bucket_low(first + steps)),
						make_count(count)));
	}
}

json_t *make_dist(const struct histogram *histogram, enum dist_buckets buckets)
{
	static const struct {
		const char *key;
		unsigned int per_mille;
	} ranks[] = { { "min", 0 },   { "max", 1000 }, { "p50", 500 },
		      { "p90", 900 }, { "p99", 990 },  { "p999", 999 } };
	json_t *dist = json_object(), *list = json_array();
	uint64_t count = histogram->count;
	struct histogram_table table;

	if (count)
		histogram_tabulate(histogram, &table);
	put(dist, "count", make_count(count));
	put(dist, "sum", make_count(histogram->sum));
	put(dist, "mean", make_count(count ? histogram->sum / count : UNKNOWN));
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		put(dist, ranks[i].key,
		    make_count(count ? histogram_percentile(&table, ranks[i].per_mille) : UNKNOWN));
	if (count && buckets != BUCKETS_NONE)
		append_buckets(list, &table, buckets == BUCKETS_FINE ? 1 : COARSE_STEPS);
	put(dist, "buckets", list);
	return dist;
}

json_t *make_split(const struct split *split)
{
	return json_pack("{so so so so}", "ring_ns", make_count(split->ring_ns), "host_ns",
			 make_count(split->host_ns), "worker_ns", make_count(split->worker_ns),
			 "handling_ns", make_count(split->handling_ns));
}

void put_process(json_t *object, const struct who *process, const char *name_key)
{
	put(object, "pid", make_id(process->id));
	put(object, name_key, make_text(process->name));
}

struct sorted_row {
	double value;
	size_t place;
	json_t *row;
};

static int compare_rows(const void *a, const void *b)
{
	const struct sorted_row *x = a, *y = b;

	if (x->value != y->value)
		return x->value > y->value ? -1 : 1;
	return x->place < y->place ? -1 : 1;
}

void part_sort(json_t *rows, const char *key)
{
	size_t count = json_array_size(rows);
	struct sorted_row *sorted = memory_zeroed(count, sizeof(*sorted));

	for (size_t i = 0; i < count; i++) {
		json_t *row = json_incref(json_array_get(rows, i));

		sorted[i] =
			(struct sorted_row){ json_number_value(json_object_get(row, key)), i, row };
	}
	qsort(sorted, count, sizeof(*sorted), compare_rows);
	for (size_t i = 0; i < count; i++)
		json_array_set_new(rows, i, sorted[i].row);
	free(sorted);
}
