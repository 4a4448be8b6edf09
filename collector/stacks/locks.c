#include "collector/stacks/locks.h"

#include "shared/clock.h"

bool locks_follow(struct lock_chain *chain, int32_t tid)
{
	*chain = (struct lock_chain){ 0 };
	while (tid && !chain->is_circle && chain->count < LOCKS_CHAIN_MAX &&
	       sleeper_read(&chain->threads[chain->count], tid)) {
		tid = chain->threads[chain->count++].owner_tid;
		for (unsigned int i = 0; i < chain->count; i++)
			chain->is_circle |= chain->threads[i].tid == tid;
	}
	if (!chain->count || !chain->threads[0].owner_tid)
		return false;
	chain->time_ns = clock_now_ns();
	/* They were read one by one. An owner that has slept throughout cannot have let go. */
	for (unsigned int i = 0; i < chain->count; i++)
		if (!sleeper_is_unchanged(&chain->threads[i])) {
			chain->count = i;
			chain->is_circle = false;
		}
	return chain->count;
}
