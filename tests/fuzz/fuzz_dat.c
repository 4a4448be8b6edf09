/* Anything that starts like a trace.dat. The reading aborts on an event that breaks a promise. */
#include "collector/file/dat/format.h"
#include "tests/unit/trace_reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reading reading = { 0 };

	if (size >= DAT_MAGIC_SIZE && !memcmp(data, DAT_MAGIC, DAT_MAGIC_SIZE))
		reading_from_bytes(&reading, data, size);
	reading_free(&reading);
	return 0;
}
