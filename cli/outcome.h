/* What a run's final snapshot means for the exit status. */
#pragma once

#include "analyzer/snapshot/snapshot.h"
#include "cli/options.h"

/* Fails if --from or --process selected nothing. */
int outcome_check_selection(const struct analysis *analysis, const json_t *snapshot,
			    struct problem *problem);
/* A failure if @failed, or else whether @snapshot trips --fail-on. */
enum exit_status outcome_status(const struct options *options, const json_t *snapshot, bool failed);
