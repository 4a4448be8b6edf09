/* --host-trace: reads QEMU's log, and a recording for the first time, and matches the two. */
#pragma once

#include "analyzer/host/trace.h"
#include "cli/options.h"
#include "shared/io/input.h"

/*
 * It leaves @recording to be read again from its start, and says what is wrong if it fails. The
 * caller frees @trace in either case.
 */
int host_trace_load(struct host_trace **trace, const struct options *options,
		    struct input *recording);
