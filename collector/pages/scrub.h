/*
 * Makes a ring-buffer page fit for a public bug report. As the kernel gives it, a page holds kernel
 * addresses in some fields, and bytes of older records wherever a new one has a hole.
 */
#pragma once

#include "collector/events/catalog.h"

struct scrubber;

struct scrubber *scrubber_new(const struct page_layout *layout);
void scrubber_free(struct scrubber *scrubber);
/* Learns the formats that it lacks. Keeps no pointer to @catalog. */
void scrubber_learn(struct scrubber *scrubber, const struct catalog *catalog);

/*
 * Leaves the page's entries where they are, and of each record only the values of its fields. An
 * address becomes 0; or, if it identifies an item of work, a small number that stands for it. A
 * record of an unknown event keeps only its common fields.
 */
void scrubber_clean(struct scrubber *scrubber, void *page);
