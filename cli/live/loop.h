/* When a live run drains, reports and stops. */
#pragma once

#include "cli/live/monitor.h"

/* Runs until it is time to stop, and then drains for the last time. */
void loop_run(struct monitor *monitor);
