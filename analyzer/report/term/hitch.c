#include "analyzer/report/term/hitch.h"

#include <string.h>

#include "analyzer/report/model/stack.h"
#include "analyzer/report/term/sections.h"

#define WIDEST_NAME 24
/* Where lines are scarce, steps and lanes under this share of the time axis are left out. */
#define NOTABLE_SHARE 0.01

unsigned int activity_tone(enum activity activity)
{
	static const unsigned int tones[ACTIVITY_COUNT] = {
		[ACTIVITY_CPU] = TONE_GUEST,	    [ACTIVITY_CPU_WAIT] = TONE_YELLOW,
		[ACTIVITY_THROTTLED] = TONE_YELLOW, [ACTIVITY_IO] = TONE_BLUE,
		[ACTIVITY_STOPPED] = TONE_RED,	    [ACTIVITY_HOST] = TONE_HOST,
		[ACTIVITY_VM_PAUSE] = TONE_HOST,    [ACTIVITY_BLOCKED] = TONE_BROWN,
		[ACTIVITY_MEMORY] = TONE_ORANGE,    [ACTIVITY_SLEEPING] = TONE_DIM,
		[ACTIVITY_UNKNOWN] = TONE_PLAIN,
	};

	return tones[activity];
}

/* The step of @lane that fills most of the time from @from_ns to @to_ns, or NULL. */
static const struct path_step *step_within(const struct hitch_path *path, unsigned int lane,
					   double from_ns, double to_ns)
{
	const struct path_step *best = NULL;
	double best_ns = 0;

	for (const struct path_step *step = path->steps; step < path->steps + path->step_count;
	     step++) {
		double overlap_ns = fmin(to_ns, step->offset_ns + step->duration_ns) -
				    fmax(from_ns, step->offset_ns);

		if (step->lane == lane && overlap_ns > best_ns) {
			best = step;
			best_ns = overlap_ns;
		}
	}
	return best;
}

static void draw_lane(struct sheet *sheet, const struct hitch_path *path, unsigned int lane,
		      unsigned int width)
{
	for (unsigned int x = 0; x < width; x++) {
		const struct path_step *step = step_within(path, lane, path->span_ns * x / width,
							   path->span_ns * (x + 1) / width);

		/* Without colour, the shape still tells what the line's words refer to. */
		if (step)
			sheet_repeat(sheet, activity_tone(step->activity),
				     step->activity == path->lanes[lane].main ? SYMBOL_FULL :
										SYMBOL_HOLLOW,
				     1);
		else
			sheet_repeat(sheet, TONE_DIM, SYMBOL_TRACK, 1);
	}
}

/* How many lanes are busier than @lane. Of two equal ones, the earlier counts as busier. */
static unsigned int lane_rank(const struct hitch_path *path, unsigned int lane)
{
	unsigned int rank = 0;

	for (unsigned int i = 0; i < path->lane_count; i++)
		rank += path->lanes[i].main_ns > path->lanes[lane].main_ns ||
			(path->lanes[i].main_ns == path->lanes[lane].main_ns && i < lane);
	return rank;
}

static struct label lane_summary(const struct path_lane *lane)
{
	return label_printf(" %7s %s", value_format(lane->main_ns, UNIT_NS).s,
			    activities[lane->main].words);
}

static unsigned int names_width(const struct sheet *sheet, const struct scope *scope,
				const struct hitch_path *path)
{
	unsigned int widest = 0;

	for (unsigned int i = 0; i < path->lane_count; i++) {
		unsigned int width =
			sheet_measure(sheet, words_lane(scope, path->lanes[i].first_step).s);

		widest = MAX(widest, width);
	}
	return MIN(widest, WIDEST_NAME);
}

void section_lanes(struct sheet *sheet, const struct scope *scope, const json_t *hitch,
		   unsigned int most)
{
	unsigned int left, right = 0, hidden = 0, width;
	struct hitch_path path;

	hitch_path_read(&path, hitch);
	if (!path.lane_count)
		return;
	left = names_width(sheet, scope, &path) + 1;
	for (unsigned int i = 0; i < path.lane_count; i++)
		right = MAX(right, (unsigned int)strlen(lane_summary(&path.lanes[i]).s));
	width = (unsigned int)excess(sheet->columns, left + right);
	for (unsigned int i = 0; i < path.lane_count; i++) {
		unsigned int rank = lane_rank(&path, i);

		if (rank >= most || (most < PATH_MAX_STEPS && rank &&
				     path.lanes[i].main_ns < NOTABLE_SHARE * path.span_ns)) {
			hidden++;
			continue;
		}
		sheet_left(sheet, rank ? TONE_PLAIN : TONE_BOLD,
			   words_lane(scope, path.lanes[i].first_step).s, left - 1);
		sheet_pad(sheet, TONE_PLAIN, left);
		draw_lane(sheet, &path, i, width);
		sheet_put(sheet, activity_tone(path.lanes[i].main), lane_summary(&path.lanes[i]).s);
		sheet_newline(sheet);
	}
	sheet_left(sheet, TONE_DIM, hidden ? label_printf("+%u more", hidden).s : "", left);
	draw_axis(sheet, hitch_path_axis(&path), width);
	sheet_newline(sheet);
}

