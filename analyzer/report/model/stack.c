#include "analyzer/report/model/stack.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/report/model/hitch.h"
#include "shared/text.h"

/* More threads and files than a hitch has in practice. An edited file may have any number. */
#define PROFILES_MAX 8
#define RESOLVERS_MAX 8
#define MOST_OTHERS 4

size_t profile_depth(const json_t *stack)
{
	return MIN(value_length(stack, "frames"), PROFILE_MAX_DEPTH);
}

const json_t *profile_frame(const json_t *stack, size_t level)
{
	size_t depth = profile_depth(stack);

	return level < depth ? json_array_get(value_at(stack, "frames"), depth - 1 - level) : NULL;
}

double profile_samples(const json_t *stack)
{
	return fmax(value_number(stack, "samples"), 1);
}

static bool lacks_symbol(const json_t *frame)
{
	return !value_string(frame, "function", NULL) && value_amount(frame, "offset") > 0;
}

static int compare_frames(const json_t *a, const json_t *b)
{
	double x = lacks_symbol(a) ? value_amount(a, "offset") : 0;
	double y = lacks_symbol(b) ? value_amount(b, "offset") : 0;
	int order = strcmp(value_string(a, "function", ""), value_string(b, "function", ""));

	if (!order)
		order = strcmp(value_string(a, "file", ""), value_string(b, "file", ""));
	return order ? order : (x > y) - (x < y);
}

/* How many frames, from the outermost in, the two have in common. */
static size_t common_depth(const json_t *a, const json_t *b)
{
	size_t level = 0, depth = MIN(profile_depth(a), profile_depth(b));

	while (level < depth && !compare_frames(profile_frame(a, level), profile_frame(b, level)))
		level++;
	return level;
}

static int compare_stacks(const void *left, const void *right)
{
	const json_t *a = *(const json_t *const *)left, *b = *(const json_t *const *)right;
	size_t level = common_depth(a, b);

	return compare_frames(profile_frame(a, level), profile_frame(b, level));
}

static bool same_profile(const json_t *a, const json_t *b)
{
	return value_amount(a, "tid") == value_amount(b, "tid") &&
	       value_is(a, "state", value_string(b, "state", ""));
}

bool profile_read(struct profile *profile, const json_t *hitch, size_t index)
{
	const json_t *stacks = value_at(hitch, "stacks"), *stack, *tops[PROFILES_MAX];
	size_t i, count = 0;

	*profile = (struct profile){ 0 };
	json_array_foreach(stacks, i, stack) {
		size_t at = 0;

		while (at < count && !same_profile(tops[at], stack))
			at++;
		if (at == PROFILES_MAX || !profile_depth(stack))
			continue;
		if (at == count)
			tops[count++] = stack;
		if (at != index)
			continue;
		profile->top = tops[at];
		profile->samples += profile_samples(stack);
		if (profile->count == ARRAY_SIZE(profile->stacks))
			continue;
		profile->stacks[profile->count++] = stack;
		profile->depth = MAX(profile->depth, profile_depth(stack));
	}
	qsort(profile->stacks, profile->count, sizeof(const json_t *), compare_stacks);
	for (i = 0; i < profile->count; i++) {
		profile->shared_with_top[i] = common_depth(profile->stacks[i], profile->top);
		profile->shared_with_previous[i] =
			i ? common_depth(profile->stacks[i], profile->stacks[i - 1]) : 0;
	}
	return profile->count;
}

struct label profile_title(const struct profile *profile)
{
	struct label thread = words_lane(NULL, profile->top);

	if (value_is(profile->top, "state", "waiting"))
		return label_printf("%s, waiting", thread.s);
	return label_printf("%s, running: %s sample%s", thread.s,
			    value_format(profile->samples, UNIT_COUNT).s,
			    profile->samples == 1 ? "" : "s");
}

