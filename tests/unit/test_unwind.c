/* The helper, on the stack of a real sleeping process; and the sizes of rings, and kernel names. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "collector/live/proc.h"
#include "collector/stacks/job.h"
#include "collector/stacks/unwind/sandbox.h"
#include "collector/stacks/unwind/unwind.h"
#include "tests/stacks/grind.h"

static struct job_tools tools;
static struct sample sample;
static struct whole_stack stack;
static struct maps *maps;
static pid_t child;

/* They have the symbols that g++ and rustc would give them. */
static NAMED void in_cxx(void) __asm__("_ZN7physics6SolverIiE5relaxEi");
static NAMED void in_rust(void) __asm__("_ZN4game5world4step17h0123456789abcdefE");

static void in_cxx(void)
{
	pause();
	STAY();
}

static void in_rust(void)
{
	in_cxx();
	STAY();
}

static int start_sleeper(void **state)
{
	struct sleeper sleeper;

	helper_start(&tools.helper);
	child = fork();
	if (!child) {
		alarm(600);
		in_rust();
	}
	while (proc_status(child).state != END_SLEEPING)
		usleep(1000);
	maps = maps_read(child);
	return !maps || !sleeper_read(&sleeper, child) || !sleeper_copy(&sleeper, &sample.user);
}

static int stop_sleeper(void **state)
{
	helper_stop(&tools.helper);
	kill(child, SIGKILL);
	free(maps);
	return waitpid(child, NULL, 0) < 0;
}

static enum stack_failure unwind(const struct maps *mapped, const struct sample *taken)
{
	stack.depth = 0;
	return helper_unwind(&tools.helper, mapped, taken, &stack, 1, &tools.cancelled);
}

static void a_sleeping_process_is_unwound_and_demangled(void **state)
{
	assert_int_equal(unwind(maps, &sample), STACK_COMPLETE);
	assert_true(stack.depth >= 2);
	assert_string_equal(stack.frames[0].file, "libc.so.6");
	assert_string_equal(stack.frames[0].function, "pause");
	assert_string_equal(stack.frames[1].function, "physics::Solver<int>::relax");
	assert_string_equal(stack.frames[1].file, "test_unwind");
}

static void rust_names_lose_their_hash(void **state)
{
	static struct sample running;

	running.user.pc = (uintptr_t)in_rust + 1;
	assert_int_equal(unwind(maps, &running), STACK_COMPLETE);
	assert_string_equal(stack.frames[0].function, "game::world::step");
}

static void bytes_that_point_at_no_code_are_no_frame(void **state)
{
	static struct sample scribbled;

	scribbled = sample;
	memset(scribbled.user.stack, 0x5a, sizeof(scribbled.user.stack));
	assert_int_equal(unwind(maps, &scribbled), STACK_COMPLETE);
	assert_int_equal(stack.depth, 1);
}

static void a_helper_that_was_killed_is_started_again(void **state)
{
	siginfo_t unused;

	kill(tools.helper.pid, SIGKILL);
	waitid(P_PID, (id_t)tools.helper.pid, &unused, WEXITED | WNOWAIT);
	a_sleeping_process_is_unwound_and_demangled(state);
}

/* Has a copy of the maps name a copy of libc, with the process gone. Returns its descriptor. */
static int replace_libc(struct maps *copy, char *path, char **bytes, size_t *size)
{
	struct mapping *libc = (struct mapping *)maps_find(copy, sample.user.pc);
	int original = open(libc->path, O_RDONLY), fd = mkstemp(path);
	struct stat status;

	*size = (size_t)lseek(original, 0, SEEK_END);
	*bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, original, 0);
	close(original);
	assert_int_equal(write(fd, *bytes, *size), *size);
	fstat(fd, &status);
	copy->pid = 0;
	libc->inode = status.st_ino;
	snprintf(libc->path, sizeof(libc->path), "%s", path);
	return fd;
}

static void damaged_files_cost_only_their_stacks(void **state)
{
	struct maps *copy = memcpy(malloc(maps_size(maps)), maps, maps_size(maps));
	unsigned int seed = 1, outcomes[STACK_FAILURES] = { 0 };
	char path[] = "/tmp/vgpumon-libc-XXXXXX", *bytes;
	size_t size;
	int fd = replace_libc(copy, path, &bytes, &size);

	assert_int_equal(unwind(copy, &sample), STACK_COMPLETE);
	for (int round = 0; round < 60; round++) {
		/* The headers are at the two ends. */
		size_t span = (size_t[]){ 1024, 8192, size }[round % 3];

		assert_int_equal(pwrite(fd, bytes, size, 0), size);
		for (size_t i = 0; i < span / 64; i++) {
			size_t at = (size_t)rand_r(&seed) % span;

			assert_int_equal(
				pwrite(fd, &seed, 1, (off_t)(round % 3 ? size - 1 - at : at)), 1);
		}
		outcomes[unwind(copy, &sample)]++;
	}
	assert_true(outcomes[STACK_BAD_FILE] && outcomes[STACK_COMPLETE]);
	/* Another file at the same path must not lend its names. */
	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	((struct mapping *)maps_find(copy, sample.user.pc))->inode++;
	assert_int_equal(unwind(copy, &sample), STACK_BAD_FILE);
	assert_string_equal(stack.frames[0].function, "");
	a_sleeping_process_is_unwound_and_demangled(state);
	unlink(path);
	close(fd);
	free(copy);
}

