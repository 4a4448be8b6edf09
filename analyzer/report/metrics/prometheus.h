/* The snapshot's totals as a node_exporter textfile. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void report_prometheus(FILE *out, const json_t *snapshot);
