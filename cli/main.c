#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/run.h"
#include "cli/say.h"
#include "cli/signals.h"
#include "collector/stacks/unwind/unwind.h"

static void *allocate(size_t size)
{
	return memory_check(malloc(size));
}

/* If descriptor 0, 1 or 2 were closed, the next file opened would get our reports or messages. */
static void fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	struct options options;
	struct problem problem;

	unwind_if_helper(argc, argv);
	fill_standard_descriptors();
	signals_early();
	setlocale(LC_CTYPE, "");
	json_set_alloc_funcs(allocate, free);
	json_object_seed(0);
	if (options_parse(&options, argc, argv, &problem)) {
		say("%s (see vgpumon --help)", problem.text);
		return STATUS_USAGE;
	}
	switch (options.mode) {
	case MODE_LIVE:
		return run_live(&options);
	case MODE_FILE:
		return run_file(&options);
	case MODE_COMPARE:
		return run_compare(&options);
	case MODE_LIST_RULES:
		rules_config_print(&options.analysis.rules, stdout);
		break;
	case MODE_HELP:
		fputs(options_help, stdout);
		break;
	case MODE_VERSION:
		puts("vgpumon " VGPUMON_VERSION);
		break;
	}
	return fflush(stdout) ? STATUS_FAILED : STATUS_DONE;
}
