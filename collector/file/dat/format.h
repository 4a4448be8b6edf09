/* The trace.dat container, as in trace-cmd.dat.v6(5) and v7(5), and vgpumon's limits on it. */
#pragma once

#include "shared/util.h"

#define DAT_MAGIC "\027\010Dtracing"
#define DAT_MAGIC_SIZE 10

/* An option that points to a section shares its id with it. */
enum dat_id {
	DAT_OPTIONS = 0, /* as an option, it ends a list and points to the next one */
	DAT_DATE = 1,
	DAT_CPUSTAT = 2,
	DAT_BUFFER = 3,
	DAT_TRACECLOCK = 4,
	DAT_UNAME = 5,
	DAT_OFFSET = 7,
	DAT_CPUCOUNT = 8,
	DAT_VERSION = 9,
	DAT_TSC2NSEC = 14,
	DAT_STRINGS = 15,
	DAT_HEADER_INFO = 16,
	DAT_FTRACE_EVENTS = 17,
	DAT_EVENT_FORMATS = 18,
	DAT_KALLSYMS = 19,
	DAT_PRINTK = 20,
	DAT_CMDLINES = 21,
	DAT_BUFFER_TEXT = 22,
	DAT_IDS
};

#define DAT_SECTION_COMPRESSED 1
#define DAT_CHUNK_COUNT_SIZE 4
#define DAT_CHUNK_HEADER_SIZE 8

/* The VERSION option of our own recordings is DAT_OURS, a version, and one of the two endings. */
#define DAT_OURS "vgpumon "
#define DAT_OURS_WHOLE " (whole)"
#define DAT_OURS_OPEN " (not closed)"

#define DAT_SECTION_MAX (16 * MIB)
#define DAT_CHUNK_MAX (16 * MIB)
/* A chunk is a compressed run of pages. Each CPU has one unpacked, and this is their sum. */
#define DAT_CHUNKS_MAX (256 * MIB)
#define DAT_BUFFERS_MAX 64
#define DAT_STREAMS_MAX 16384