double profile_share(const struct profile *profile, size_t level)
{
	double samples = 0;

	for (size_t i = 0; i < profile->count; i++)
		if (profile->shared_with_top[i] > level)
			samples += profile_samples(profile->stacks[i]);
	return samples / profile->samples;
}

static const json_t *innermost(const json_t *stack)
{
	return json_array_get(value_at(stack, "frames"), 0);
}

struct label profile_others(const struct profile *profile)
{
	double samples[ARRAY_SIZE(profile->stacks)] = { 0 };
	struct label text = { "" };

	/* A function's samples gather at the first stack that ends in it. */
	for (size_t i = 0; i < profile->count; i++) {
		size_t first = 0;

		while (compare_frames(innermost(profile->stacks[first]),
				      innermost(profile->stacks[i])))
			first++;
		if (profile->stacks[i] != profile->top)
			samples[first] += profile_samples(profile->stacks[i]);
	}
	for (int shown = 0; shown < MOST_OTHERS; shown++) {
		size_t most = 0;

		for (size_t i = 0; i < profile->count; i++)
			most = samples[i] > samples[most] ? i : most;
		if (samples[most] == 0)
			break;
		words_append(
			&text,
			label_printf("%s %s", words_frame(NULL, innermost(profile->stacks[most])).s,
				     value_format(samples[most] / profile->samples, UNIT_SHARE).s)
				.s);
		samples[most] = 0;
	}
	return text;
}

static bool lacks_symbol_in(const json_t *frame, const char *file)
{
	return lacks_symbol(frame) && value_is(frame, "file", file);
}

static struct label resolver_for(const json_t *frames, const json_t *first)
{
	const char *file = value_string(first, "file", ""),
		   *id = value_string(first, "build_id", "");
	struct label text = label_printf("addr2line -Cfe %s", text_for_shell(file));
	const json_t *frame;
	size_t i;

	json_array_foreach(frames, i, frame)
		if (i < PROFILE_MAX_DEPTH && lacks_symbol_in(frame, file) &&
		    strlen(text.s) < sizeof(text.s) / 2)
			text = label_printf("%s %#llx", text.s,
					    (unsigned long long)value_amount(frame, "offset"));
	if (*id && text_for_shell(id) == id)
		text = label_printf("%s  # build id %s", text.s, id);
	return text;
}

struct label profile_resolver(const struct profile *profile, size_t index)
{
	const json_t *frames = value_at(profile->top, "frames");

	for (size_t i = 0; index < RESOLVERS_MAX && i < profile_depth(profile->top); i++) {
		const json_t *frame = json_array_get(frames, i);
		size_t first = 0;

		while (first < i && !lacks_symbol_in(json_array_get(frames, first),
						     value_string(frame, "file", "")))
			first++;
		if (lacks_symbol(frame) && first == i && !index--)
			return resolver_for(frames, frame);
	}
	return (struct label){ "" };
}

struct label words_frame(const struct scope *scope, const json_t *item)
{
	const char *file = value_string(item, "file", "unknown");

	if (lacks_symbol(item))
		return label_printf("%s+%#llx", file,
				    (unsigned long long)value_amount(item, "offset"));
	return label_printf("%s", value_string(item, "function", file));
}

struct label words_frame_file(const struct scope *scope, const json_t *item)
{
	const char *file = value_string(item, "file", "");

	if (!value_string(item, "function", NULL) || !*file)
		return (struct label){ "" };
	return label_printf(*file == '[' ? " %s" : " (%s)", file);
}

struct label words_stack(const struct scope *scope, const json_t *item)
{
	const json_t *stack = json_array_get(value_at(item, "stacks"), 0), *frame;
	struct label text = { "" };
	size_t i;

	/* The kernel's frames say only how a thread sleeps, and would fill the line. */
	value_foreach_drawn(value_at(stack, "frames"), i, frame)
		if (!value_is(stack, "state", "waiting") || !value_is(frame, "file", "[kernel]"))
			text = label_printf("%s%s%s", text.s, *text.s ? " < " : "",
					    words_frame(scope, frame).s);
	return text;
}
