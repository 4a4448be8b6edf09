/* The ways to run vgpumon. */
#pragma once

#include <jansson.h>

#include "cli/options.h"

enum exit_status run_live(const struct options *options);
enum exit_status run_file(const struct options *options);
enum exit_status run_compare(const struct options *options);
/* Shows a finished snapshot in the full-screen view; false if the terminal cannot. */
bool run_browse(const struct options *options, json_t *snapshot);
