#include "collector/live/tracefs/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sysinfo.h>
#include <tracefs.h>
#include <unistd.h>

#include "collector/live/sysfile.h"
#include "collector/live/tracefs/headroom.h"
#include "collector/live/tracefs/mounts.h"
#include "collector/live/tracefs/probe.h"

#define PREFIX "vgpumon_"
/* Larger than any pid. Added to ours if a run in another PID namespace has the same pid. */
#define NAME_STRIDE 10000000
#define NAME_TRIES 8
#define RETRY_MS 20
#define RETRIES 100

/* Real-time tasks can leave the reader one turn a second, and the buffers must last that long. */
#define BUFFER_MAX_BYTES (8 * MIB)
#define BUFFER_MIN_BYTES (256 * KIB)
#define BUFFERS_MAX_BYTES (128 * MIB)
#define BUFFERS_SHARE_OF_RAM 64
/* A new instance has buffers of 1.4 MiB. Freed pages do not count as free until there are many. */
#define HEADROOM_MIN_BYTES (16 * MIB)
#define MEMORY_TRIES 8

enum {
	TRACING_ON,
	SUBBUFFER_SIZE,
	BUFFER_SIZE
};

/*
 * A new instance copies the top level's options, whatever they are. Those that bear on what is
 * recorded are set here; the others shape only text that we never read. record-cmd and record-tgid
 * are left alone though they cost time at each switch, since a change in one instance acts on all.
 */
static const struct {
	const char *file;
	const char *value; /* NULL: as it is in a new instance */
	bool required;
} settings[INSTANCE_SETTINGS] = {
	[TRACING_ON] = { "tracing_on", "0", true },
	[SUBBUFFER_SIZE] = { "buffer_subbuf_size_kb", NULL, false },
	[BUFFER_SIZE] = { "buffer_size_kb", NULL, true },
	{ "trace_clock", "mono", true },
	{ "buffer_percent", "25", false },
	{ "tracing_cpumask", NULL, false },
	{ "set_event_pid", "", false },
	{ "options/overwrite", "1", true },
	{ "options/stacktrace", "0", false },
	{ "options/userstacktrace", "0", false },
	{ "options/block", "0", false },
	{ "options/disable_on_free", "0", false },
	{ "options/pause-on-trace", "0", false },
};

int instance_open(const struct instance *instance, int flags, const char *path_format, ...)
{
	char path[256];
	va_list args;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	fd = tracefs_instance_file_open(instance->handle, path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static void reread(const struct instance *instance, size_t at, char *text)
{
	sysfile_reread(instance->settings[at].fd, text, sizeof(instance->settings[at].reads));
}

static int apply(struct instance *instance, size_t at)
{
	const char *value = instance->settings[at].wanted;
	int result =
		*value ? tracefs_instance_file_write(instance->handle, settings[at].file, value) :
			 tracefs_instance_file_clear(instance->handle, settings[at].file);
	int error = result < 0 ? -errno : 0;

	reread(instance, at, instance->settings[at].reads);
	return error;
}

static size_t default_buffer_bytes(void)
{
	uint64_t ram_bytes = (uint64_t)get_phys_pages() * (uint64_t)getpagesize();
	uint64_t all_bytes = MIN(ram_bytes / BUFFERS_SHARE_OF_RAM, BUFFERS_MAX_BYTES);

	return (size_t)MAX(MIN(all_bytes / (uint64_t)get_nprocs(), BUFFER_MAX_BYTES),
			   BUFFER_MIN_BYTES);
}

static int configure_one(struct instance *instance, size_t at, struct problem *problem)
{
	char *wanted = instance->settings[at].wanted;
	size_t room = sizeof(instance->settings[at].wanted);
	int fd = instance_open(instance, O_RDONLY, "%s", settings[at].file), error = MIN(fd, 0);

	if (instance->settings[at].fd >= 0)
		close(instance->settings[at].fd);
	instance->settings[at].fd = fd;
	if (at == BUFFER_SIZE)
		snprintf(wanted, room, "%zu", instance->buffer_bytes / KIB);
	else if (settings[at].value)
		snprintf(wanted, room, "%s", settings[at].value);
	else
		sysfile_reread(fd, wanted, room);
	if (!error && (settings[at].value || at == BUFFER_SIZE))
		error = apply(instance, at);
	reread(instance, at, instance->settings[at].reads);

	if (!error || !settings[at].required)
		return 0;
	if (error == -EPERM)
		return problem_set(problem, error, LOCKDOWN_PROBLEM);
	return problem_set(problem, error, "cannot set the trace instance's %s to %s: %s; %s",
			   settings[at].file, wanted, strerror(-error),
			   at == BUFFER_SIZE ? "ask for less with --buffer, or free some memory" :
					       "see Kconfig-notes");
}

/* Stops another vgpumon from removing our new instance before we have opened its files. */
static bool lock_instances(int fd)
{
	for (int tries = 0; fd >= 0 && tries < RETRIES; tries++) {
		if (!flock(fd, LOCK_EX | LOCK_NB))
			return true;
		poll(NULL, 0, RETRY_MS);
	}
	return false;
}

static void for_each_of_ours(const char *pattern, void (*visit)(const char *path, const char *name))
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = strrchr(found.gl_pathv[i], '/') + 1,
			   *number = name + strlen(PREFIX);

		if (!number[strspn(number, "0123456789")])
			visit(found.gl_pathv[i], name);
	}
	globfree(&found);
}

