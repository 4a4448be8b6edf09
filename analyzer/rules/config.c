#include "analyzer/rules/config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "shared/number.h"

#define COUNT_MAX 1000000000

#define AS_ENTRY(id, name) &rule_##name,
const struct rule *const rule_table[RULE_COUNT] = { RULES(AS_ENTRY) };

void rules_config_init(struct rules_config *config)
{
	*config = (struct rules_config){ 0 };
	for (int id = 0; id < RULE_COUNT; id++) {
		config->enabled[id] = true;
		for (int i = 0; i < RULE_SETTINGS_MAX; i++)
			config->settings[id][i] = rule_table[id]->settings[i].value;
	}
}

static int find_rule(const char *name, struct problem *problem)
{
	for (int id = 0; id < RULE_COUNT; id++)
		if (!strcmp(rule_table[id]->name, name))
			return id;
	return problem_set(problem, -EINVAL, "there is no rule '%s'; --list-rules names them",
			   name);
}

static int parse_value(const struct rule_setting *setting, const char *text, uint64_t *value,
		       struct problem *problem)
{
	bool percent = setting->unit == SETTING_PERCENT;
	double share;

	if (setting->unit == SETTING_NS) {
		if (!number_parse_duration(text, value) && *value)
			return 0;
		return problem_set(problem, -EINVAL, "%s needs a time such as 2s or 50ms, not '%s'",
				   setting->name, text);
	}
	if (percent && !number_parse_percent(text, 100, &share)) {
		*value = (uint64_t)share;
		if (*value && (double)*value == share)
			return 0;
	} else if (!percent && !number_parse_count(text, COUNT_MAX, value) && *value) {
		return 0;
	}
	return problem_set(problem, -EINVAL, "%s needs a whole number from 1 to %d, not '%s'",
			   setting->name, percent ? 100 : COUNT_MAX, text);
}

static int parse_setting(struct rules_config *config, char *item, struct problem *problem)
{
	const char *rule = strsep(&item, "."), *name = strsep(&item, "=");
	int id = find_rule(rule, problem);

	if (id < 0)
		return id;
	for (int i = 0; item && i < RULE_SETTINGS_MAX; i++) {
		const struct rule_setting *setting = &rule_table[id]->settings[i];

		if (setting->name && !strcmp(setting->name, name)) {
			config->given[id][i] = true;
			return parse_value(setting, item, &config->settings[id][i], problem);
		}
	}
	return problem_set(problem, -EINVAL,
			   "'%s.%s' sets nothing; write RULE.SETTING=VALUE, as --list-rules shows",
			   rule, name);
}

static int parse_switch(struct rules_config *config, const char *item, struct problem *problem)
{
	bool on = *item != '-';
	int id;

	item += *item == '-' || *item == '+';
	if (!strcmp(item, "all")) {
		for (id = 0; id < RULE_COUNT; id++)
			config->enabled[id] = on;
		return 0;
	}
	id = find_rule(item, problem);
	if (id >= 0)
		config->enabled[id] = on;
	return MIN(id, 0);
}

int rules_config_parse(struct rules_config *config, const char *list, struct problem *problem)
{
	char *copy = memory_check(strdup(list)), *rest = copy, *item;
	int error = 0;

	while (!error && (item = strsep(&rest, ", ")))
		if (*item)
			error = strchr(item, '.') ? parse_setting(config, item, problem) :
						    parse_switch(config, item, problem);
	free(copy);
	return error;
}

static void print_setting(FILE *out, const struct rule_setting *setting, uint64_t value)
{
	fprintf(out, " %s=", setting->name);
	if (setting->unit != SETTING_NS)
		fprintf(out, "%" PRIu64 "%s", value, setting->unit == SETTING_PERCENT ? "%" : "");
	else if (value >= NS_PER_S)
		fprintf(out, "%.15gs", (double)value / NS_PER_S);
	else if (value >= NS_PER_MS)
		fprintf(out, "%.15gms", (double)value / NS_PER_MS);
	else
		fprintf(out, "%" PRIu64 "ns", value);
}

void rules_config_print(const struct rules_config *config, FILE *out)
{
	for (int id = 0; id < RULE_COUNT; id++) {
		const struct rule *rule = rule_table[id];

		fprintf(out, "%-16s %-8s %s", rule->name, severity_name(rule->severity),
			config->enabled[id] ? "on " : "off");
		for (int i = 0; i < RULE_SETTINGS_MAX && rule->settings[i].name; i++)
			print_setting(out, &rule->settings[i], config->settings[id][i]);
		fprintf(out, "\n    %s\n", rule->summary);
	}
}
