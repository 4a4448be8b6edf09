/* The size of an image in one of virgl's formats, whose numbers the 2D formats share. */
#pragma once

#include <stdint.h>

/* UNKNOWN for planar and unlisted formats, and for sizes that cannot be real. */
uint64_t virgl_format_bytes(uint32_t format, uint32_t width, uint32_t height, uint64_t depth);
