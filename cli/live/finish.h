/* The end of a live run. */
#pragma once

#include "cli/live/monitor.h"

/* Removes the instance, writes the last outputs, and frees everything; or exits if one is stuck. */
enum exit_status finish_run(struct monitor *monitor);
