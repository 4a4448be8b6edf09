#include "collector/stacks/unwind/unwind.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/stacks/protocol.h"
#include "collector/stacks/unwind/code.h"
#include "collector/stacks/unwind/sandbox.h"
#include "shared/thread.h"

/* libdw asks for ids, and only hands them back. */
#define ANY_ID 1

struct unwinding {
	struct code code;
	const struct user_state *user;
	struct helper_message stack;
	size_t depth;
};

/* On arm64 a return address may be signed in its top 16 bits, and libdw does not remove that. */
static uint64_t unsigned_address(const struct unwinding *unwinding, uint64_t word)
{
#if defined(__aarch64__)
	uint64_t address = word & (UINT64_MAX >> 16);

	if (maps_find(unwinding->code.maps, address))
		return address;
#endif
	return word;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct unwinding *unwinding = context;
	const struct user_state *user = unwinding->user;
	uint64_t at = address - user->registers[SAMPLE_SP];

	if (at >= user->stack_bytes || user->stack_bytes - at < sizeof(*word))
		return false;
	memcpy(word, user->stack + at, sizeof(*word));
	*word = unsigned_address(unwinding, *word);
	return true;
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread)
{
	if (*thread)
		return 0;
	*thread = context;
	return ANY_ID;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct unwinding *unwinding = context;
	const struct user_state *user = unwinding->user;

	for (int i = 0; i < SAMPLE_REGISTERS; i++)
		if (user->known & 1U << i)
			dwfl_thread_state_registers(
				thread, i, 1,
				&(Dwarf_Word){ unsigned_address(unwinding, user->registers[i]) });
	dwfl_thread_state_register_pc(thread, user->pc);
	return true;
}

/* A word that points at no code is just some of the stack's bytes, so it ends the stack unseen. */
static bool add_frame(struct unwinding *unwinding, uint64_t address)
{
	if (!code_describe(&unwinding->code, address, &unwinding->stack.frames[unwinding->depth]))
		return false;
	return ++unwinding->depth < HELPER_DEPTH_MAX;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinding *unwinding = context;
	bool is_current;
	Dwarf_Addr pc;

	/* libdw unwinds even to tell whether this is a return address, so it needs the file. */
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	if (!code_prepare(&unwinding->code, pc - !!unwinding->depth)) {
		add_frame(unwinding, pc - !!unwinding->depth);
		return DWARF_CB_ABORT;
	}
	dwfl_frame_pc(frame, &pc, &is_current);
	return add_frame(unwinding, pc - !is_current) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

#if defined(__aarch64__)
#define FRAME_POINTER 29
#define LINK_REGISTER 30

/*
 * For when libdw cannot leave the innermost frame: the vDSO has no rules, and /proc does not show a
 * sleeping thread's link register. On arm64, every function that calls another keeps a record of
 * the frame pointer and its return address, and those form a chain. GCC puts it at the stack
 * pointer.
 */
static void follow_frame_records(struct unwinding *unwinding)
{
	const struct user_state *user = unwinding->user;
	const struct stack_frame *frames = unwinding->stack.frames;
	bool is_sample = user->known & 1U << LINK_REGISTER;
	uint64_t record = user->registers[is_sample ? FRAME_POINTER : SAMPLE_SP];
	uint64_t link = unsigned_address(unwinding, user->registers[LINK_REGISTER]), next, address;

	/* In a function that has a record, the link register is a copy, or points back into it. */
	if (is_sample && read_word(NULL, record + 8, &address, unwinding) && link != address &&
	    add_frame(unwinding, link - 1) && !strcmp(frames[0].file, frames[1].file))
		unwinding->depth--;
	while (read_word(NULL, record, &next, unwinding) &&
	       read_word(NULL, record + 8, &address, unwinding) && (next > record || !next) &&
	       add_frame(unwinding, address - 1))
		record = next;
}
#endif

static void unwind(struct unwinding *unwinding)
{
	unwinding->depth = 0;
	dwfl_getthread_frames(unwinding->code.dwfl, ANY_ID, take_frame, unwinding);
#if defined(__aarch64__)
	if (unwinding->depth == 1)
		follow_frame_records(unwinding);
#endif
	unwinding->stack.topic = HELPER_STACK;
	unwinding->stack.number = unwinding->code.met_bad_file;
}

/* The worker. Its socket is its standard output. */
static int work(Elf *architecture)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_word,
							 .set_initial_registers = set_registers };
	static struct unwinding unwinding;
	int input = descriptor_receive(STDOUT_FILENO);
	size_t size = (size_t)lseek(input, 0, SEEK_END);
	const struct maps *maps = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input, 0);

	if (maps == MAP_FAILED || !sandbox_confine())
		return 1;
	code_init(&unwinding.code, maps);
	if (!dwfl_attach_state(unwinding.code.dwfl, architecture, ANY_ID, &callbacks, &unwinding))
		return 1;
	for (size_t at = maps_size(maps); at < size; at += sizeof(struct user_state)) {
		unwinding.user = (const void *)((const char *)maps + at);
		unwind(&unwinding);
		if (write(STDOUT_FILENO, &unwinding.stack, helper_message_size(unwinding.depth)) <
		    0)
			return 1;
	}
	return 0;
}

void unwind_serve(int socket)
{
	int null = open("/dev/null", O_RDWR), job;
	Elf *own_file;

	prctl(PR_SET_NAME, HELPER_NAME);
	thread_give_way();
	dup2(socket, STDOUT_FILENO);
	dup2(null, STDIN_FILENO);
	dup2(null, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	/* libdw takes the architecture from a file. */
	elf_version(EV_CURRENT);
	own_file = elf_begin(open("/proc/self/exe", O_RDONLY), ELF_C_READ, NULL);
	if (!sandbox_drop_privileges())
		_exit(1);
	while ((job = descriptor_receive(STDOUT_FILENO)) >= 0) {
		pid_t worker = fork();

		if (!worker)
			_exit(dup2(job, STDOUT_FILENO) < 0 ? 1 : work(own_file));
		close(job);
		if (worker > 0)
			waitpid(worker, NULL, 0);
	}
	_exit(0);
}

void unwind_if_helper(int argc, char **argv)
{
	if (argc == 1 && !strcmp(argv[0], HELPER_NAME))
		unwind_serve(STDOUT_FILENO);
}
