/* Allocation that cannot fail. Every table is bounded, so running out ends the program. */
#pragma once

#include <stddef.h>

/* Passes on the result of an allocating call, or ends the program with a message if it is NULL. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_printf(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));
