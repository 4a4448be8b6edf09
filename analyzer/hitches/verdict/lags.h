/* Makes a gap of the time from each press to the frame that answers it. */
#pragma once

#include "analyzer/hitches/verdict/gap.h"

extern const struct rolling_shape input_shape;

void lags_take_press(struct hitches *hitches, const struct event *event);
/* @reply is that of a display's frame. */
void lags_take_frame(struct hitches *hitches, const struct reply *reply);
/* Gives up the presses that were ignored, and looks at those that are held up. */
void lags_tick(struct hitches *hitches);
