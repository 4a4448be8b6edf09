/*
 * Writes a trace.dat that is valid at every moment, so that a kill or a full disk still leaves a
 * readable recording. Every page is scrubbed on its way in; see scrub.h. All calls may block on the
 * disk. Use it from one thread.
 */
#pragma once

#include "collector/events/catalog.h"

struct dat_writer;

/*
 * @fd is an empty regular file open for reading and writing, and stays the caller's. Each call
 * returns 0 or -errno. A failed call loses only what it was given or held; later ones may succeed.
 */
int dat_writer_open(struct dat_writer **writer, int fd, const struct catalog *catalog,
		    unsigned int streams, const char *kernel_release);
/* The catalog has learnt more events. The writer keeps no pointer to a catalog. */
int dat_writer_set_catalog(struct dat_writer *writer, const struct catalog *catalog);
/* If pages cannot be written, their events are marked as lost on the next page of the stream. */
int dat_writer_add(struct dat_writer *writer, unsigned int stream, const void *page);
/* Marks @events as lost after the last page of @stream. */
void dat_writer_skip(struct dat_writer *writer, unsigned int stream, uint64_t events);
/* Puts every page added so far in the file. Readers see a page only after this, or after close. */
int dat_writer_flush(struct dat_writer *writer);
/* Events in the pages that could not be written. */
uint64_t dat_writer_dropped(const struct dat_writer *writer);
/* Flushes, removes unused space, marks the file as complete if @whole, and frees the writer. */
int dat_writer_close(struct dat_writer *writer, bool whole);
