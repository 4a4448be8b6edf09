/* Decides from a breakdown who, if anyone, is to blame. */
#pragma once

#include "analyzer/hitches/time/breakdown.h"
#include "analyzer/trackers/trackers.h"

/*
 * Fills in @hitch's cause, culprit and path. Returns the client through which the cause was
 * reached, or 0.
 */
int32_t culprit_explain(const struct breakdown *breakdown, enum cause longest,
			const struct trackers *trackers, struct hitch *hitch);
