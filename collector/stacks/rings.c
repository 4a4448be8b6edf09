#include "collector/stacks/rings.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "shared/clock.h"
#include "shared/memory.h"

/* 99 Hz cost a busy program 1% in a VM. A prime keeps step with no timer or frame rate. */
#define RATE_HZ 79
/* A long gap is read once a second, and up to half a second late. */
#define HOLD_NS (1500 * NS_PER_MS)
#define RING_BYTES_MAX (4 * MIB)
/* The most that a sample has besides its stack: 65 words, on arm64. */
#define OVERHEAD_BYTES 520

#if defined(__x86_64__)
#define PERF_REGISTERS (UINT64_C(0xff) << PERF_REG_X86_R8 | UINT64_C(0x1ff) << PERF_REG_X86_AX)
#define PC_INDEX 8
/* Where a sample has each DWARF register: it lists ax, bx, cx, dx, si, di, bp, sp, ip, r8... */
static unsigned int register_index(unsigned int number)
{
	return number == 1 ? 3 : number == 3 ? 1 : number + (number >= PC_INDEX);
}
#else
#define PERF_REGISTERS ((UINT64_C(1) << PERF_REG_ARM64_MAX) - 1)
#define PC_INDEX PERF_REG_ARM64_PC
static unsigned int register_index(unsigned int number)
{
	return number;
}
#endif

/* With many CPUs, a ring holds enough only with smaller stacks, and then with fewer samples. */
struct ring_shape rings_shape(unsigned int cpus, size_t page_size)
{
	struct ring_shape shape = { RING_BYTES_MAX, SAMPLE_STACK_BYTES, NS_PER_S / RATE_HZ };

	while ((shape.bytes + page_size) * cpus > RINGS_BYTES_MAX && shape.bytes)
		shape.bytes /= 2;
	if (shape.bytes < MAX(page_size, 2 * SAMPLE_STACK_BYTES))
		return (struct ring_shape){ 0 };
	if (shape.bytes < RING_BYTES_MAX)
		shape.stack_bytes /= 2;
	shape.period_ns = MAX(shape.period_ns,
			      HOLD_NS / (shape.bytes / (shape.stack_bytes + OVERHEAD_BYTES) - 1));
	return shape;
}

static struct ring_shape present_shape(void)
{
	return rings_shape((unsigned int)sysconf(_SC_NPROCESSORS_ONLN), (size_t)getpagesize());
}

