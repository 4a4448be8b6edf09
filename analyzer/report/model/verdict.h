/* The phrases for what the rules concluded: the findings and the verdict. */
#pragma once

#include "analyzer/report/model/words.h"

bool finding_is_ongoing(const struct scope *scope, const json_t *finding);

words_fn words_occurrence; /* of a finding: how often and when */
words_fn words_dates; /* of a finding: when by the guest's clock, or "" */
words_fn words_place; /* of a finding: device, command and task, or "" */
words_fn words_evidence; /* of a finding, or "" */

/* "HEALTHY" and so on. */
const char *words_status(const struct scope *scope);
/* The verdict's text, without the "Healthy" that would repeat the status. */
const char *words_verdict(const struct scope *scope);
/* The separator between the status and the verdict in plain text. */
const char *words_status_joint(const struct scope *scope);
/* Whether the verdict's text has this finding's message in it. */
bool words_verdict_repeats(const struct scope *scope, const json_t *finding);
/* "guest side", "host side, now over" or "". */
struct label words_verdict_side(const struct scope *scope);
/* What to try about the verdict's finding, or else what to record for a better verdict, or "". */
const char *words_verdict_advice(const struct scope *scope);
/* Why the verdict blames the side that has the smaller share of the latency, or "". */
struct label words_blame_caveat(const struct scope *scope);
