/* The snapshot's totals as a node_exporter textfile. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/*
 * A run that writes its metrics again and again passes the same JSON object as @highest each time.
 * No counter is then lower than it was before. It may be NULL.
 */
void report_metrics(FILE *out, const json_t *snapshot, json_t *highest);
