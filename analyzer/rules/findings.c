#include "analyzer/rules/findings.h"

#include <stdlib.h>

void occurrence_note(struct occurrence *occurrence, const char *name, double value)
{
	size_t at = 0;

	while (at < EVIDENCE_MAX - 1 && occurrence->evidence[at].name)
		at++;
	occurrence->evidence[at].name = name;
	occurrence->evidence[at].value = value;
}

const char *severity_name(enum severity severity)
{
	return (const char *[]){ "advice", "warning", "error" }[severity];
}

const char *side_name(enum side side)
{
	return (const char *[]){ NULL, "host", "guest" }[side];
}

struct finding *findings_find(struct finding *findings, const struct finding_key *key)
{
	struct finding *finding;

	HASH_FIND(hh, findings, key, sizeof(*key), finding);
	return finding;
}

void findings_delete(struct finding **findings, struct finding *finding)
{
	HASH_DELETE(hh, *findings, finding);
	free(finding);
}

struct finding *findings_evict(struct finding **findings)
{
	struct finding *least = *findings;

	for (struct finding *finding = least->hh.next; finding; finding = finding->hh.next)
		if (finding->severity != least->severity ? finding->severity < least->severity :
							   finding->last_ns < least->last_ns)
			least = finding;
	HASH_DELETE(hh, *findings, least);
	return least;
}

struct finding *findings_add(struct finding **findings, const struct finding_key *key)
{
	struct finding *finding = memory_zeroed(1, sizeof(*finding));

	finding->key = *key;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the head replaces it */
	HASH_ADD(hh, *findings, key, sizeof(*key), finding);
	return finding;
}

static uint64_t harm_ns(const struct finding *finding)
{
	return finding->active && finding->latest.occurrence.lasts ? UINT64_MAX :
								     finding->frozen_ns;
}

int findings_compare(const void *a, const void *b)
{
	const struct finding *x = *(const struct finding *const *)a;
	const struct finding *y = *(const struct finding *const *)b;

	if (x->severity != y->severity)
		return (int)y->severity - (int)x->severity;
	if (x->rank != y->rank)
		return (int)x->rank - (int)y->rank;
	if (harm_ns(x) != harm_ns(y))
		return harm_ns(x) > harm_ns(y) ? -1 : 1;
	if (x->key.rule != y->key.rule)
		return (int)x->key.rule - (int)y->key.rule;
	if (x->first_ns != y->first_ns)
		return x->first_ns < y->first_ns ? -1 : 1;
	return memcmp(&x->key, &y->key, sizeof(x->key));
}
