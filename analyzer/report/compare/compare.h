/* Two snapshots side by side. */
#pragma once

#include "analyzer/report/term/text.h"

#define COMPARE_TOLERANCE_PERCENT 10

/* True if @after is worse than @before, beyond both noise and @tolerance_percent. */
bool report_compare(FILE *out, const json_t *before, const json_t *after, double tolerance_percent,
		    const struct text_style *style);
