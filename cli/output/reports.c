#include "cli/output/reports.h"

#include <errno.h>
#include <langinfo.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/report/html/html.h"
#include "analyzer/report/metrics/prometheus.h"
#include "analyzer/snapshot/file.h"
#include "cli/output/file.h"
#include "cli/output/paths.h"
#include "cli/say.h"
#include "shared/metatrace.h"

#define COLUMNS_MIN 80
#define COLUMNS_UNBOUNDED 100

struct text_style reports_style(const struct options *options, bool periodic)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
	bool terminal = isatty(STDOUT_FILENO);
	struct winsize size = { .ws_col = COLUMNS_UNBOUNDED };

	if (terminal)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct text_style){
		.columns = MAX(size.ws_col, COLUMNS_MIN),
		.color = terminal && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0,
		.unicode = !strcmp(nl_langinfo(CODESET), "UTF-8"),
		.periodic = periodic,
		.brief = options->length == LENGTH_DEFAULT ? terminal :
							     options->length == LENGTH_BRIEF,
	};
}

/* A process has one run, whose metrics one thread at a time writes. */
static void write_metrics(FILE *out, const json_t *snapshot)
{
	static json_t *highest;

	if (!highest)
		highest = json_object();
	report_metrics(out, snapshot, highest);
}

/* The reports that have an option and a path of their own. */
static void (*const reports[])(FILE *, const json_t *) = {
	[PATH_JSON] = report_json, [PATH_HTML] = report_html, [PATH_PROMETHEUS] = write_metrics
};

/* With a @style it is the text report, and @report is ignored. */
static int save(enum output_path report, const struct text_style *style, const json_t *snapshot,
		const char *path, struct problem *problem)
{
	uint64_t begin_ns = metatrace_begin(META_WRITE);
	char *data = NULL;
	size_t size = 0;
	FILE *out = memory_check(open_memstream(&data, &size));
	int error;

	if (style)
		report_text(out, snapshot, style);
	else
		reports[report](out, snapshot);
	if (style && style->periodic)
		fputc('\n', out);
	if (fclose(out))
		memory_check(NULL);
	error = output_save(path, report == PATH_PROMETHEUS ? OUTPUT_PUBLIC : OUTPUT_PRIVATE, data,
			    size, problem);
	free(data);
	metatrace_end(META_WRITE, begin_ns);
	return error;
}

/* A reader that has seen enough, such as head, is no failure. */
static int save_or_say(enum output_path report, const struct text_style *style,
		       const json_t *snapshot, const char *path)
{
	struct problem problem;
	int error = save(report, style, snapshot, path, &problem);

	if (!error || error == -EPIPE)
		return 0;
	say("%s", problem.text);
	return error;
}

int reports_text(const json_t *snapshot, const struct options *options, bool periodic)
{
	struct text_style style = reports_style(options, periodic);

	return save_or_say(PATH_COUNT, &style, snapshot, "-");
}

int reports_json(const json_t *snapshot, const char *path)
{
	return save_or_say(PATH_JSON, NULL, snapshot, path);
}

int reports_prometheus(const json_t *snapshot, const char *path, struct problem *problem)
{
	return save(PATH_PROMETHEUS, NULL, snapshot, path, problem);
}

int reports_snapshot(const json_t *snapshot, const struct options *options)
{
	char *path = paths_snapshot(options);
	int error = reports_json(snapshot, path);

	if (!error)
		say("snapshot written to %s", path);
	free(path);
	return error;
}

int reports_final(const json_t *snapshot, const struct options *options, bool streams)
{
	/* A live run's last metrics go through the thread that wrote the earlier ones. */
	int last = options->mode == MODE_LIVE ? PATH_HTML : PATH_PROMETHEUS;
	bool failed = false;

	for (int i = 0; i <= last; i++)
		if (options->paths[i] && paths_is_stream(i) == streams)
			failed |= save_or_say(i, NULL, snapshot, options->paths[i]) != 0;
	return failed ? -EIO : 0;
}
