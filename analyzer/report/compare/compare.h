/* Two snapshots side by side. */
#pragma once

#include "analyzer/report/term/text.h"

#define COMPARE_TOLERANCE_PERCENT 10

enum compare_result {
	COMPARE_PASSED,
	COMPARE_REGRESSED, /* @after is worse than @before, beyond both noise and the tolerance */
	COMPARE_NOTHING_IN_COMMON,
};

enum compare_result report_compare(FILE *out, const json_t *before, const json_t *after,
				   double tolerance_percent, const struct text_style *style);
