#include "analyzer/trackers/gpu/virgl_format.h"

#include "shared/util.h"

#define IMAGE_MAX_BYTES (UINT64_C(1) << 48)

struct block {
	uint8_t bytes, width, height;
};

/* Numbers from enum virgl_formats in Mesa's virgl_hw.h; sizes follow from the formats' names. */

/* Runs of four formats, with one to four channels of the same size. */
static const struct {
	uint16_t first;
	uint8_t channel_bytes;
} channel_runs[] = {
	{ 24, 8 },  { 28, 4 },	{ 32, 4 },  { 36, 4 },	{ 40, 4 },  { 44, 4 },
	{ 48, 2 },  { 52, 2 },	{ 56, 2 },  { 60, 2 },	{ 64, 1 },  { 69, 1 },
	{ 74, 1 },  { 82, 1 },	{ 87, 4 },  { 91, 2 },	{ 177, 1 }, { 181, 1 },
	{ 185, 2 }, { 189, 2 }, { 193, 4 }, { 197, 4 },
};

/* Runs of alpha, luminance and intensity formats: one channel, but two in the one at @pair. */
static const struct {
	uint16_t first, last, pair;
	uint8_t channel_bytes;
} grey_runs[] = {
	{ 9, 12, 12, 1 },     { 95, 96, 96, 1 },    { 140, 142, 140, 2 }, { 147, 150, 149, 1 },
	{ 151, 154, 153, 2 }, { 155, 158, 157, 2 }, { 159, 162, 161, 4 }, { 201, 204, 204, 1 },
	{ 205, 208, 208, 1 }, { 209, 212, 212, 2 }, { 213, 216, 216, 2 }, { 217, 220, 220, 4 },
	{ 221, 224, 224, 4 },
};

static const struct {
	uint16_t first, last;
	struct block block;
} block_runs[] = {
	/* Packed colour, depth and stencil. */
	{ 1, 4, { 4, 1, 1 } },
	{ 5, 7, { 2, 1, 1 } },
	{ 8, 8, { 4, 1, 1 } },
	{ 13, 13, { 2, 1, 1 } },
	{ 16, 16, { 2, 1, 1 } },
	{ 17, 22, { 4, 1, 1 } },
	{ 23, 23, { 1, 1, 1 } },
	{ 68, 68, { 4, 1, 1 } },
	{ 97, 97, { 3, 1, 1 } },
	{ 98, 104, { 4, 1, 1 } },
	{ 119, 119, { 4, 1, 1 } },
	{ 120, 120, { 2, 1, 1 } },
	{ 121, 121, { 4, 1, 1 } },
	{ 122, 122, { 2, 1, 1 } },
	{ 123, 125, { 4, 1, 1 } },
	{ 126, 126, { 8, 1, 1 } },
	{ 128, 129, { 4, 1, 1 } },
	{ 130, 130, { 1, 1, 1 } },
	{ 131, 132, { 4, 1, 1 } },
	{ 133, 133, { 2, 1, 1 } },
	{ 134, 134, { 4, 1, 1 } },
	{ 135, 135, { 2, 1, 1 } },
	{ 136, 137, { 4, 1, 1 } },
	{ 138, 138, { 8, 1, 1 } },
	{ 139, 139, { 1, 1, 1 } },
	{ 168, 169, { 1, 1, 1 } },
	{ 170, 171, { 2, 1, 1 } },
	{ 172, 176, { 4, 1, 1 } },
	{ 225, 225, { 4, 1, 1 } },
	{ 229, 233, { 4, 1, 1 } },
	{ 234, 238, { 8, 1, 1 } },
	{ 239, 241, { 16, 1, 1 } },
	{ 242, 242, { 2, 1, 1 } },
	{ 243, 245, { 4, 1, 1 } },
	{ 246, 246, { 8, 1, 1 } },
	{ 247, 248, { 2, 1, 1 } },
	{ 249, 250, { 4, 1, 1 } },
	{ 251, 252, { 8, 1, 1 } },
	{ 253, 253, { 4, 1, 1 } },
	{ 254, 254, { 2, 1, 1 } },
	{ 263, 264, { 2, 1, 1 } },
	{ 265, 268, { 4, 1, 1 } },
	{ 308, 308, { 4, 1, 1 } },
	{ 311, 311, { 2, 1, 1 } },
	{ 312, 312, { 1, 1, 1 } },
	{ 313, 313, { 2, 1, 1 } },
	/* Subsampled, and one bit to a pixel. */
	{ 14, 15, { 4, 2, 1 } },
	{ 117, 118, { 4, 2, 1 } },
	{ 227, 228, { 4, 2, 1 } },
	{ 127, 127, { 1, 8, 1 } },
	/* DXT, RGTC, LATC, ETC1, BPTC, ETC2. */
	{ 105, 106, { 8, 4, 4 } },
	{ 107, 108, { 16, 4, 4 } },
	{ 109, 110, { 8, 4, 4 } },
	{ 111, 112, { 16, 4, 4 } },
	{ 113, 114, { 8, 4, 4 } },
	{ 115, 116, { 16, 4, 4 } },
	{ 143, 144, { 8, 4, 4 } },
	{ 145, 146, { 16, 4, 4 } },
	{ 226, 226, { 8, 4, 4 } },
	{ 255, 258, { 16, 4, 4 } },
	{ 269, 272, { 8, 4, 4 } },
	{ 273, 274, { 16, 4, 4 } },
	{ 275, 276, { 8, 4, 4 } },
	{ 277, 278, { 16, 4, 4 } },
};

