/* A hitch's stacks, as every view shows them. */
#pragma once

#include "analyzer/report/model/words.h"

/* Of a deeper stack, only the innermost frames are shown. vgpumon unwinds no more than 80. */
#define PROFILE_MAX_DEPTH 128

/* The stacks of one thread in one state. It points into the hitch. */
struct profile {
	const json_t *top; /* the most sampled stack */
	/* Sorted from the outermost frame in, so stacks that share callers are neighbours. */
	const json_t *stacks[VALUE_MAX_DRAWN];
	/* For each, how many frames from the outermost in it has in common with another. */
	size_t shared_with_top[VALUE_MAX_DRAWN], shared_with_previous[VALUE_MAX_DRAWN];
	size_t count, depth;
	double samples;
};

/* Reads the hitch's profile number @index, the most sampled first. False past the last. */
bool profile_read(struct profile *profile, const json_t *hitch, size_t index);
/* "asset-loader (203), running: 31 samples" */
struct label profile_title(const struct profile *profile);
/* The share of the samples that were in frame @level of the top stack, or in what that called. */
double profile_share(const struct profile *profile, size_t level);
/* The functions that the other stacks were in: "memcpy 6.5%, crc32 3.2%", or "". */
struct label profile_others(const struct profile *profile);
/*
 * The command that names the frames with no symbol in a file of the most sampled stack, for the
 * file number @index of those that have any; "" past the last.
 */
struct label profile_resolver(const struct profile *profile, size_t index);
#define PROFILE_RESOLVER_WORDS "To name the frames with no symbol, run this on unstripped files:"

size_t profile_depth(const json_t *stack);
/* Level 0 is the outermost frame. NULL past the innermost. */
const json_t *profile_frame(const json_t *stack, size_t level);
/* At least 1, since a waiting thread's stack is read and not sampled. */
double profile_samples(const json_t *stack);

words_fn words_frame; /* "inflate", or with no symbol "libz.so.1+0x9c40" */
words_fn words_frame_file; /* " (libz.so.1)", " [kernel]", or "" if words_frame() has it */
words_fn words_stack; /* of a hitch, its most sampled: "inflate < load_level < main", or "" */
