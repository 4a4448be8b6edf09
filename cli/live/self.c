#include "cli/live/self.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "collector/live/sysfile.h"
#include "shared/clock.h"

/* Each sleep of any of our threads ends in a wake-up. */
static uint64_t count_wakeups(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return (uint64_t)usage.ru_nvcsw;
}

void self_start(struct self *self)
{
	*self = (struct self){ .status_fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC),
			       .start_ns = clock_now_ns(),
			       .start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
			       .start_wakeups = count_wakeups() };
}

void self_note_round(struct self *self, uint64_t due_ns, uint64_t ended_ns)
{
	self->lag_ns = excess(ended_ns, due_ns);
	self->lag_max_ns = MAX(self->lag_max_ns, self->lag_ns);
}

static json_t *describe_buffers(const struct live *live)
{
	json_t *rows = json_array();

	for (unsigned int cpu = 0; cpu < live_cpu_count(live); cpu++) {
		struct live_buffer buffer = live_buffer(live, cpu);

		if (buffer.bytes)
			json_array_append_new(
				rows,
				json_pack("{si sI sI sf}", "cpu", (int)cpu, "bytes",
					  (json_int_t)buffer.bytes, "pages",
					  (json_int_t)buffer.pages, "high_water_share",
					  (double)buffer.high_water_bytes / (double)buffer.bytes));
	}
	return rows;
}

struct memory {
	uint64_t now_bytes, peak_bytes;
};

static struct memory measure_memory(const struct self *self)
{
	char status[4096];

	if (sysfile_reread(self->status_fd, status, sizeof(status)) <= 0)
		return (struct memory){ UNKNOWN, UNKNOWN };
	return (struct memory){ sysfile_number(status, "VmRSS:") * KIB,
				sysfile_number(status, "VmHWM:") * KIB };
}

json_t *self_describe(const struct self *self, const struct live *live, uint64_t dropped_outputs)
{
	double elapsed_ns = (double)MAX(clock_now_ns() - self->start_ns, 1);
	uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - self->start_cpu_ns;
	uint64_t wakeups = count_wakeups() - self->start_wakeups;
	struct live_health health = live_health(live);
	struct memory memory = measure_memory(self);
	const struct {
		const char *key;
		uint64_t value;
	} counts[] = {
		{ "cpu_ns", cpu_ns },
		{ "rss_bytes", memory.now_bytes },
		{ "peak_rss_bytes", memory.peak_bytes },
		{ "wakeups", wakeups },
		{ "read_calls", health.read_calls },
		{ "lag_ns", self->lag_ns },
		{ "lag_max_ns", self->lag_max_ns },
		{ "repairs", health.repairs },
		{ "unwatched", health.unwatched },
		{ "dropped_outputs", dropped_outputs },
		{ "buffer_bytes", health.buffer_bytes },
	};
	json_t *value = json_pack("{ss sf sf}", "reader", health.uring ? "io_uring" : "read",
				  "cpu_share", (double)cpu_ns / elapsed_ns, "wakeup_rate",
				  (double)wakeups * NS_PER_S / elapsed_ns);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_object_set_new(value, counts[i].key,
				    counts[i].value == UNKNOWN ?
					    json_null() :
					    json_integer((json_int_t)counts[i].value));
	json_object_set_new(value, "buffers", describe_buffers(live));
	return value;
}
