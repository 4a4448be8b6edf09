/* Numbers as people type them in options. Each returns 0 or -EINVAL. */
#pragma once

#include <stdint.h>

/* Plain decimal from 0 to @max, with or without a fraction and a percent sign. */
int number_parse_percent(const char *text, double max, double *value);
int number_parse_count(const char *text, uint64_t max, uint64_t *value);
/* Seconds, unless it ends in ns, us, ms, s, m, min, h or d. At most ten years. */
int number_parse_duration(const char *text, uint64_t *ns);
