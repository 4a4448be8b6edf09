/* The faults that inject.so can cause. Any failure ends the program with a message. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum fault_kind {
	FAULT_CPU,
	FAULT_IO,
	FAULT_HOG,
	FAULT_THROTTLE,
	FAULT_STOP,
	FAULT_HOST,
	FAULT_PAUSE,
	FAULT_IDLE,
	FAULT_POLL,
	FAULT_SWAP,
	FAULT_NAP,
	FAULT_DEADLOCK,
	FAULT_FREEZE,
	FAULT_KINDS
};

/* Who does the work of a cpu, io, swap or nap fault, and so what the drawing thread waits for. */
enum fault_route {
	ROUTE_SELF,
	ROUTE_THREAD,
	ROUTE_PROCESS,
	ROUTE_CHAIN,
	FAULT_ROUTES
};

/* Holds no pointer, since it is sent down pipes. */
struct fault {
	enum fault_kind kind;
	enum fault_route route;
	unsigned int ms;
	/* As the plan spells it, such as "io@thread". */
	char what[24];
};

/* Call once, before any helper starts. The calling process is the one that will stutter. */
void faults_init(const char *log_path);

/* Moves the calling process to a cgroup of its own, which FAULT_THROTTLE and FAULT_FREEZE need. */
void faults_enter_cgroup(void);

/* Puts enough pages in swap for FAULT_SWAP to take about @ms over them. */
void faults_fill_swap(unsigned int ms);

/* Causes @fault in the calling thread, and logs it once it is over. */
void fault_cause(const struct fault *fault);

void fault_spin_until(uint64_t end_ns);

/* Logs an interval that ends now. @tid, of process @pid, is to blame; 0 means that no task is. */
void fault_log(const char *what, unsigned int ms, uint64_t start_ns, pid_t pid, pid_t tid);
