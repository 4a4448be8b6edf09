/* Loads any bytes as a saved snapshot, and draws every view of what loads. */
#include <assert.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/report/compare/compare.h"
#include "analyzer/report/html/html.h"
#include "analyzer/report/metrics/prometheus.h"
#include "analyzer/snapshot/file.h"
#include "cli/tui/keys.h"
#include "cli/tui/listing.h"
#include "cli/tui/terminal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_reports(const json_t *snapshot, size_t variant)
{
	struct text_style style = { .columns = 80 + variant % 60, .unicode = variant & 1 };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	report_text(out, snapshot, &style);
	style.brief = true;
	report_text(out, snapshot, &style);
	style.periodic = true;
	report_text(out, snapshot, &style);
	report_html(out, snapshot);
	report_metrics(out, snapshot, NULL);
	report_json(out, snapshot);
	if (report_compare(out, snapshot, snapshot, 0, &style) == COMPARE_REGRESSED)
		abort();
	fclose(out);
	assert(strlen(text) == size && !strpbrk(text, "\033\r\b\a\x7f"));
	free(text);
}

static void draw_scene(struct scene *scene, size_t variant)
{
	struct sheet sheet = sheet_make(1 + variant % 131, (enum charset)(variant % 3));
	unsigned int lines = 1 + variant % 47;

	scene_draw(scene, &sheet, lines);
	assert(sheet.count == lines);
	for (size_t i = 0; i < sheet.count; i++)
		assert(sheet.lines[i].width <= sheet.columns);
	sheet_free(&sheet);
}

static void draw_pages(const json_t *snapshot, size_t variant)
{
	struct scene scene = { .snapshot = snapshot, .window = variant & 2 };

	for (enum page page = 0; page < PAGE_COUNT; page++) {
		for (unsigned int i = 0; i < MAX(listing_count(page), 1); i++) {
			scene.page = page;
			keys_press(&scene, "jsGr"[variant % 4], 24);
			draw_scene(&scene, variant);
			keys_press(&scene, PRESS_ENTER, 24);
			draw_scene(&scene, variant);
			keys_press(&scene, PRESS_ESCAPE, 24);
			keys_press(&scene, 't', 24);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("snapshot", 0);
	struct problem problem;
	struct input input;
	json_t *snapshot;

	if (pwrite(fd, data, size, 0) != (ssize_t)size || input_open_fd(&input, fd, "", &problem))
		abort();
	setlocale(LC_CTYPE, "C.UTF-8");
	snapshot_sniff(&input);
	if (!snapshot_load(&snapshot, &input, &problem)) {
		write_reports(snapshot, size);
		draw_pages(snapshot, size);
		json_decref(snapshot);
	}
	input_close(&input);
	close(fd);
	return 0;
}