/* Inode numbers repeat between file systems, so a link could lead root to anyone's file. */
static void a_link_at_a_mapped_path_is_not_followed(void **state)
{
	struct mapping mapping = *maps_find(maps, sample.user.pc);
	const struct maps exited = { .pid = 0 };
	char link[] = "/tmp/vgpumon-link-XXXXXX";
	int fd = maps_open(&exited, &mapping);

	assert_int_equal(close(fd), 0);
	assert_int_equal(close(mkstemp(link)) || unlink(link) || symlink(mapping.path, link), 0);
	snprintf(mapping.path, sizeof(mapping.path), "%s", link);
	fd = maps_open(&exited, &mapping);
	unlink(link);
	assert_int_equal(fd, -1);
}

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

static void a_worker_can_only_compute(void **state)
{
	pid_t worker = fork(), parent = getppid();
	int status;

	if (!worker) {
		bool confined = sandbox_drop_privileges() && geteuid() && sandbox_confine();

		confined &= is_refused(open("/dev/null", O_RDONLY)) &&
			    is_refused(socket(AF_UNIX, SOCK_STREAM, 0)) &&
			    is_refused(kill(parent, 0)) &&
			    is_refused(execl("/bin/false", "false", NULL)) &&
			    mmap(NULL, 2048 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
				    MAP_FAILED;
		_exit(!confined);
	}
	waitpid(worker, &status, 0);
	assert_int_equal(status, 0);
}

static void rings_fit_and_hold_a_gap_on_any_number_of_cpus(void **state)
{
	for (size_t page = 4 * KIB; page <= 64 * KIB; page *= 4)
		for (unsigned int cpus = 1; cpus <= CPUS_MAX; cpus++) {
			struct ring_shape shape = rings_shape(cpus, page);

			assert_true(shape.bytes || cpus > 256);
			if (!shape.bytes)
				continue;
			assert_true((shape.bytes + page) * cpus <= 32 * MIB);
			assert_true(shape.bytes >= page && !(shape.bytes & (shape.bytes - 1)));
			assert_true(shape.bytes / shape.stack_bytes * shape.period_ns >=
				    1500 * NS_PER_MS);
			assert_true(cpus > 30 || shape.period_ns == NS_PER_S / 79);
		}
}

static void a_kernel_address_never_gets_a_neighbours_name(void **state)
{
	static const char table[] = "1000 T first\n10f0 T __pfx_second\n1100 t second\n"
				    "1200 T _etext\n1300 D data\n"
				    "3100 t b_last\t[b]\n3000 t b_first\t[b]\n"
				    "2000 t a_first\t[a]\n2100 t a_last\t[a]\n"
				    "2000 t $x\t[a]\n2008 t $d\t[a]\n"
				    "4000 t bpf_prog_1\t[bpf]\n5000 t bpf_prog_2\t[bpf]\n";
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = { { 0xfff, "" },	     { 0x1000, "first" },   { 0x11ff, "second" },
		      { 0x1200, "" },	     { 0x2010, "a_first" }, { 0x2fff, "" },
		      { 0x3000, "b_first" }, { 0x4800, "" },	    { 0x9000, "" } };
	int fd = memfd_create("kallsyms", 0);
	char path[32];

	assert_int_equal(write(fd, table, strlen(table)), strlen(table));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	while (!tools.names.is_loaded)
		kernel_names_load_more(&tools.names, path);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(kernel_name(&tools.names, cases[i].address), cases[i].name);
	kernel_names_exit(&tools.names);
	close(fd);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sleeping_process_is_unwound_and_demangled),
		cmocka_unit_test(rust_names_lose_their_hash),
		cmocka_unit_test(bytes_that_point_at_no_code_are_no_frame),
		cmocka_unit_test(a_helper_that_was_killed_is_started_again),
		cmocka_unit_test(damaged_files_cost_only_their_stacks),
		cmocka_unit_test(a_link_at_a_mapped_path_is_not_followed),
		cmocka_unit_test(a_worker_can_only_compute),
		cmocka_unit_test(rings_fit_and_hold_a_gap_on_any_number_of_cpus),
		cmocka_unit_test(a_kernel_address_never_gets_a_neighbours_name),
	};

	unwind_if_helper(argc, argv);
	return cmocka_run_group_tests(tests, start_sleeper, stop_sleeper);
}
