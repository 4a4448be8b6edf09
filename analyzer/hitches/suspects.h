/*
 * Long gaps that may be no hitch. A program that computes or reads may have finished drawing, and
 * another process may have nothing to do with the stream. Such a gap is a hitch only if the stream
 * then resumes its pace, through the same clients.
 */
#pragma once

#include "analyzer/hitches/gap.h"

/*
 * @client is as gap_explain() returned it. A hitch that needs no proof goes straight to the ledger.
 * False if it is already clear that the gap is no hitch.
 */
bool suspects_add(struct hitches *hitches, struct frame_stream *stream, const struct hitch *hitch,
		  int32_t client, bool client_is_guess);
/*
 * @stream has had another frame, after @interval_ns; that is UNKNOWN if it was idle meanwhile.
 * @is_hitch if that gap is a hitch or a suspect in its turn.
 */
void suspects_watch(struct hitches *hitches, const struct frame_stream *stream,
		    uint64_t interval_ns, bool is_hitch);
/* Decides those whose streams have stopped; with @all, every one. */
void suspects_decide(struct hitches *hitches, bool all);
/* When the first undecided one began, or UNKNOWN. */
uint64_t suspects_earliest_ns(const struct hitches *hitches);
void suspects_exit(struct hitches *hitches);
