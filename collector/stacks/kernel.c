#include "collector/stacks/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collector/live/sysfile.h"
#include "shared/memory.h"

#define SYMBOLS_MAX (1 << 20)
#define GROW_BY 16384
#define LINES_AT_ONCE 1024

struct kernel_symbol {
	uint64_t address;
	uint32_t name; /* where it is in the text */
	uint32_t owner; /* 0 for the kernel itself, and a different number for each module */
};

static void close_files(struct kernel_names *names)
{
	if (names->file)
		fclose(names->file);
	if (names->text_stream)
		fclose(names->text_stream);
	names->file = names->text_stream = NULL;
}

void kernel_names_exit(struct kernel_names *names)
{
	close_files(names);
	free(names->symbols);
	free(names->text);
	*names = (struct kernel_names){ 0 };
}

void kernel_names_check(struct kernel_names *names)
{
	char generation[sizeof(names->generation)];

	/* It counts the kernel's uevents, and a module makes one as it comes and as it goes. */
	sysfile_read(generation, sizeof(generation), "/sys/kernel/uevent_seqnum");
	if (names->text_stream || !strcmp(generation, names->generation))
		return;
	kernel_names_exit(names);
	memcpy(names->generation, generation, sizeof(generation));
}

static int by_address(const void *a, const void *b)
{
	const struct kernel_symbol *first = a, *second = b;

	return (first->address > second->address) - (first->address < second->address);
}

/* Lines are "ffffffffc0201000 t name\t[module]". Without CAP_SYSLOG, every address is 0. */
static void take_line(struct kernel_names *names, char *line)
{
	char *name, *end;
	uint64_t address = strtoull(line, &name, 16);

	if (!address || strlen(name) < 4 || !strchr("tTwW", name[1]))
		return;
	name += strlen(" t ");
	end = name + strcspn(name, "\t\n");
	/* Padding is no function, nor are the $x and $d that mark code and data on arm64. */
	if (*name == '$' || !strncmp(name, "__pfx_", strlen("__pfx_")) ||
	    names->count == SYMBOLS_MAX)
		return;
	if (*end == '\t' && strcmp(end, names->module) != 0) {
		snprintf(names->module, sizeof(names->module), "%s", end);
		names->owner++;
	}
	*end = '\0';
	/*
	 * The table gives no sizes. What follows the kernel's text is freed after boot, and
	 * programs of BPF come and go with gaps between them, so these only end the function
	 * before.
	 */
	if (!strcmp(name, "_etext") || strstr(names->module, "bpf]") ||
	    strstr(names->module, "[__builtin"))
		*name = '\0';
	if (names->count % GROW_BY == 0)
		names->symbols = memory_resize(names->symbols, names->count + GROW_BY,
					       sizeof(struct kernel_symbol));
	names->symbols[names->count++] =
		(struct kernel_symbol){ address, (uint32_t)ftell(names->text_stream),
					names->owner };
	fwrite(name, strlen(name) + 1, 1, names->text_stream);
}

void kernel_names_load_more(struct kernel_names *names, const char *path)
{
	char line[768];
	int count = 0;

	if (!names->text_stream) {
		names->file = fopen(path, "re");
		names->text_stream = memory_check(open_memstream(&names->text, &names->text_size));
	}
	for (; count < LINES_AT_ONCE && names->file && fgets(line, sizeof(line), names->file);
	     count++)
		take_line(names, line);
	if (count)
		return;
	close_files(names);
	memory_check(names->text);
	if (names->count)
		qsort(names->symbols, names->count, sizeof(struct kernel_symbol), by_address);
	names->is_loaded = true;
}

const char *kernel_name(const struct kernel_names *names, uint64_t address)
{
	size_t low = 0, high = names->is_loaded ? names->count : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (names->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* The end of a module's last function is not known, and anything may lie beyond it. */
	if (!low || low == names->count ||
	    names->symbols[low - 1].owner != names->symbols[low].owner)
		return "";
	return names->text + names->symbols[low - 1].name;
}
