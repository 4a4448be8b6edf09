/*
 * Finds the frames of the display server's clients. A client ends a frame by handing it over, which
 * wakes the server unless that is awake already. Each function returns the stream that has just had
 * a frame, or NULL.
 */
#pragma once

#include "analyzer/hitches/frames/stream.h"
#include "analyzer/trackers/trackers.h"

/* Takes any command that a program queued and the host has answered. */
struct frame_stream *clients_take_command(struct frame_streams *streams, struct trackers *trackers,
					  const struct command *command);
/*
 * Its server has woken @task. If that was awake while @task last worked, and no handover showed,
 * then it is answering one.
 */
struct frame_stream *clients_take_answer(struct frame_streams *streams, struct trackers *trackers,
					 const struct task *task);
/* The thread @tid has woken @server. */
struct frame_stream *clients_take_handover(struct frame_streams *streams, struct trackers *trackers,
					   int32_t tid, const struct task *server);