/* The same blocks twice over: linear, then sRGB. */
#define ASTC_FIRST 279
static const struct block astc[] = {
	{ 16, 4, 4 },  { 16, 5, 4 },   { 16, 5, 5 },   { 16, 6, 5 },   { 16, 6, 6 },
	{ 16, 8, 5 },  { 16, 8, 6 },   { 16, 8, 8 },   { 16, 10, 5 },  { 16, 10, 6 },
	{ 16, 10, 8 }, { 16, 10, 10 }, { 16, 12, 10 }, { 16, 12, 12 },
};

static struct block pixel(uint32_t bytes)
{
	return (struct block){ (uint8_t)bytes, 1, 1 };
}

static struct block block_of(uint32_t format)
{
	for (size_t i = 0; i < ARRAY_SIZE(block_runs); i++)
		if (format >= block_runs[i].first && format <= block_runs[i].last)
			return block_runs[i].block;
	for (size_t i = 0; i < ARRAY_SIZE(channel_runs); i++)
		if (format - channel_runs[i].first < 4)
			return pixel((format - channel_runs[i].first + 1) *
				     channel_runs[i].channel_bytes);
	for (size_t i = 0; i < ARRAY_SIZE(grey_runs); i++)
		if (format >= grey_runs[i].first && format <= grey_runs[i].last)
			return pixel((format == grey_runs[i].pair ? 2U : 1U) *
				     grey_runs[i].channel_bytes);
	if (format - ASTC_FIRST < 2 * ARRAY_SIZE(astc))
		return astc[(format - ASTC_FIRST) % ARRAY_SIZE(astc)];
	return pixel(0);
}

uint64_t virgl_format_bytes(uint32_t format, uint32_t width, uint32_t height, uint64_t depth)
{
	struct block block = block_of(format);
	uint64_t bytes = howmany((uint64_t)width, block.width) * block.bytes;

	if (!block.bytes ||
	    __builtin_mul_overflow(bytes, howmany((uint64_t)height, block.height), &bytes) ||
	    __builtin_mul_overflow(bytes, depth, &bytes) || bytes > IMAGE_MAX_BYTES)
		return UNKNOWN;
	return bytes;
}
