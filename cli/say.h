/* Messages on standard error. */
#pragma once

#include "shared/util.h"

/* One line, after "vgpumon: ", made printable. From any thread; it may block unless diverted. */
void say(const char *format, ...) PRINTF_LIKE(1);

/*
 * Sends later messages to @to, which gets printable text, may be called from several threads at
 * once and must not block. NULL undoes it. Call only while no other thread can say anything.
 */
void say_divert(void (*to)(void *context, const char *text), void *context);
/* Writes printable text as say() would if it were not diverted. */
void say_directly(const char *text);
