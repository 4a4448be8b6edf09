/* The report as one HTML file that fetches nothing. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void report_html(FILE *out, const json_t *snapshot);
