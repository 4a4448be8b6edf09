/* Which rules are on and with what thresholds: --rules and --list-rules. */
#pragma once

#include <stdio.h>

#include "analyzer/rules/rule.h"
#include "shared/problem.h"

struct rules_config {
	bool enabled[RULE_COUNT];
	uint64_t settings[RULE_COUNT][RULE_SETTINGS_MAX];
	bool given[RULE_COUNT][RULE_SETTINGS_MAX];
};

void rules_config_init(struct rules_config *config);
/* @list is such as "-fence-polling,host-stall.after=2s". 0 or -EINVAL. */
int rules_config_parse(struct rules_config *config, const char *list, struct problem *problem);
void rules_config_print(const struct rules_config *config, FILE *out);
