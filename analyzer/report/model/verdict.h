/* The phrases for what the rules concluded: the findings and the verdict. */
#pragma once

#include "analyzer/report/model/words.h"

/* Whether each of its occurrences is a hitch. */
bool finding_is_of_hitches(const json_t *finding);

words_fn words_occurrence; /* of a finding: how often and when */
words_fn words_dates; /* of a finding: when by the guest's clock, or "" */
words_fn words_place; /* of a finding: device, command and task, or "" */
words_fn words_evidence; /* of a finding, or "" */

/* "HEALTHY" and so on. */
const char *words_status(const struct scope *scope);
const char *words_verdict(const struct scope *scope);
/* The finding whose message is the verdict's text, or NULL. */
const json_t *verdict_finding(const struct scope *scope);
/* "guest side, 8 of all 9 hitches", "host side, now over" or "". */
struct label words_verdict_side(const struct scope *scope);
/* What to try about the verdict's finding, or else what to record for a better verdict, or "". */
const char *words_verdict_advice(const struct scope *scope);
/* Why the verdict blames the side that has the smaller share of the latency, or "". */
struct label words_blame_caveat(const struct scope *scope);
