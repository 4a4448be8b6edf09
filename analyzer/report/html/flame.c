#include "analyzer/report/html/flame.h"

#include "analyzer/report/html/markup.h"
#include "analyzer/report/model/stack.h"

/* Each file has a tint, so that the borders between libraries show. */
static unsigned int tint_of(const json_t *frame)
{
	unsigned int hash = 0;

	for (const char *at = value_string(frame, "file", ""); *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	return hash % 360;
}

static void write_box(FILE *out, const json_t *frame, double left, double share)
{
	struct label name = words_frame(NULL, frame);

	fprintf(out, "<i style=\"left:%.2f%%;width:%.2f%%;--tint:%u\" title=\"%s: ", 100 * left,
		100 * share, tint_of(frame), value_format(share, UNIT_SHARE).s);
	markup_text(out, name.s);
	markup_text(out, words_frame_file(NULL, frame).s);
	fputs("\">", out);
	markup_text(out, name.s);
	fputs("</i>", out);
}

/* A box for each run of stacks that agree down to @level. */
static void write_level(FILE *out, const struct profile *profile, size_t level)
{
	double before = 0;

	fputs("<p>", out);
	for (size_t i = 0; i < profile->count;) {
		const json_t *first = profile->stacks[i];
		double samples = 0;

		do
			samples += profile_samples(profile->stacks[i++]);
		while (i < profile->count && profile->shared_with_previous[i] > level);
		if (profile_frame(first, level))
			write_box(out, profile_frame(first, level), before / profile->samples,
				  samples / profile->samples);
		before += samples;
	}
	fputs("</p>\n", out);
}

static void write_list(FILE *out, const struct profile *profile)
{
	struct label resolver;

	fputs("<details><summary>The most sampled stack, as text</summary><table><tbody>\n", out);
	for (size_t level = profile_depth(profile->top); level--;) {
		const json_t *frame = profile_frame(profile->top, level);

		fputs("<tr>", out);
		markup_element(out, "td", "number",
			       value_format(profile_share(profile, level), UNIT_SHARE).s);
		fputs("<td>", out);
		markup_element(out, "code", NULL, words_frame(NULL, frame).s);
		markup_element(out, "span", "note", words_frame_file(NULL, frame).s);
		fputs("</td></tr>\n", out);
	}
	fputs("</tbody></table>", out);
	if (*profile_resolver(profile, 0).s)
		markup_element(out, "p", "note", PROFILE_RESOLVER_WORDS);
	for (size_t i = 0; *(resolver = profile_resolver(profile, i)).s; i++)
		markup_element(out, "pre", NULL, resolver.s);
	fputs("</details>", out);
}

void flame_write(FILE *out, const json_t *hitch)
{
	struct profile profile;

	fputs("<div class=\"profiles\">", out);
	for (size_t i = 0; profile_read(&profile, hitch, i); i++) {
		fputs("<div class=\"profile\">", out);
		markup_element(out, "b", NULL, profile_title(&profile).s);
		markup_element(out, "span", "note",
			       profile.samples > 1 ? "callers below; the wider, the more samples" :
						     "callers below");
		fputs("<div class=\"flame\">\n", out);
		for (size_t level = profile.depth; level--;)
			write_level(out, &profile, level);
		fputs("</div>", out);
		write_list(out, &profile);
		fputs("</div>\n", out);
	}
	fputs("</div>", out);
}
