/* --record: hands pages to a thread that writes them. All calls are the draining thread's. */
#pragma once

#include "cli/output/worker.h"
#include "collector/events/catalog.h"

struct recorder;

/* Blocks on the disk, so it comes before tracing starts. */
int recorder_open(struct recorder **recorder, const char *path, const struct catalog *catalog,
		  unsigned int streams, const char *kernel, struct problem *problem);
void recorder_add(struct recorder *recorder, unsigned int stream, const void *page);
void recorder_set_catalog(struct recorder *recorder, const struct catalog *catalog);
/* With @durably, the file is also synced, to survive a reset of the guest. */
void recorder_flush(struct recorder *recorder, bool durably);
/* The file is complete once its io_worker is idle. */
void recorder_end(struct recorder *recorder);
struct io_worker *recorder_io_worker(const struct recorder *recorder);
/* 0 if every event reached the file. An error has already been printed. */
int recorder_free(struct recorder *recorder);
uint64_t recorder_dropped_batches(const struct recorder *recorder);
