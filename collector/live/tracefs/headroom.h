/*
 * The kernel refuses a trace buffer unless that much memory is free already, and it will not swap
 * for one. While the guest swaps, none is free, however much swap is left.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Takes @bytes of memory, or a quarter of the RAM if that is less, and gives them back, so that
 * they are free for a moment. False if that would not be safe.
 */
bool headroom_make(size_t bytes);
