/* Formats untrusted bytes and quantities for people. A struct text needs no freeing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Room for @size bytes, all escaped. */
#define TEXT_ESCAPED_SIZE(size) (4 * (size) + 1)

struct text {
	char s[64];
};

/*
 * Copies @bytes as printable UTF-8, writing "\xNN" for each byte of anything else: controls,
 * direction marks, broken sequences. Cuts at a whole character if @room is short. Returns @out.
 */
char *text_escape(char *out, size_t room, const char *bytes);
/* The same for a task's name. */
struct text text_name(const char *name);

/* For a command that may be pasted: @name, or "FILE" if a shell would act on any of it. */
const char *text_for_shell(const char *name);

/* Three significant figures, in ASCII: "1.25 ms", "3.20 s", "4.00 MiB", "12.3k". */
struct text text_duration(uint64_t ns);
struct text text_bytes(uint64_t bytes);
struct text text_quantity(double value);
