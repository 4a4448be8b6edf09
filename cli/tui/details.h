/* More about the selected row of a table. */
#pragma once

#include "analyzer/report/term/sections.h"

struct details {
	const struct table *table;
	/* Fills an empty sheet, and keeps to @lines where it can. May be NULL. */
	void (*draw)(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
		     unsigned int lines);
	unsigned int percent; /* of the height, kept for them however long the table is */
};

struct details details_of(const struct table *table);