static int open_event(struct ring_shape shape, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = shape.period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = PERF_REGISTERS,
		.sample_stack_user = shape.stack_bytes,
		.sample_max_stack = SAMPLE_KERNEL_DEPTH,
		.disabled = 1,
		.exclude_idle = 1,
		.exclude_callchain_user = 1,
		.comm = 1,
		.sample_id_all = 1,
		/* Only then can a wrapped ring be read: the newest record is at its head. */
		.write_backward = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	return (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int rings_check(void)
{
	struct ring_shape shape = present_shape();
	int fd;

	if (!shape.bytes)
		return -E2BIG;
	fd = open_event(shape, sched_getcpu());
	return fd < 0 ? -errno : close(fd);
}

void rings_open(struct rings *rings)
{
	struct ring_shape shape = present_shape();
	int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

	rings->bytes = shape.bytes + (size_t)getpagesize();
	rings->pages = memory_zeroed((size_t)cpus, sizeof(struct perf_event_mmap_page *));
	for (int cpu = 0;
	     shape.bytes && cpu < cpus && (rings->count + 1) * rings->bytes <= RINGS_BYTES_MAX;
	     cpu++) {
		int fd = open_event(shape, cpu);
		void *ring;

		if (fd < 0)
			continue;
		/* A ring mapped read-only overwrites itself. The mapping keeps the event. */
		ring = mmap(NULL, rings->bytes, PROT_READ, MAP_SHARED, fd, 0);
		if (ring != MAP_FAILED) {
			rings->pages[rings->count++] = ring;
			ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		}
		close(fd);
	}
}

void rings_close(struct rings *rings)
{
	for (unsigned int i = 0; i < rings->count; i++)
		munmap(rings->pages[i], rings->bytes);
	free(rings->pages);
	*rings = (struct rings){ 0 };
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t at, void *to, size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	size_t start = at % ring->data_size, first = MIN(size, ring->data_size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static uint64_t word_at(const struct perf_event_mmap_page *ring, uint64_t at, uint64_t index)
{
	uint64_t word;

	copy_out(ring, at + 8 * index, &word, sizeof(word));
	return word;
}

static uint64_t head_of(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/*
 * Whether what has just been read of the record at @at was whole. The head falls from 0, and moves
 * only after a record has been written, so the space of one more may already be spoilt.
 */
static bool is_intact(const struct perf_event_mmap_page *ring, uint64_t at, size_t size)
{
	__sync_synchronize();
	return at - head_of(ring) + size + MIN(SAMPLE_STACK_BYTES, ring->data_size / 4) +
		       OVERHEAD_BYTES <=
	       ring->data_size;
}

/*
 * A sample's words are: the header, pid and tid, the time, the length of the kernel's chain, the
 * chain, the ABI, the registers if there is an ABI, the stack's size, the stack, and how much of
 * that could be read. This is the index of the ABI.
 */
static uint64_t user_index(const struct ring_record *record)
{
	return 4 + word_at(record->ring, record->at, 3);
}

/*
 * Some kernels (Debian's 6.1, for one) write 8 bytes too many for a sample of a process that is
 * exiting, which zeroes the header of the record before it. This works that header out again.
 */
static struct perf_event_header lost_header(const struct ring_record *record)
{
	const struct perf_event_mmap_page *ring = record->ring;
	uint64_t at = record->at, stack = user_index(record) + 1, size;

	/* A fork or an exit has six words. A short new name has five, with its ids twice. */
	if (word_at(ring, at, 2) > clock_now_ns() || word_at(ring, at, 3) > SAMPLE_KERNEL_DEPTH + 1)
		return (struct perf_event_header){
			.size = word_at(ring, at, 1) == word_at(ring, at, 3) ? 40 : 48
		};
	if (word_at(ring, at, stack - 1) != PERF_SAMPLE_REGS_ABI_NONE)
		stack += SAMPLE_REGISTERS + 1;
	size = word_at(ring, at, stack);
	return (struct perf_event_header){ PERF_RECORD_SAMPLE, 0,
					   (uint16_t)(8 * (stack + 1) + (size ? size + 8 : 0)) };
}

/* Returns its size, or 0 at the end of the ring. Other kinds of record get no time. */
static size_t read_record(struct ring_record *record)
{
	const struct perf_event_mmap_page *ring = record->ring;
	struct perf_event_header header;
	int32_t ids[2];

	copy_out(ring, record->at, &header, sizeof(header));
	copy_out(ring, record->at + sizeof(header), ids, sizeof(ids));
	if (!header.size)
		header = lost_header(record);
	record->size = header.size;
	record->pid = ids[0];
	record->tid = ids[1];
	record->is_exec =
		header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC;
	if (record->is_exec) {
		record->time_ns = word_at(ring, record->at + header.size - 8, 0);
	} else if (header.type == PERF_RECORD_SAMPLE) {
		uint64_t user = user_index(record);

		record->time_ns = word_at(ring, record->at, 2);
		if (word_at(ring, record->at, user) != PERF_SAMPLE_REGS_ABI_NONE)
			record->pc = word_at(ring, record->at, user + 1 + PC_INDEX);
	}
	return is_intact(ring, record->at, header.size) ? header.size : 0;
}

bool rings_next(const struct rings *rings, struct ring_cursor *cursor, uint64_t from_ns,
		struct ring_record *record)
{
	while (cursor->ring < rings->count) {
		const struct perf_event_mmap_page *ring = rings->pages[cursor->ring];
		uint64_t at = cursor->at ? cursor->at : head_of(ring);
		size_t size;

		*record = (struct ring_record){ .ring = ring, .at = at };
		size = at ? read_record(record) : 0;
		/* The very first record ends at 0. */
		cursor->at =
			size && (!record->time_ns || record->time_ns >= from_ns) ? at + size : 0;
		cursor->ring += !cursor->at;
		if (size && record->time_ns && record->time_ns >= from_ns)
			return true;
	}
	return false;
}

bool rings_copy(const struct ring_record *record, struct sample *sample)
{
	const struct perf_event_mmap_page *ring = record->ring;
	uint64_t at = record->at, user = user_index(record), stack = user + 2 + SAMPLE_REGISTERS;

	memset(sample, 0, sizeof(*sample));
	/* The chain opens with a mark that says it is the kernel's. */
	for (uint64_t i = 5; i < MIN(user, 5 + SAMPLE_KERNEL_DEPTH); i++)
		sample->kernel[i - 5] = word_at(ring, at, i);
	sample->user.pc = record->pc;
	if (word_at(ring, at, user) == PERF_SAMPLE_REGS_ABI_64) {
		uint64_t size = word_at(ring, at, stack);
		uint64_t copied = size ? word_at(ring, at + size, stack + 1) : 0;

		for (unsigned int i = 0; i < SAMPLE_REGISTERS; i++)
			sample->user.registers[i] = word_at(ring, at, user + 1 + register_index(i));
		sample->user.known = UINT32_MAX;
		sample->user.stack_bytes = (uint32_t)MIN(copied, SAMPLE_STACK_BYTES);
		copy_out(ring, at + 8 * (stack + 1), sample->user.stack, sample->user.stack_bytes);
	}
	return is_intact(ring, at, record->size);
}
