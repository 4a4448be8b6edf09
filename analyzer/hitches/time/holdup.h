/*
 * A program that polls, or whose frames a timer releases, seems to sleep by choice while it waits.
 * So does one that has yet to be woken. This looks for the thread that it is waiting for.
 */
#pragma once

#include "analyzer/hitches/time/walk.h"

/*
 * The thread that got busy as @gap began and, if that has ended, finished just before its end. It
 * belongs to the gap's program or talks with it, since a bystander is busy too. 0 if there is none.
 */
int32_t holdup_find(const struct evidence *evidence, const struct hitch *gap, uint64_t poll_ns);