static void list_steps(struct sheet *sheet, const struct scope *scope, const json_t *hitch)
{
	struct hitch_path path;
	unsigned int names, hidden = 0;

	hitch_path_read(&path, hitch);
	if (!path.step_count)
		return;
	names = MAX(names_width(sheet, scope, &path), strlen("Thread"));
	sheet_newline(sheet);
	sheet_wrap(
		sheet, TONE_DIM,
		label_printf("%7s  %7s  %-*s  %s", "After", "For", (int)names, "Thread", "Was").s);
	for (const struct path_step *step = path.steps; step < path.steps + path.step_count;
	     step++) {
		if (step->duration_ns < NOTABLE_SHARE * path.span_ns) {
			hidden++;
			continue;
		}
		sheet_put(sheet, TONE_PLAIN,
			  label_printf("%7s  %7s  ", value_format(step->offset_ns, UNIT_NS).s,
				       value_format(step->duration_ns, UNIT_NS).s)
				  .s);
		sheet_left(sheet, TONE_PLAIN, words_lane(scope, step->item).s, names);
		sheet_put(sheet, TONE_PLAIN, "  ");
		sheet_wrap(sheet, activity_tone(step->activity), words_step(scope, step->item).s);
	}
	if (hidden)
		sheet_wrap(sheet, TONE_DIM,
			   label_printf("Steps under 1%% of the time, left out: %u", hidden).s);
}

void section_stack_line(struct sheet *sheet, const struct scope *scope, const json_t *hitch)
{
	struct label stack = words_stack(scope, hitch);

	if (!*stack.s)
		return;
	sheet_put(sheet, TONE_DIM,
		  label_printf("%s in ", value_string(json_array_get(value_at(hitch, "stacks"), 0),
						      "name", "-"))
			  .s);
	sheet_put(sheet, TONE_PLAIN, stack.s);
	sheet_newline(sheet);
}

static void list_stack(struct sheet *sheet, const struct scope *scope,
		       const struct profile *profile)
{
	struct label resolver;

	sheet_newline(sheet);
	section_field(sheet, "Stack", TONE_BOLD, profile_title(profile).s);
	for (size_t level = profile_depth(profile->top); level--;) {
		const json_t *frame = profile_frame(profile->top, level);
		struct label name = words_frame(scope, frame),
			     file = words_frame_file(scope, frame);
		double share = profile_share(profile, level);

		sheet_right(sheet, TONE_DIM,
			    profile->samples > 1 ? value_format(share, UNIT_SHARE).s : "",
			    SECTION_FIELD_INDENT - 2);
		sheet_pad(sheet, TONE_PLAIN, SECTION_FIELD_INDENT);
		if (sheet_measure(sheet, name.s) + sheet_measure(sheet, file.s) >
		    sheet_room(sheet)) {
			sheet_wrap(sheet, TONE_PLAIN, label_printf("%s%s", name.s, file.s).s);
			continue;
		}
		sheet_put(sheet, TONE_PLAIN, name.s);
		sheet_wrap(sheet, TONE_DIM, file.s);
	}
	section_field(sheet, "The rest", TONE_PLAIN, profile_others(profile).s);
	for (size_t i = 0; *(resolver = profile_resolver(profile, i)).s; i++) {
		section_field(sheet, "", TONE_DIM, i ? "" : PROFILE_RESOLVER_WORDS);
		section_field(sheet, "", TONE_DIM, resolver.s);
	}
}

void section_hitch(struct sheet *sheet, const struct scope *scope, const json_t *hitch)
{
	struct profile profile;

	sheet_wrap(sheet, TONE_PLAIN, value_string(hitch, "text", words_activity(scope, hitch).s));
	section_lanes(sheet, scope, hitch, PATH_MAX_STEPS);
	for (const struct hitch_field *field = hitch_fields; field->label; field++)
		section_field(sheet, field->label, TONE_PLAIN, field->words(scope, hitch).s);
	for (size_t i = 0; profile_read(&profile, hitch, i); i++)
		list_stack(sheet, scope, &profile);
	list_steps(sheet, scope, hitch);
}
