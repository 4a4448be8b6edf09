/* Anything that starts like a Perfetto trace. The reading aborts on an event that is unsound. */
#include "shared/io/perfetto_fields.h"
#include "tests/unit/trace_reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reading reading = { 0 };

	if (size && *data == PERFETTO_PACKET_TAG)
		reading_from_bytes(&reading, data, size);
	reading_free(&reading);
	return 0;
}
