/* Programs that draw, on top of scene.h. They run on CPU 1, and the kernel's workers on CPU 0. */
#pragma once

#include "tests/unit/scene.h"

#define PACE_NS MS(20)
#define HITCH "hitches.worst.0."

enum {
	LOADER = 101, /* a second thread of APP */
	HELPER = 500, /* like the next ids, a process that has been there for long */
};

/* Begins a scene in which APP has driven the display for a second. */
void start_drawing(unsigned int traits, const char *rules);
/* The same, live with the usual rules, until APP has begun its next frame. */
void begin_frame(void);

/* @waker, which is running on @cpu, wakes @tid. */
void wake_by(unsigned int cpu, int32_t waker, int32_t tid);
/* An interrupt wakes @tid, which then gets CPU 1. */
void timer_runs(int32_t tid);
/* The task on CPU 1 wakes @tid and sleeps, and @tid takes its place. */
void hand_over(int32_t tid);
/* The reply worker is woken, answers @order, wakes @waiter unless that is 0, and goes idle. */
void worker_answers(struct order order, int32_t waiter);

/* APP, which is running, flips and sleeps. The host takes 1 ms. */
void flip(void);
/* APP flips that many times at PACE_NS, each time from its timer. */
void draw(int count);
/* As draw(), but each frame begins with @client, which wakes APP. */
void draw_for(int32_t client, int count);

/* APP draws on, and there has been one hitch. A @culprit of 0 is nobody. */
void assert_hitch(const char *cause, int32_t culprit);
