/* The options of a trace.dat that mean the same in both versions. */
#pragma once

#include "collector/file/dat/index.h"

/* An unknown option, or a misshapen one, is passed over. */
void dat_options_read(struct dat_index *index, unsigned int id, struct dat_cursor *option);
/* Takes the name in brackets out of the text of trace_clock, if there is one. */
void dat_options_parse_clock(const char *text, char clock[DAT_CLOCK_SIZE]);
/* A time from the ring buffer as trace-cmd shows it, after --tsc2nsec, --date and --ts-offset. */
uint64_t dat_options_adjust_time(const struct dat_index *index, uint64_t time);
