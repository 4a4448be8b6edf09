/* Numeric arguments of the load programs. */
#pragma once

#include <err.h>
#include <limits.h>
#include <stdlib.h>

/* Ends the program with status 2 unless @text is a whole number that fits an int. */
static inline unsigned int number_parse(const char *text)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *end || value < 0 || value > INT_MAX)
		errx(2, "'%s' is not a whole number from 0 to %d", text, INT_MAX);
	return (unsigned int)value;
}
