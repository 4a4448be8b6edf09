#include "cli/flight/flight_save.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/flight/flight_log.h"
#include "cli/output/file.h"
#include "cli/output/paths.h"
#include "cli/output/reports.h"
#include "cli/say.h"
#include "collector/file/dat/writer.h"

struct clipper {
	const struct flight_save *save;
	const struct page_layout *layout;
	struct dat_writer *writer;
	void *page, *clipped;
};

/*
 * CPUs' pages begin and end at different times. Unclipped, a command could be there without its
 * reply, and look like a hang.
 */
static int write_clipped(const struct clipper *clipper, const struct kept_page *kept)
{
	bool any_before = false, any_after = false;
	struct page_builder builder;
	struct page_record record;
	struct page_walk walk;

	kept_page_expand(kept, clipper->layout, clipper->page);
	if (page_walk_init(&walk, clipper->layout, clipper->page))
		return 0;
	page_builder_init(&builder, clipper->layout, clipper->clipped);
	while (page_walk_next(&walk, &record) > 0) {
		if (record.time_ns < clipper->save->from_ns)
			any_before = true;
		else if (record.time_ns > clipper->save->until_ns)
			any_after = true;
		else
			page_builder_add(&builder, record.time_ns, record.data, record.size);
	}
	if (!any_before && !any_after)
		return dat_writer_add(clipper->writer, kept->stream, clipper->page);
	/* A loss ends at the page's first event, and may have begun at any time before. */
	if (walk.after_loss && !any_before)
		page_mark_loss(clipper->layout, clipper->clipped, walk.lost);
	else if (!builder.used)
		return 0;
	return dat_writer_add(clipper->writer, kept->stream, clipper->clipped);
}

static int write_pages(const struct flight_save *save, const struct output_file *file)
{
	const struct kept_page *lists[] = { save->preamble.first, save->pages.first };
	struct clipper clipper = { .save = save, .layout = catalog_layout(save->catalog) };
	int error = dat_writer_open(&clipper.writer, file->fd, save->catalog, save->streams,
				    save->kernel),
	    closed;

	if (error)
		return error;
	clipper.page = memory_zeroed(1, clipper.layout->size);
	clipper.clipped = memory_zeroed(1, clipper.layout->size);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct kept_page *kept = lists[i]; kept && !error; kept = kept->next)
			error = write_clipped(&clipper, kept);
	free(clipper.page);
	free(clipper.clipped);
	closed = dat_writer_close(clipper.writer, !error);
	error = error ? error : closed;
	return error ? error : output_sync(file);
}

static int write_recording(const struct flight_save *save, const char *path)
{
	struct output_file file;
	struct problem problem;
	int error = output_open(&file, path, OUTPUT_PRIVATE, &problem);

	if (!error) {
		error = write_pages(save, &file);
		error = error ? output_problem(path, error, &problem) :
				output_publish(&file, &problem);
	}
	output_close(&file);
	if (error)
		say("%s", problem.text);
	return error;
}

int flight_save_write(struct flight_save *save)
{
	char *snapshot_path = paths_stamped(save->directory, "vgpumon-flight", ".json");
	char *path = memory_check(strdup(snapshot_path));
	int error, snapshot_error;

	memcpy(strrchr(path, '.'), ".dat", sizeof(".dat"));
	snapshot_error = reports_json(save->snapshot, snapshot_path);
	error = write_recording(save, path);
	if (!snapshot_error)
		flight_log_add(save->directory, snapshot_path);
	if (!error) {
		flight_log_add(save->directory, path);
		say("flight recording written to %s", path);
	}
	free(snapshot_path);
	free(path);
	json_decref(save->snapshot);
	catalog_free(save->catalog);
	kept_pages_clear(&save->preamble);
	kept_pages_clear(&save->pages);
	return error ? error : snapshot_error;
}
