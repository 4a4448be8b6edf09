/* More about the selected row of a table. */
#pragma once

#include "analyzer/report/term/sections.h"

/* Each fills an empty sheet, and keeps to @lines where it can. */
typedef void details_fn(struct sheet *sheet, const struct scope *scope, const struct table_row *row,
			unsigned int lines);

details_fn details_command_type;
details_fn details_command;
details_fn details_tally;
details_fn details_frames;
details_fn details_process;
details_fn details_task;
