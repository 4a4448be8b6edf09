#include "analyzer/stacks/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/text.h"

/* So that two names fit in a sentence. */
#define NAME_ROOM 100

/* A frame in one of a thread's stacks. */
struct spot {
	const struct stack *stack; /* NULL: nowhere */
	unsigned int index;
};

static PRINTF_LIKE(1) struct stack_words words(const char *format, ...)
{
	char bytes[sizeof(struct stack_words)];
	struct stack_words result;
	va_list args;

	va_start(args, format);
	vsnprintf(bytes, sizeof(bytes), format, args);
	va_end(args);
	text_escape(result.s, sizeof(result.s), bytes);
	return result;
}

struct stack_words stack_frame_name(const struct stack_frame *frame)
{
	if (frame->function[0])
		return words("%s", frame->function);
	return frame->offset ? words("%s+%#" PRIx64, frame->file, frame->offset) :
			       words("%s", frame->file);
}

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
		starts++;
	return *starts;
}

/* The kernel and the languages' own libraries say how a program waits or works, and not why. */
static bool is_runtime(const struct stack_frame *frame)
{
	static const char *const files[] = {
		STACK_KERNEL_FILE, "[vdso]",	"libc.so", "libc-2.",  "ld-",
		"libpthread",	   "libstdc++", "libc++",  "libgcc_s", NULL
	};
	/* These are compiled or linked into the program's own file. */
	static const char *const functions[] = { "__",	   "_start",  "pthread_", "std::",
						 "core::", "alloc::", NULL };

	return starts_with_any(frame->file, files) || starts_with_any(frame->function, functions);
}

static const struct stack_frame *frame_at(struct spot spot)
{
	return &spot.stack->frames[spot.index]->frame;
}

static bool is_kernel(struct spot spot)
{
	return !strcmp(frame_at(spot)->file, STACK_KERNEL_FILE);
}

/* The first frame from @spot outwards that is the program's own, or nowhere. */
static struct spot own_frame(struct spot spot)
{
	for (; spot.index < spot.stack->depth; spot.index++)
		if (!is_runtime(frame_at(spot)))
			return spot;
	return (struct spot){ 0 };
}

/* A stripped library names only its entry points, and one of those says more than an offset. */
static struct spot named_frame(struct spot spot)
{
	for (struct spot outer = spot;
	     outer.stack && !strcmp(frame_at(outer)->file, frame_at(spot)->file);
	     outer = own_frame((struct spot){ outer.stack, outer.index + 1 }))
		if (frame_at(outer)->function[0])
			return outer;
	return spot;
}

/* Gives each frame the samples of the stacks that it is in. Returns the total. */
static uint64_t count_samples(struct hitch_stacks list)
{
	uint64_t total = 0;

	for (const struct hitch_stack *item = list.items; item < list.items + list.count; item++)
		for (unsigned int i = 0; i < item->stack->depth; i++) {
			item->stack->frames[i]->samples = 0;
			item->stack->frames[i]->counted_for = NULL;
		}
	for (const struct hitch_stack *item = list.items; item < list.items + list.count; item++) {
		total += item->samples;
		for (unsigned int i = 0; i < item->stack->depth; i++) {
			struct known_frame *frame = item->stack->frames[i];

			frame->samples += frame->counted_for == item ? 0 : item->samples;
			frame->counted_for = item;
		}
	}
	return total;
}

static uint64_t samples_at(struct spot spot)
{
	return spot.stack->frames[spot.index]->samples;
}

/* Of the runtime, only the function that the program called counts, unless there is no other. */
static struct spot innermost_with_most(const struct stack *stack, uint64_t total)
{
	struct spot own = own_frame((struct spot){ stack, 0 }), called = { stack, own.index - 1 };

	if (!own.stack) {
		for (struct spot spot = { stack, 0 }; spot.index < stack->depth; spot.index++)
			if (2 * samples_at(spot) > total && frame_at(spot)->function[0])
				return spot;
		return own;
	}
	if (own.index && 2 * samples_at(own) > total && frame_at(called)->function[0] &&
	    !is_kernel(called) && 2 * samples_at(called) > total)
		return called;
	while (own.stack && 2 * samples_at(own) <= total)
		own = own_frame((struct spot){ stack, own.index + 1 });
	return own;
}

/* The odd stack with none of the program's frames, as at its exit, must not speak for the rest. */
static bool tells_more(struct spot a, struct spot b)
{
	if (!own_frame(a).stack != !own_frame(b).stack)
		return own_frame(a).stack;
	return samples_at(a) < samples_at(b);
}

/* The most specific function that has more than half of the samples, with what it calls. */
static struct spot hottest(struct hitch_stacks list, uint64_t total)
{
	struct spot best = { 0 };

	for (size_t i = 0; i < list.count; i++) {
		struct spot spot = innermost_with_most(list.items[i].stack, total);

		if (spot.stack && (!best.stack || tells_more(spot, best)))
			best = spot;
	}
	return best;
}

