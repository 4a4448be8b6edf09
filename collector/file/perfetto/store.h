/*
 * Lists of messages in a temporary file. A Perfetto trace has each CPU's bundles in time order,
 * but one CPU's may come any distance after another's, so they are sorted by CPU before the merge.
 */
#pragma once

#include "collector/file/perfetto/wire.h"
#include "shared/problem.h"

struct store {
	int fd;
	uint64_t size;
};

/* All zeros is an empty one. */
struct store_list {
	uint64_t first, last; /* offsets in the file, plus one */
};

/* What is kept with a message. */
struct store_entry {
	uint64_t next;
	uint32_t size;
	uint32_t after_loss;
};

int store_append(struct store *store, struct store_list *list, struct wire message, bool after_loss,
		 struct problem *problem);
/*
 * Takes the first message off @list, and returns it for the caller to free. Returns NULL if there
 * is none; then the list is empty, unless the file could not be read.
 */
uint8_t *store_take(const struct store *store, struct store_list *list, struct store_entry *entry);
