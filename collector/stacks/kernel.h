/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Starts zeroed, which knows no names, and must not move. */
struct kernel_names {
	struct kernel_symbol *symbols;
	size_t count;
	char *text;
	bool is_loaded;
	char generation[24];

	/* While they are being read. */
	FILE *file, *text_stream;
	size_t text_size;
	char module[64];
	uint32_t owner;
};

void kernel_names_exit(struct kernel_names *names);
/* Forgets the names if a module may have been loaded or unloaded since they were read. */
void kernel_names_check(struct kernel_names *names);
/* Reads the next few. All of them take seconds under emulation, and other work should not wait. */
void kernel_names_load_more(struct kernel_names *names, const char *path);
/* "" if the name is not known. */
const char *kernel_name(const struct kernel_names *names, uint64_t address);