/* rmdir fails while anyone has its files open, so a running vgpumon keeps its instance. */
static void remove_if_dead(const char *path, const char *name)
{
	rmdir(path);
}

static void remove_if_orphan(const char *path, const char *name)
{
	if (!tracefs_instance_exists(name))
		probe_remove_all(name);
}

static int make_directory(struct instance *instance, struct problem *problem)
{
	int error = -EEXIST;

	for (int tries = 0; error == -EEXIST && tries < NAME_TRIES; tries++) {
		snprintf(instance->name, sizeof(instance->name), PREFIX "%d",
			 getpid() + tries * NAME_STRIDE);
		instance->handle = tracefs_instance_create(instance->name);
		if (!instance->handle) {
			error = -errno;
		} else if (tracefs_instance_is_new(instance->handle)) {
			return 0;
		} else {
			tracefs_instance_free(instance->handle);
			instance->handle = NULL;
		}
	}
	return problem_set(problem, error,
			   "cannot make a trace instance in " TRACEFS_PATH "/instances: %s; %s",
			   strerror(-error),
			   error == -ENOMEM ? "free some memory, or add swap" :
					      "tracefs must be writable: check the container, the "
					      "service's sandbox and lockdown");
}

static int make_and_configure(struct instance *instance, struct problem *problem)
{
	int error = instance->handle ? 0 : make_directory(instance, problem);

	for (size_t at = 0; !error && at < INSTANCE_SETTINGS; at++)
		error = configure_one(instance, at, problem);
	return error;
}

/* Those who took the memory go on taking it, so each try frees more; later ones also ask less. */
static int make_despite_swapping(struct instance *instance, bool may_shrink,
				 struct problem *problem)
{
	size_t all_bytes = instance->buffer_bytes * (size_t)get_nprocs();
	int error = make_and_configure(instance, problem);

	for (size_t tries = 1; error == -ENOMEM && tries <= MEMORY_TRIES; tries++) {
		bool freed = headroom_make(all_bytes + tries * HEADROOM_MIN_BYTES);

		if (may_shrink && instance->handle && (!freed || tries > MEMORY_TRIES / 2)) {
			instance->buffer_bytes = MAX(instance->buffer_bytes / 2, BUFFER_MIN_BYTES);
			instance->shrunk = true;
		}
		error = make_and_configure(instance, problem);
	}
	return error;
}

int instance_create(struct instance *instance, size_t buffer_bytes, struct problem *problem)
{
	size_t page_kib;
	int error, lock_fd;

	*instance = (struct instance){ .buffer_bytes = buffer_bytes ? buffer_bytes :
								      default_buffer_bytes() };
	for (size_t at = 0; at < INSTANCE_SETTINGS; at++)
		instance->settings[at].fd = -1;
	error = mounts_prepare(problem);
	if (error)
		return error;
	lock_fd = open(TRACEFS_PATH "/instances", O_RDONLY | O_CLOEXEC | O_DIRECTORY);
	if (lock_instances(lock_fd)) {
		for_each_of_ours(TRACEFS_PATH "/instances/" PREFIX "[0-9]*", remove_if_dead);
		for_each_of_ours(TRACEFS_PATH "/events/" PREFIX "[0-9]*", remove_if_orphan);
	}
	error = make_despite_swapping(instance, !buffer_bytes, problem);
	if (lock_fd >= 0)
		close(lock_fd);
	page_kib = strtoul(instance->settings[SUBBUFFER_SIZE].reads, NULL, 10);
	instance->page_size = page_kib ? page_kib * KIB : (size_t)getpagesize();
	return error;
}

void instance_set_tracing(struct instance *instance, bool on)
{
	instance->settings[TRACING_ON].wanted[0] = on ? '1' : '0';
	apply(instance, TRACING_ON);
}

const char *instance_repair(struct instance *instance)
{
	const char *changed = NULL;

	for (size_t at = 0; at < INSTANCE_SETTINGS; at++) {
		char reads[sizeof(instance->settings[at].reads)], known[sizeof(reads)];

		if (instance->settings[at].fd < 0)
			continue;
		reread(instance, at, reads);
		if (!strcmp(reads, instance->settings[at].reads))
			continue;
		changed = changed ? changed : settings[at].file;
		/* If the write fails, keep the old value so that the next check tries again. */
		memcpy(known, instance->settings[at].reads, sizeof(known));
		if (apply(instance, at))
			memcpy(instance->settings[at].reads, known, sizeof(known));
	}
	return changed;
}

int instance_destroy(struct instance *instance, struct problem *problem)
{
	int error = 0;

	for (size_t at = 0; at < INSTANCE_SETTINGS; at++)
		if (instance->settings[at].fd >= 0)
			close(instance->settings[at].fd);
	if (!instance->handle)
		return 0;
	/* io_uring lets go of its files a moment after it is closed. */
	for (int tries = 0; tries < RETRIES; tries++) {
		error = tracefs_instance_destroy(instance->handle) && errno != ENOENT ? -errno : 0;
		if (error != -EBUSY)
			break;
		poll(NULL, 0, RETRY_MS);
	}
	tracefs_instance_free(instance->handle);
	if (error)
		return problem_set(problem, error,
				   "cannot remove " TRACEFS_PATH
				   "/instances/%s: %s; it traces nothing now, and the next run "
				   "removes it once no one has its files open",
				   instance->name, strerror(-error));
	return 0;
}
