/* Parses any lines as the words of a command line. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"

#define WORDS_MAX 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_accepted(const struct options *options)
{
	const struct rules_config *rules = &options->analysis.rules;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert(options->interval_ns && options->interval_ns < TIME_MAX_NS);
	assert(options->analysis.window_ns && options->analysis.window_ns < TIME_MAX_NS);
	assert(options->mode != MODE_FILE || options->inputs[0]);
	assert(options->mode != MODE_COMPARE || options->inputs[1]);
	/* Rules divide by their settings, and add them to times. */
	for (int id = 0; id < RULE_COUNT; id++)
		for (int i = 0; i < RULE_SETTINGS_MAX && rule_table[id]->settings[i].name; i++)
			assert(rules->settings[id][i] && rules->settings[id][i] < TIME_MAX_NS);
	rules_config_print(rules, out);
	fclose(out);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memory_check(strndup((const char *)data, size)), *rest = text;
	char *words[WORDS_MAX + 1] = { "vgpumon" };
	struct problem problem = { "" };
	struct options options;
	int count = 1;

	while (count < WORDS_MAX && rest && *rest)
		words[count++] = strsep(&rest, "\n");
	if (options_parse(&options, count, words, &problem))
		assert(problem.text[0]);
	else
		check_accepted(&options);
	free(text);
	return 0;
}
