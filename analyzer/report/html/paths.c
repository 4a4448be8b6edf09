#include "analyzer/report/html/paths.h"

#include "analyzer/report/html/flame.h"
#include "analyzer/report/html/markup.h"

/* A step gets its words inside its bar if it fills this share of the time axis. */
#define WORDED_STEP_SHARE 0.25

static void write_step(FILE *out, const struct scope *scope, const struct hitch_path *path,
		       const struct path_step *step)
{
	struct label text = label_printf("%s, %s", words_step(scope, step->item).s,
					 value_format(step->duration_ns, UNIT_NS).s);

	fprintf(out, "<i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\" title=\"",
		markup_activity(step->activity).s, 100 * step->offset_ns / path->span_ns,
		100 * step->duration_ns / path->span_ns);
	markup_text(out, text.s);
	fputs("\">", out);
	markup_text(out, step->duration_ns >= WORDED_STEP_SHARE * path->span_ns ? text.s : "");
	fputs("</i>", out);
}

static void write_lanes(FILE *out, const struct scope *scope, const struct hitch_path *path)
{
	struct axis axis = hitch_path_axis(path);
	struct ticks ticks = axis_ticks(&axis, 6);
	bool drawn[ACTIVITY_COUNT] = { false };

	fputs("<div class=\"lanes\">\n", out);
	for (unsigned int lane = 0; lane < path->lane_count; lane++) {
		markup_element(out, "b", NULL, words_lane(scope, path->lanes[lane].first_step).s);
		fputs("<p class=\"lane\">", out);
		for (unsigned int i = 0; i < path->step_count; i++) {
			if (path->steps[i].lane == lane)
				write_step(out, scope, path, &path->steps[i]);
			drawn[path->steps[i].activity] = true;
		}
		fputs("</p>\n", out);
	}
	fputs("<p class=\"ruler\">", out);
	for (unsigned int i = 0; i < ticks.count; i++)
		fprintf(out, "<span style=\"left:%.2f%%\">%s</span>", 100 * ticks.at[i].share,
			ticks.at[i].label.s);
	fputs("</p></div>\n<p class=\"legend\">"
	      "<em>what the frame was waiting for, moment by moment</em>",
	      out);
	for (enum activity i = 0; i < ACTIVITY_COUNT; i++)
		if (drawn[i])
			markup_element(out, "span", markup_activity(i).s, activities[i].words);
	fputs("</p>\n", out);
}

static void write_steps(FILE *out, const struct scope *scope, const struct hitch_path *path)
{
	fputs("<details><summary>Step by step</summary><table><thead><tr>"
	      "<th class=\"number\">After</th><th class=\"number\">For</th>"
	      "<th>Thread</th><th>Was</th></tr></thead><tbody>\n",
	      out);
	for (const struct path_step *step = path->steps; step < path->steps + path->step_count;
	     step++) {
		fputs("<tr>", out);
		markup_element(out, "td", "number", value_format(step->offset_ns, UNIT_NS).s);
		markup_element(out, "td", "number", value_format(step->duration_ns, UNIT_NS).s);
		markup_element(out, "td", NULL, words_lane(scope, step->item).s);
		markup_element(out, "td", NULL, words_step(scope, step->item).s);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></details>\n", out);
}

static void write_path(FILE *out, const struct scope *scope, const json_t *hitch, const char *id,
		       const char *title)
{
	struct hitch_path path;

	hitch_path_read(&path, hitch);
	fprintf(out, "<article id=\"%s\" class=\"path %s\"><header>", id,
		markup_activity(activity_of(hitch)).s);
	markup_element(out, "span", "badge", title);
	markup_element(out, "b", NULL, words_hitch_title(scope, hitch).s);
	fputs("</header>", out);
	markup_element(out, "p", "message",
		       value_string(hitch, "text", words_activity(scope, hitch).s));
	if (path.step_count)
		write_lanes(out, scope, &path);
	fputs("<dl>", out);
	for (const struct hitch_field *field = hitch_fields; field->label; field++)
		markup_term(out, field->label, field->words(scope, hitch).s);
	fputs("</dl>", out);
	flame_write(out, hitch);
	if (path.step_count)
		write_steps(out, scope, &path);
	fputs("</article>\n", out);
}

void paths_write(FILE *out, const struct scope *scope)
{
	const json_t *streams = value_at(scope->view, "streams"), *item;
	size_t i;

	hitch_foreach(scope, i, item)
		write_path(out, scope, item, label_printf("hitch-%zu", i + 1).s,
			   i ? "Hitch" : "Worst hitch");
	value_foreach_drawn(streams, i, item)
		if (stream_slowest_frame(scope, item))
			write_path(out, scope, stream_slowest_frame(scope, item),
				   label_printf("slowest-%zu", i + 1).s, "Slowest frame");
}
