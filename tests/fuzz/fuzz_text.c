/* Text of any form, plain or compressed. The reading aborts on an event that is unsound. */
#include "tests/unit/trace_reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reading reading = { 0 };

	reading_from_bytes(&reading, data, size);
	reading_free(&reading);
	return 0;
}
