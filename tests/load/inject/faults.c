#include "tests/load/inject/faults.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/pci_regs.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/clock.h"
#include "shared/util.h"

#define SLOW_DISK "/dev/vda"
#define GPU_CONFIG "/sys/bus/virtio/devices/virtio0/../config"
/* scripts/guest stops the VM for the seconds written here, and then removes the file. */
#define PAUSE_REQUEST "/host/freeze"
#define CGROUP "/sys/fs/cgroup/inject"
/*
 * Stands for no quota. Going to "max" and back would make the kernel patch its own code each time,
 * which can crash an emulated guest.
 */
#define AMPLE_QUOTA "100000000 100000"
#define TIGHT_QUOTA_US 5000
#define SWAP_SAMPLE_BYTES MIB
#define SWAP_SAMPLES 4
#define SWAP_CHECKS 16

static pid_t victim;
static int log_file;
static volatile char *swapped, *swapped_end;

static int open_or_exit(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "inject: cannot open %s", path);
	return fd;
}

static void write_file(const char *path, const char *text)
{
	int fd = open_or_exit(path, O_WRONLY | O_CREAT);

	if (write(fd, text, strlen(text)) < 0)
		err(1, "inject: cannot write '%s' to %s", text, path);
	close(fd);
}

static void sleep_ms(unsigned int ms)
{
	struct timespec left = clock_timespec(ms * NS_PER_MS);

	while (nanosleep(&left, &left))
		continue;
}

void faults_init(const char *log_path)
{
	victim = getpid();
	log_file = open_or_exit(log_path, O_WRONLY | O_CREAT | O_APPEND);
}

void faults_enter_cgroup(void)
{
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+cpu");
	if (mkdir(CGROUP, 0755) && errno != EEXIST)
		err(1, "inject: cannot make " CGROUP);
	write_file(CGROUP "/cpu.max", AMPLE_QUOTA);
	write_file(CGROUP "/cgroup.procs", "0");
}

/* MADV_PAGEOUT may pass over a few pages, such as those still in another CPU's LRU batch. */
static bool is_mostly_swapped(char *pages, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), kept = 0;
	unsigned char resident;

	for (size_t at = 0; at < size; at += size / SWAP_CHECKS / page * page)
		kept += mincore(pages + at, 1, &resident) || resident & 1;
	return kept < SWAP_CHECKS / 2;
}

static void page_out(size_t size)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED || madvise(pages, size, MADV_NOHUGEPAGE))
		err(1, "inject: cannot map %zu bytes", size);
	/* zram does not compress a page that repeats one word. */
	for (size_t at = 0; at < size; at += 64)
		pages[at] = (char)(at * 2654435761U >> 24);
	if (madvise(pages, size, MADV_PAGEOUT) || !is_mostly_swapped(pages, size))
		errx(1, "inject: cannot page out; the guest needs swap");
	swapped = pages;
	swapped_end = pages + size;
}

static void read_swap_until(uint64_t end_ns)
{
	long page = sysconf(_SC_PAGESIZE);

	for (; swapped < swapped_end && clock_now_ns() < end_ns; swapped += page)
		(void)*swapped;
}

/* Machines differ fivefold in how fast they read from swap, so this times a few samples first. */
void faults_fill_swap(unsigned int ms)
{
	uint64_t fastest_ns = UINT64_MAX;

	for (int i = 0; i < SWAP_SAMPLES; i++) {
		uint64_t start_ns;

		page_out(SWAP_SAMPLE_BYTES);
		start_ns = clock_now_ns();
		read_swap_until(UINT64_MAX);
		fastest_ns = MIN(fastest_ns, clock_now_ns() - start_ns);
	}
	page_out((ms * NS_PER_MS * 5 / 4 / fastest_ns + 1) * SWAP_SAMPLE_BYTES);
}

void fault_log(const char *what, unsigned int ms, uint64_t start_ns, pid_t pid, pid_t tid)
{
	uint64_t end_ns = clock_now_ns();
	char task[96] = "null";

	if (tid) {
		char path[64], name[16] = "";
		int fd;

		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
		fd = open_or_exit(path, O_RDONLY);
		if (read(fd, name, sizeof(name) - 1) < 0)
			err(1, "inject: cannot read %s", path);
		close(fd);
		snprintf(task, sizeof(task), "{\"pid\": %d, \"tid\": %d, \"name\": \"%.*s\"}", pid,
			 tid, (int)strcspn(name, "\n"), name);
	}
	dprintf(log_file,
		"{\"what\": \"%s\", \"ms\": %u, \"start_ns\": %" PRIu64 ", \"end_ns\": %" PRIu64
		", \"victim\": %d, \"task\": %s}\n",
		what, ms, start_ns, end_ns, victim, task);
}

