/* What QEMU's log says, as a clause for a message. */
#pragma once

#include "analyzer/host/explain.h"

/* It starts with "; ", or is empty. */
struct host_clause {
	char s[256];
};

/* Where most of the command's time went. */
struct host_clause host_describe(const struct command *command, uint64_t now_ns);
/* What QEMU worked on, if it was at work for most of that time. @trace may be NULL. */
struct host_clause host_describe_time(struct host_trace *trace, uint64_t from_ns,
				      uint64_t until_ns);
