#include "analyzer/hitches/hitch.h"

const struct step_kind step_kinds[STEP_STATES] = {
	[STEP_RUNNING] = { "running", CAUSE_CPU },
	[STEP_RUNNABLE] = { "runnable", CAUSE_CPU_WAIT },
	[STEP_IO] = { "io", CAUSE_IO },
	[STEP_BLOCKED] = { "blocked", CAUSE_IO },
	[STEP_THROTTLED] = { "throttled", CAUSE_THROTTLED },
	[STEP_STOPPED] = { "stopped", CAUSE_STOPPED },
	[STEP_HOST] = { "host", CAUSE_HOST },
	[STEP_VM_PAUSE] = { "vm-pause", CAUSE_VM_PAUSE },
	[STEP_UNSERVED] = { "runnable", CAUSE_UNKNOWN },
	[STEP_UNKNOWN] = { "unknown", CAUSE_UNKNOWN },
	[STEP_SLEEPING] = { "sleeping", CAUSE_IDLE },
};

const char *cause_name(enum cause cause)
{
	static const char *const names[] = { "cpu",	"cpu-wait", "io",	"throttled",
					     "stopped", "host",	    "vm-pause", "unknown" };

	return names[cause];
}

enum side hitch_side(const struct hitch *hitch)
{
	if (hitch->doubt)
		return SIDE_UNKNOWN;
	return hitch->cause == CAUSE_HOST || hitch->cause == CAUSE_VM_PAUSE ? SIDE_HOST :
									      SIDE_GUEST;
}
