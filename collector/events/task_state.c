#include "collector/events/task_state.h"

#include <stdlib.h>
#include <string.h>

#include "shared/util.h"

/* Old kernels print several letters, as in "D|N" for an idle thread: the first match wins. */
static const struct {
	const char *letters;
	enum end_state state;
} meanings[] = {
	{ "+", END_PREEMPTED }, { "XZx", END_DEAD },  { "IPN", END_IDLE },
	{ "Tt", END_STOPPED },	{ "D", END_BLOCKED }, { "SK", END_SLEEPING },
	{ "RW", END_RUNNABLE },
};

enum end_state task_state_from_letters(const char *letters, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		for (const char *letter = meanings[i].letters; *letter; letter++)
			if (memchr(letters, *letter, length))
				return meanings[i].state;
	return END_SLEEPING;
}

void task_state_learn(struct task_state_bits *bits, const char *format)
{
	static const char today[] = "SDTtXZPI";

	*bits = (struct task_state_bits){ 0 };
	for (const char *at = strchr(format, '{'); at; at = strchr(at + 1, '{')) {
		char *end;
		uint32_t bit = (uint32_t)strtoul(at + 1, &end, 0);

		end += strspn(end, ", ");
		if (end[0] == '"' && end[1] && end[2] == '"')
			bits->of[task_state_from_letters(end + 1, 1)] |= bit;
	}
	if (bits->of[END_SLEEPING])
		return;
	for (size_t i = 0; today[i]; i++)
		bits->of[task_state_from_letters(&today[i], 1)] |= 1U << i;
}

enum end_state task_state_from_bits(const struct task_state_bits *bits, uint32_t state)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (state & bits->of[meanings[i].state])
			return meanings[i].state;
	/* Every kernel marks preemption with a bit above those that have letters. */
	return state ? END_PREEMPTED : END_RUNNABLE;
}
