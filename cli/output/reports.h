/* Writes a snapshot out in the forms that the options ask for. Each says why if it fails. */
#pragma once

#include <jansson.h>

#include "analyzer/report/term/text.h"
#include "cli/options.h"

/* What standard output can show. */
struct text_style reports_style(const struct options *options, bool periodic);

int reports_text(const json_t *snapshot, const struct options *options, bool periodic);
int reports_json(const json_t *snapshot, const char *path);
int reports_prometheus(const json_t *snapshot, const char *path, struct problem *problem);
/* Writes to the --snapshot path, and says where it went. */
int reports_snapshot(const json_t *snapshot, const struct options *options);
/* Writes the reports due at the end: with @streams those to pipes and devices, else the files. */
int reports_final(const json_t *snapshot, const struct options *options, bool streams);
