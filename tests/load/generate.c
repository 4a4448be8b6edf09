/*
 * generate FILE EVENTS CPUS THREADS IN_FLIGHT: writes a made-up trace.dat, for benchmarks of sizes
 * that no guest here can reach. Threads wake and run in a seeded random order, 500,000 events a
 * second. With IN_FLIGHT above 0, half the events are of a device that keeps that many commands
 * open.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "collector/file/dat/writer.h"
#include "shared/memory.h"
#include "shared/virtio_gpu.h"
#include "tests/load/number.h"

#define PAGE_BYTES 4096
#define STEP_NS 2000
#define FIRST_TID 1000
#define RING_SIZE 1024

/* clang-format off */
#define FIELD(type, name, offset, size) \
	"\tfield:" type " " name ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FORMAT(name, id, fields)                     \
	"name: " name "\nID: " #id "\nformat:\n"     \
	FIELD("unsigned short", "common_type", 0, 2) \
	FIELD("int", "common_pid", 4, 4)             \
	"\n" fields "\nprint fmt: \"\"\n"
#define GPU_FIELDS                               \
	FIELD("int", "dev", 8, 4)                \
	FIELD("unsigned int", "vq", 12, 4)       \
	FIELD("u32", "type", 16, 4)              \
	FIELD("u32", "flags", 20, 4)             \
	FIELD("u64", "fence_id", 24, 8)          \
	FIELD("u32", "ctx_id", 32, 4)            \
	FIELD("unsigned int", "num_free", 36, 4) \
	FIELD("unsigned int", "seqno", 40, 4)

static const char header_page[] =
	FIELD("u64", "timestamp", 0, 8)
	FIELD("local_t", "commit", 8, 8)
	FIELD("char", "data", 16, 4080);

static const char *const formats[][2] = {
	{ "sched", FORMAT("sched_switch", 1,
			  FIELD("char", "prev_comm[16]", 8, 16)
			  FIELD("pid_t", "prev_pid", 24, 4)
			  FIELD("int", "prev_prio", 28, 4)
			  FIELD("long", "prev_state", 32, 8)
			  FIELD("char", "next_comm[16]", 40, 16)
			  FIELD("pid_t", "next_pid", 56, 4)
			  FIELD("int", "next_prio", 60, 4)) },
	{ "sched", FORMAT("sched_waking", 2,
			  FIELD("char", "comm[16]", 8, 16)
			  FIELD("pid_t", "pid", 24, 4)
			  FIELD("int", "prio", 28, 4)
			  FIELD("int", "target_cpu", 32, 4)) },
	{ "virtio_gpu", FORMAT("virtio_gpu_cmd_queue", 3, GPU_FIELDS) },
	{ "virtio_gpu", FORMAT("virtio_gpu_cmd_response", 4, GPU_FIELDS) },
};
/* clang-format on */

/* Each is whole words, laid out as its format above says. */
struct record {
	uint32_t id, tid, word[14];
};

#define NAME 0x64616f6c, 0, 0, 0 /* "load", on a little-endian machine */

struct cpu {
	struct page_builder builder;
	uint32_t running;
	uint8_t page[PAGE_BYTES];
};

static struct dat_writer *writer;
static struct cpu *cpus;
static uint64_t now_ns = NS_PER_S, written;

static void check(int error)
{
	if (error)
		errx(1, "cannot write the trace: %s", strerror(-error));
}

static void emit(unsigned int number, struct record record, size_t words)
{
	struct cpu *cpu = &cpus[number];

	now_ns += STEP_NS / 2 + (uint64_t)lrand48() % STEP_NS;
	record.tid = cpu->running;
	while (!page_builder_add(&cpu->builder, now_ns, &record, 8 + 4 * words)) {
		check(dat_writer_add(writer, number, cpu->page));
		page_builder_init(&cpu->builder, cpu->builder.layout, cpu->page);
	}
	written++;
}

/* A thread keeps to one CPU, so none is ever on two. */
static void run_another(unsigned int number, unsigned int cpu_count, unsigned int threads)
{
	uint32_t prev = cpus[number].running, next = prev;

	while (next == prev)
		next = FIRST_TID + number +
		       cpu_count * (uint32_t)(lrand48() % (threads / cpu_count));
	emit(number, (struct record){ 2, 0, { NAME, next, 120, number } }, 7);
	emit(number, (struct record){ 1, 0, { NAME, prev, 120, 1, 0, NAME, next, 120 } }, 14);
	cpus[number].running = next;
}

static void pass_command(unsigned int in_flight)
{
	static uint32_t last_seqno;
	uint32_t seqno = ++last_seqno, open = MIN(seqno, in_flight);

	emit(0,
	     (struct record){ 3, 0, { 0, 0, GPU_SUBMIT_3D, 0, 0, 0, 1, RING_SIZE - open, seqno } },
	     9);
	if (open == in_flight)
		emit(0,
		     (struct record){ 4,
				      0,
				      { 0, 0, GPU_OK_NODATA, 0, 0, 0, 0, RING_SIZE - open + 1,
					seqno - open + 1 } },
		     9);
}

static struct catalog *make_catalog(void)
{
	struct catalog *catalog;
	struct problem problem;
	int error = catalog_new(&catalog, header_page, PAGE_BYTES, HOST_BIG_ENDIAN, &problem);

	for (size_t i = 0; !error && i < ARRAY_SIZE(formats); i++)
		error = catalog_add(catalog, formats[i][0], formats[i][1], &problem);
	if (error)
		errx(1, "%s", problem.text);
	return catalog;
}

int main(int argc, char **argv)
{
	unsigned int events, cpu_count, threads, in_flight;
	struct catalog *catalog = make_catalog();
	int fd;

	if (argc != 6)
		errx(2, "usage: generate FILE EVENTS CPUS THREADS IN_FLIGHT");
	events = number_parse(argv[2]);
	cpu_count = number_parse(argv[3]);
	threads = number_parse(argv[4]);
	in_flight = number_parse(argv[5]);
	if (!cpu_count || threads / 2 < cpu_count || in_flight > RING_SIZE)
		errx(2, "each CPU needs two threads, and the ring holds %d commands", RING_SIZE);
	fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0644);
	if (fd < 0)
		err(1, "%s", argv[1]);
	check(dat_writer_open(&writer, fd, catalog, cpu_count, "generated"));
	cpus = memory_zeroed(cpu_count, sizeof(*cpus));
	for (unsigned int i = 0; i < cpu_count; i++)
		page_builder_init(&cpus[i].builder, catalog_layout(catalog), cpus[i].page);
	srand48(1);
	while (written < events) {
		run_another((unsigned int)(lrand48() % cpu_count), cpu_count, threads);
		if (in_flight)
			pass_command(in_flight);
	}
	for (unsigned int i = 0; i < cpu_count; i++)
		check(dat_writer_add(writer, i, cpus[i].page));
	check(dat_writer_close(writer, true));
	catalog_free(catalog);
	return close(fd) != 0;
}
