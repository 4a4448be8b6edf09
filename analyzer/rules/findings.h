/* What the rules have found, with repeats grouped. */
#pragma once

#include "analyzer/trackers/gpu/command.h"
#include "shared/hash.h"

#define FINDINGS_MAX 256
#define EVIDENCE_MAX 6

enum severity {
	SEVERITY_ADVICE,
	SEVERITY_WARNING,
	SEVERITY_ERROR
};

/* What a rule groups occurrences by. It is hashed, so unused bytes must be zero. */
struct subject {
	int32_t device; /* -1: none */
	uint32_t number[2];
	char name[TASK_NAME_SIZE];
};

struct finding_key {
	uint32_t rule; /* enum rule_id */
	struct subject subject;
};

/* One occurrence, as a rule describes it. */
struct occurrence {
	struct subject subject;
	uint64_t since_ns, until_ns; /* when it began and ended; 0 for now */
	double weight; /* the finding shows its occurrence with the greatest weight */
	bool lasts; /* an incident that has not ended */
	bool minor; /* only advice, whatever the rule's severity */
	enum side side;
	uint32_t command, reply; /* 0: none */
	bool has_seqno;
	uint32_t seqno;
	struct who task, victim; /* the victim is a process that waited for the task; or nobody */
	const char *advice; /* in place of the rule's own; it is copied */
	struct {
		const char *name;
		double value;
	} evidence[EVIDENCE_MAX];
};

struct described_occurrence {
	struct occurrence occurrence;
	char message[640], detail[512], advice[512];
};

struct finding {
	struct finding_key key;
	enum severity severity;
	unsigned int rank; /* its rule's place; all the causes of stutter share one */
	struct described_occurrence latest; /* the worst since it last became active */
	struct described_occurrence worst; /* the worst of all */
	uint64_t count, folded, first_ns, last_ns;
	uint64_t frozen_ns; /* how long it has kept frames from the screen, in all */
	bool active;
	bool is_stale; /* a derived one that its rule has yet to make again */
	/* Its state before it last became active or was counted, in case that is withdrawn. */
	struct {
		uint64_t until_ns, count, last_ns;
		struct described_occurrence worst;
	} earlier;
	UT_hash_handle hh;
};

/* Adds one named number to its evidence. */
void occurrence_note(struct occurrence *occurrence, const char *name, double value);

const char *severity_name(enum severity severity);
/* NULL for SIDE_UNKNOWN. */
const char *side_name(enum side side);

struct finding *findings_find(struct finding *findings, const struct finding_key *key);
struct finding *findings_add(struct finding **findings, const struct finding_key *key);
void findings_delete(struct finding **findings, struct finding *finding);
/* Removes the least severe finding, the oldest among equals, for the caller to free. */
struct finding *findings_evict(struct finding **findings);
/*
 * For qsort() on pointers: the most severe first, then causes before their symptoms. Among the
 * causes of stutter, a freeze that has not ended comes first, and then what cost the most time.
 */
int findings_compare(const void *a, const void *b);
