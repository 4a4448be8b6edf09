/* Streams what the analysis finds as tracks of a Perfetto trace. It runs as its listener. */
#pragma once

#include "analyzer/analysis.h"
#include "shared/io/sink.h"

struct perfetto;

/* @analysis must outlive it. */
struct perfetto *perfetto_new(struct sink sink, const struct analysis *analysis);
/* Frees it. After analysis_finish(). */
void perfetto_finish(struct perfetto *perfetto);

/* Takes an EVENT_LOSS or an EVENT_GAP. */
void perfetto_loss(struct perfetto *perfetto, const struct event *event);
/* As the callbacks of struct analysis_listener. */
void perfetto_update(struct perfetto *perfetto, const struct gpu_update *update);
void perfetto_command(struct perfetto *perfetto, const struct command *command);
void perfetto_hitch(struct perfetto *perfetto, const struct hitch *hitch);
void perfetto_press(struct perfetto *perfetto, uint64_t time_ns, uint64_t lag_ns);
void perfetto_finding(struct perfetto *perfetto, const struct finding *finding);
/* Takes what waits in the metatrace ring. @offset_ns moves its times onto the trace's clock. */
void perfetto_metatrace(struct perfetto *perfetto, int64_t offset_ns);
