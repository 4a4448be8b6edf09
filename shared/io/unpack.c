#include "shared/io/unpack.h"

#include <errno.h>
#include <inttypes.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "shared/memory.h"

/* Data that unpacks to no more than this is read however well it was compressed. */
#define ALWAYS_ALLOWED (64 * MIB)
/* What a decoder may allocate. It is libzstd's default, and twice what xz -9 needs. */
#define WINDOW_MAX (128 * MIB)
/* Makes inflate() accept either a gzip or a zlib header. */
#define ZLIB_ANY_HEADER 32

struct unpack {
	enum unpack_format format;
	uint64_t packed, unpacked;
	bool between_streams;
	z_stream zlib;
	lzma_stream xz;
	ZSTD_DCtx *zstd;
};

uint64_t unpack_allowance(uint64_t packed)
{
	return MAX(ALWAYS_ALLOWED, UNPACK_RATIO_MAX * packed);
}

enum unpack_format unpack_format(const void *head, size_t size)
{
	static const struct {
		const char *magic;
		enum unpack_format format;
	} magics[] = {
		{ "\x1f\x8b", UNPACK_GZIP },
		{ "\3757zXZ", UNPACK_XZ },
		{ "\x28\xb5\x2f\xfd", UNPACK_ZSTD },
		{ "\x50\x2a\x4d\x18",
		  UNPACK_ZSTD }, /* the skippable frame that pzstd starts with */
	};

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (size >= strlen(magics[i].magic) &&
		    !memcmp(head, magics[i].magic, strlen(magics[i].magic)))
			return magics[i].format;
	return UNPACK_NONE;
}

struct unpack *unpack_new(enum unpack_format format)
{
	struct unpack *unpack = memory_zeroed(1, sizeof(*unpack));
	bool ready;

	unpack->format = format;
	if (format == UNPACK_GZIP)
		ready = inflateInit2(&unpack->zlib, MAX_WBITS + ZLIB_ANY_HEADER) == Z_OK;
	else if (format == UNPACK_XZ)
		ready = lzma_stream_decoder(&unpack->xz, WINDOW_MAX, LZMA_CONCATENATED) == LZMA_OK;
	else
		ready = (unpack->zstd = ZSTD_createDCtx());
	return memory_check(ready ? unpack : NULL);
}

void unpack_free(struct unpack *unpack)
{
	if (!unpack)
		return;
	inflateEnd(&unpack->zlib);
	lzma_end(&unpack->xz);
	ZSTD_freeDCtx(unpack->zstd);
	free(unpack);
}

/* These three lower the counts in @buffers, and return 1 at the end of a stream, 0, or -errno. */
static int step_zlib(z_stream *zlib, struct unpack_buffers *buffers)
{
	int result;

	zlib->next_in = buffers->in;
	zlib->avail_in = (uInt)buffers->in_left;
	zlib->next_out = buffers->out;
	zlib->avail_out = (uInt)buffers->out_left;
	result = inflate(zlib, Z_NO_FLUSH);
	buffers->in_left = zlib->avail_in;
	buffers->out_left = zlib->avail_out;
	if (result == Z_STREAM_END)
		return inflateReset(zlib) == Z_OK;
	return result == Z_OK || result == Z_BUF_ERROR ? 0 : -EBADMSG;
}

static int step_xz(lzma_stream *xz, struct unpack_buffers *buffers)
{
	lzma_ret result;

	xz->next_in = buffers->in;
	xz->avail_in = buffers->in_left;
	xz->next_out = buffers->out;
	xz->avail_out = buffers->out_left;
	result = lzma_code(xz, buffers->last ? LZMA_FINISH : LZMA_RUN);
	buffers->in_left = xz->avail_in;
	buffers->out_left = xz->avail_out;
	if (result == LZMA_OK || result == LZMA_BUF_ERROR || result == LZMA_STREAM_END)
		return result == LZMA_STREAM_END;
	return result == LZMA_MEMLIMIT_ERROR ? -ENOMEM : -EBADMSG;
}

static int step_zstd(ZSTD_DCtx *zstd, struct unpack_buffers *buffers)
{
	ZSTD_inBuffer in = { buffers->in, buffers->in_left, 0 };
	ZSTD_outBuffer out = { buffers->out, buffers->out_left, 0 };
	size_t result = ZSTD_decompressStream(zstd, &out, &in);

	buffers->in_left -= in.pos;
	buffers->out_left -= out.pos;
	if (!ZSTD_isError(result))
		return !result;
	return ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge ? -ENOMEM :
										       -EBADMSG;
}

static int step_library(struct unpack *unpack, struct unpack_buffers *buffers)
{
	if (unpack->format == UNPACK_GZIP)
		return step_zlib(&unpack->zlib, buffers);
	if (unpack->format == UNPACK_XZ)
		return step_xz(&unpack->xz, buffers);
	return step_zstd(unpack->zstd, buffers);
}

int unpack_step(struct unpack *unpack, struct unpack_buffers *buffers, struct problem *problem)
{
	static const char *const tools[] = {
		[UNPACK_GZIP] = "gzip", [UNPACK_XZ] = "xz", [UNPACK_ZSTD] = "zstd"
	};
	const char *tool = tools[unpack->format];
	size_t used = buffers->in_left, made = buffers->out_left;
	int result;

	if (unpack->between_streams && !buffers->in_left)
		return buffers->last;
	result = step_library(unpack, buffers);
	unpack->between_streams = result > 0;
	used -= buffers->in_left;
	made -= buffers->out_left;
	buffers->in += used;
	buffers->out += made;
	unpack->packed += used;
	unpack->unpacked += made;
	if (result == -ENOMEM)
		return problem_set(problem, -EFBIG,
				   "the %s data needs more than the limit of %zu MiB of memory to "
				   "unpack; unpack it with %s first",
				   tool, WINDOW_MAX / MIB, tool);
	if (unpack->unpacked > MIN(UNPACK_MAX, unpack_allowance(unpack->packed)))
		return problem_set(problem, -EFBIG,
				   "the %s data unpacks past the limit, which is %d times its size "
				   "and at most %" PRIu64 " GiB; if you trust it, unpack it with "
				   "%s first",
				   tool, UNPACK_RATIO_MAX, UNPACK_MAX / KIB / MIB, tool);
	if (result < 0 || (!result && !used && !made && buffers->last))
		return problem_set(problem, -EBADMSG,
				   "the %s data is %s byte %" PRIu64 "; copy the file again", tool,
				   result ? "damaged before" : "cut short at", unpack->packed);
	return 0;
}
