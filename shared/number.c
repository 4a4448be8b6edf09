#include "shared/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shared/util.h"

#define DURATION_MAX_NS (3650 * 86400e9)

/* Returns what follows the number, or NULL. strtod() alone would take "nan", "-1" and "0x1p3". */
static const char *parse_prefix(const char *text, double *value)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*value = strtod(text, &end);
	return length && end == text + length ? end : NULL;
}

int number_parse_percent(const char *text, double max, double *value)
{
	const char *rest = parse_prefix(text, value);

	return rest && (!*rest || !strcmp(rest, "%")) && *value <= max ? 0 : -EINVAL;
}

int number_parse_count(const char *text, uint64_t max, uint64_t *value)
{
	double real;
	const char *rest = parse_prefix(text, &real);

	if (!rest || *rest || real > (double)max || real != floor(real))
		return -EINVAL;
	*value = (uint64_t)real;
	return 0;
}

int number_parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "", 1e9 },     { "ns", 1 },	{ "us", 1e3 },
		      { "ms", 1e6 },   { "s", 1e9 },	{ "m", 60e9 },
		      { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 } };
	double value;
	const char *unit = parse_prefix(text, &value);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++) {
		if (!strcmp(unit, units[i].name) && value * units[i].ns <= DURATION_MAX_NS) {
			*ns = (uint64_t)llround(value * units[i].ns);
			return 0;
		}
	}
	return -EINVAL;
}
