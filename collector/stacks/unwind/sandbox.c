#include "collector/stacks/unwind/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/live/sysfile.h"

#define NOBODY 65534
#define CPU_SECONDS 5
/* Mapped files count too. libelf reads the parts that it needs of a file that does not fit. */
#define MEMORY_BYTES (1024 * MIB)

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static bool limit(int resource, rlim_t most)
{
	struct rlimit now;

	if (getrlimit(resource, &now))
		return false;
	now.rlim_cur = now.rlim_max = MIN(now.rlim_max, most);
	return !setrlimit(resource, &now);
}

static bool limit_memory(void)
{
	int score = open("/proc/self/oom_score_adj", O_WRONLY);
	char pages[32];

	/* If the guest runs out of memory, this process is the one to kill. */
	if (score < 0 || write(score, "1000", 4) < 0 || close(score))
		return false;
	sysfile_read(pages, sizeof(pages), "/proc/self/statm");
	return limit(RLIMIT_AS, strtoull(pages, NULL, 10) * (size_t)getpagesize() + MEMORY_BYTES);
}

static bool filter_calls(void)
{
	static struct sock_filter filter[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0),
		RETURN(SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(read),
		ALLOW(pread64),
		ALLOW(recvmsg),
		ALLOW(write),
		ALLOW(fstat),
		ALLOW(newfstatat), /* glibc's fstat() */
		ALLOW(close),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(mremap),
		ALLOW(munmap),
		ALLOW(futex), /* glibc aborts if pthread_once() cannot use it */
		ALLOW(sigaltstack), /* for a build with AddressSanitizer */
		ALLOW(exit_group),
		RETURN(SECCOMP_RET_ERRNO | EPERM),
	};

	return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

bool sandbox_drop_privileges(void)
{
	if (!limit_memory() || !limit(RLIMIT_FSIZE, 0) || !limit(RLIMIT_CORE, 0))
		return false;
	if (!geteuid() && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
			   setresuid(NOBODY, NOBODY, NOBODY)))
		return false;
	/* The first keeps that user's other processes out of our memory. */
	return !prctl(PR_SET_DUMPABLE, 0) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

bool sandbox_confine(void)
{
	return limit(RLIMIT_CPU, CPU_SECONDS) && !prctl(PR_SET_PDEATHSIG, SIGKILL) &&
	       filter_calls();
}
