/*
 * Finds fields in the kernel's format text, through libtraceevent. That library trusts its input,
 * and leaks memory on a malformed line. So it is given only the line that was asked for, and only
 * if that is well formed. Any thread may call: a lock protects its global state.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct format_field {
	uint32_t offset, size;
	bool found, is_signed;
	bool dynamic; /* holds the place and length of the value: __data_loc or __rel_loc */
	bool relative; /* that place counts from the end of this field */
};

/* The event's name, which is not terminated, or NULL. */
const char *format_name(const char *text, size_t *length);
/* The event's id, or -EINVAL. */
int format_id(const char *text);
struct format_field format_find_field(const char *text, const char *name);