void fault_spin_until(uint64_t end_ns)
{
	while (clock_now_ns() < end_ns)
		continue;
}

static void read_disk_until(uint64_t end_ns)
{
	_Alignas(4096) char block[4096];
	int disk = open_or_exit(SLOW_DISK, O_RDONLY | O_DIRECT);

	while (clock_now_ns() < end_ns)
		if (pread(disk, block, sizeof(block), 0) < 0)
			err(1, "inject: cannot read " SLOW_DISK);
	close(disk);
}

/* A period may be nearly over when the quota is set, so this waits for a long enough gap. */
static void exhaust_quota(unsigned int period_ms)
{
	uint64_t period_ns = period_ms * NS_PER_MS, start_ns = clock_now_ns(), before_ns, now_ns;
	char quota[32];

	snprintf(quota, sizeof(quota), "%d %u", TIGHT_QUOTA_US, period_ms * 1000);
	write_file(CGROUP "/cpu.max", quota);
	now_ns = start_ns;
	do {
		before_ns = now_ns;
		now_ns = clock_now_ns();
		if (now_ns - start_ns > 10 * period_ns)
			errx(1, "inject: the CPU quota had no effect");
	} while (now_ns - before_ns < period_ns * 3 / 4);
	write_file(CGROUP "/cpu.max", AMPLE_QUOTA);
}

static void mask_gpu_interrupts(bool masked)
{
	uint8_t config[256];
	int fd = open_or_exit(GPU_CONFIG, O_RDWR);
	uint16_t flags;
	uint8_t at;

	if (pread(fd, config, sizeof(config), 0) != sizeof(config))
		errx(1, "inject: cannot read all of " GPU_CONFIG);
	at = config[PCI_CAPABILITY_LIST];
	while (at && config[at + PCI_CAP_LIST_ID] != PCI_CAP_ID_MSIX)
		at = config[at + PCI_CAP_LIST_NEXT];
	if (!at)
		errx(1, "inject: the GPU has no MSI-X");
	flags = PCI_MSIX_FLAGS_ENABLE | (masked ? PCI_MSIX_FLAGS_MASKALL : 0);
	if (pwrite(fd, &flags, sizeof(flags), at + PCI_MSIX_FLAGS) != sizeof(flags))
		err(1, "inject: cannot write to " GPU_CONFIG);
	close(fd);
}

static void pause_vm(unsigned int ms)
{
	char seconds[32];

	snprintf(seconds, sizeof(seconds), "%u.%03u\n", ms / 1000, ms % 1000);
	write_file(PAUSE_REQUEST, seconds);
	while (access(PAUSE_REQUEST, F_OK) == 0)
		sleep_ms(50);
}

void fault_cause(const struct fault *fault)
{
	uint64_t start_ns = clock_now_ns(), end_ns = start_ns + fault->ms * NS_PER_MS;
	pid_t pid = getpid(), tid = gettid();
	unsigned int ms = fault->ms;

	switch (fault->kind) {
	case FAULT_IO:
		read_disk_until(end_ns);
		break;
	case FAULT_THROTTLE:
		exhaust_quota(fault->ms);
		break;
	case FAULT_STOP:
		kill(victim, SIGSTOP);
		sleep_ms(fault->ms);
		kill(victim, SIGCONT);
		pid = tid = victim;
		break;
	case FAULT_FREEZE:
		write_file(CGROUP "/cgroup.freeze", "1");
		sleep_ms(fault->ms);
		write_file(CGROUP "/cgroup.freeze", "0");
		pid = tid = victim;
		break;
	case FAULT_SWAP:
		read_swap_until(end_ns);
		/* The pages may have run out sooner. */
		ms = (clock_now_ns() - start_ns) / NS_PER_MS;
		break;
	case FAULT_NAP:
		sleep_ms(fault->ms);
		break;
	case FAULT_HOST:
		mask_gpu_interrupts(true);
		start_ns = clock_now_ns();
		sleep_ms(fault->ms);
		mask_gpu_interrupts(false);
		tid = 0;
		break;
	case FAULT_PAUSE:
		pause_vm(fault->ms);
		tid = 0;
		break;
	case FAULT_IDLE:
		sleep_ms(fault->ms);
		tid = 0;
		break;
	default:
		fault_spin_until(end_ns);
	}
	fault_log(fault->what, ms, start_ns, pid, tid);
}
