/* The program that --process selects. Every program is tracked, but only this one is reported. */
#pragma once

#include "shared/event.h"

/* With neither a pid nor a name, it selects every program. */
struct focus {
	int32_t pid;
	char name[TASK_NAME_SIZE];
};

static inline bool focus_is_set(const struct focus *focus)
{
	return focus->pid || focus->name[0];
}

/* @pid and @name are those of a process, not of one of its threads. */
static inline bool focus_has(const struct focus *focus, int32_t pid, const char *name)
{
	return focus->pid ? pid == focus->pid : !focus->name[0] || !strcmp(name, focus->name);
}
