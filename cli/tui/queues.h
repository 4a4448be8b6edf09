/* A page of each queue's rate, depth and latency over time, the CPUs and the busiest tasks. */
#pragma once

#include "analyzer/report/term/sections.h"

/* In as much detail as fits @lines. The briefest form may still be longer. */
void queues_draw(struct sheet *sheet, const struct scope *scope, unsigned int lines);