/* The code that used the library, if it has a name; or else the nearest caller that has one. */
static struct spot caller_of(struct spot callee, uint64_t total)
{
	struct spot spot = callee, nearest = { 0 };

	if (is_runtime(frame_at(callee)))
		return named_frame(own_frame(callee));
	while ((spot = own_frame((struct spot){ spot.stack, spot.index + 1 })).stack) {
		const struct stack_frame *frame = frame_at(spot);

		if (!frame->function[0] || frame == frame_at(callee) ||
		    2 * samples_at(spot) <= total)
			continue;
		if (strcmp(frame->file, frame_at(callee)->file) != 0)
			return spot;
		nearest = nearest.stack ? nearest : spot;
	}
	return nearest;
}

static struct hitch_stacks select_state(const struct stacks *stacks, const struct hitch *hitch,
					int32_t tid, bool waiting)
{
	struct hitch_stacks list =
		tid ? stacks_select(stacks, hitch, tid) : (struct hitch_stacks){ 0 };
	size_t count = 0;

	for (size_t i = 0; i < list.count; i++)
		if (list.items[i].about->waiting == waiting)
			list.items[count++] = list.items[i];
	list.count = count;
	return list;
}

/* "inflate (libz)". The program's own file goes without saying. */
static struct stack_words name_with_library(struct spot spot)
{
	const struct stack_frame *frame = frame_at(spot);
	const char *suffix = strstr(frame->file, ".so");

	if (frame->function[0] && is_kernel(spot))
		return words("%.*s (kernel)", NAME_ROOM, frame->function);
	if (frame->function[0] && suffix)
		return words("%.*s (%.*s)", NAME_ROOM, frame->function, (int)(suffix - frame->file),
			     frame->file);
	return words("%.*s", NAME_ROOM, stack_frame_name(frame).s);
}

struct stack_words stacks_running_in(const struct stacks *stacks, const struct hitch *hitch,
				     int32_t tid)
{
	struct hitch_stacks list = select_state(stacks, hitch, tid, false);
	uint64_t total = count_samples(list);
	struct spot spot = named_frame(hottest(list, total)), caller;

	free(list.items);
	if (!spot.stack)
		return words("%s", "");
	caller = caller_of(spot, total);
	if (!caller.stack)
		return name_with_library(spot);
	return words("%s, called from %.*s", name_with_library(spot).s, NAME_ROOM,
		     stack_frame_name(frame_at(caller)).s);
}

static struct spot waiting_spot(const struct stacks *stacks, const struct hitch *hitch, int32_t tid)
{
	struct hitch_stacks list = select_state(stacks, hitch, tid, true);
	struct spot spot = { list.count ? list.items[0].stack : NULL, 0 };

	free(list.items);
	return spot.stack ? own_frame(spot) : spot;
}

struct stack_words stacks_waiting_in(const struct stacks *stacks, const struct hitch *hitch,
				     int32_t tid)
{
	struct spot spot = waiting_spot(stacks, hitch, tid);

	return words("%.*s", NAME_ROOM, spot.stack ? stack_frame_name(frame_at(spot)).s : "");
}

struct stack_words stacks_advice(const struct stacks *stacks, const struct hitch *hitch,
				 int32_t tid)
{
	static const char *const reasons[STACK_FAILURES] = {
		[STACK_UNSAMPLED] =
			"the thread was not sampled, which happens only while frames or "
			"input flow",
		[STACK_UNMAPPED] = "its process exited or ran another program too soon, or its "
				   "memory may not be read",
		[STACK_BAD_FILE] = "the file of its code could not be opened, or is not valid ELF",
		[STACK_NO_HELPER] = "the helper that reads its files was killed, or passed its "
				    "limits on time and memory",
		[STACK_BUSY] = "too many stacks were waiting to be unwound",
	};
	struct hitch_stacks list = select_state(stacks, hitch, tid, false);
	struct spot spot =
		list.count ? hottest(list, count_samples(list)) : waiting_spot(stacks, hitch, tid);
	const struct stack_frame *frame;

	spot = spot.stack && own_frame(spot).stack ? own_frame(spot) : spot;
	frame = spot.stack ? frame_at(spot) : NULL;
	free(list.items);
	if (frame && frame->function[0])
		return words("%s", "");
	if (frame && frame->offset && (frame->build_id[0] || list.failure != STACK_BAD_FILE))
		return words("The code at %s has no symbol: install that file's debug symbols, or "
			     "run addr2line -Cfe %s %#" PRIx64 " on an unstripped copy%s%s.",
			     stack_frame_name(frame).s, text_for_shell(frame->file), frame->offset,
			     frame->build_id[0] ? " with the build id " : "", frame->build_id);
	if (list.failure)
		return words("The function is unknown: %s.", reasons[list.failure]);
	return words("%s", "");
}

struct stack_words stacks_absence(const struct stacks *stacks)
{
	if (stacks->sampling.installed)
		return words("%s", "");
	return words("Hitches name no function, since stacks were not sampled: %s.",
		     stacks->sampling.reason[0] ? stacks->sampling.reason :
						  "only vgpumon --live samples them");
}
