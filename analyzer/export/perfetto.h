/* Streams a Perfetto protobuf trace. It runs on the analysis's thread, as its listener. */
#pragma once

#include "analyzer/analysis.h"
#include "shared/sink.h"

struct perfetto;

/* @trackers must outlive it. @kernel is the release, or empty if that is unknown. */
struct perfetto *perfetto_new(struct sink sink, const struct trackers *trackers,
			      const char *kernel);
/* Writes what is still held, and frees it. After analysis_finish(). */
void perfetto_finish(struct perfetto *perfetto);

/* As the callbacks of struct analysis_listener. */
void perfetto_event(struct perfetto *perfetto, const struct event *event);
void perfetto_step(struct perfetto *perfetto, const struct gpu_step *step);
void perfetto_command(struct perfetto *perfetto, const struct command *command);
void perfetto_hitch(struct perfetto *perfetto, const struct hitch *hitch);
void perfetto_finding(struct perfetto *perfetto, const struct finding *finding);
/* Takes what waits in the metatrace ring. @offset_ns moves its times onto the trace's clock. */
void perfetto_metatrace(struct perfetto *perfetto, int64_t offset_ns);
/* Writes what is held, so that a live file is current. */
void perfetto_flush(struct perfetto *perfetto);
