/* The pages made of tables: one has the selection, with details of the selected row below it. */
#pragma once

#include "cli/tui/scene.h"

/* How many tables the page has; 0 if it is another kind of page. */
unsigned int listing_count(enum page page);
void listing_draw(struct sheet *sheet, const struct scope *scope, enum page page,
		  struct place *place, unsigned int lines);
