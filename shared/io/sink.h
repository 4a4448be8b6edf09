/* Where a streamed report goes. Each write is whole records, and is kept or dropped as a whole. */
#pragma once

#include <stddef.h>

struct sink {
	void (*write)(void *context, const void *data, size_t size);
	void *context;
};
