/*
 * A made-up guest for testing the analyzer: a test says what happens, and then asks the snapshot.
 * There is one scene at a time. It has two CPUs, and rings of 64 and 16 descriptors.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/snapshot/snapshot.h"

/* An order is written with as few fields as will do. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define US(count) ((uint64_t)(count)*NS_PER_US)
#define MS(count) ((uint64_t)(count)*NS_PER_MS)
#define SECONDS(count) ((uint64_t)(count)*NS_PER_S)

/* The cast, by thread id. Each is a process, and its name is known from the start. */
enum {
	IDLE,
	REPLIER = 20, /* kworker/0:1, which handles every reply */
	FLIPPER = 30, /* kworker/u4:0 */
	APP = 100, /* app */
	OTHER = 200, /* other */
	HOG = 300, /* hog */
	RT_HOG = 400, /* rt-hog, real-time; so is the next id */
};

enum scene_traits {
	PLAIN = 0,
	SCHED = 1, /* scheduler events are traced */
	PROBE = 2,
	NO_SEQNO = 4, /* a kernel before 6.3 */
	LIVE = 8, /* there are heartbeats */
};

/* Only .type is needed. */
struct order {
	uint32_t type;
	int32_t by; /* APP if not given */
	int32_t device;
	uint32_t flags, context, resource;
	uint32_t word[BODY_WORDS]; /* the rest of the payload */
	bool unseen; /* its events are lost */
	uint32_t seqno; /* filled in by send() */
	uint64_t fence_id; /* likewise */
};

struct announcement {
	const char *rule;
	bool active;
	uint64_t time_ns;
};

struct scene {
	struct analysis *analysis;
	unsigned int traits;
	uint64_t now_ns, last_fence_id;
	int32_t running[2];
	struct ring {
		uint32_t seqno, free;
	} rings[GPU_DEVICES_MAX + 1][GPU_QUEUES];
	struct announcement announced[64];
	size_t announced_count;
	void (*on_command)(const struct command *command);
	json_t *snapshot;
};

extern struct scene scene;

/* Ends the scene before. @rules is as for --rules. */
void scene_start_with(unsigned int traits, const char *rules);
#define scene_start(traits) scene_start_with(traits, "")
/* The next scene is reported only in that part, as by --from and --to. */
void scene_select(uint64_t from_ns, uint64_t to_ns);
/* With no events at all, for a test that has its own. */
void scene_start_empty(const char *rules);
/* A cmocka teardown. */
int scene_end(void **state);
#define scene_test(function) cmocka_unit_test_teardown(function, scene_end)

/* Any event, at the present time. */
void scene_feed(struct event event);
#define happen(...) scene_feed((struct event){ __VA_ARGS__ })
/* Time passes, and the guest shows signs of life. */
void pass(uint64_t length_ns);
/* Time passes with no event at all. */
void freeze(uint64_t length_ns);
/* CPU 0 loses events from now on, for that long. */
void lose(uint64_t count, uint64_t length_ns);

/* @cpu's task leaves it in @state, and @tid gets it. */
void run(unsigned int cpu, int32_t tid, enum end_state state);
void wake(int32_t tid);

/* The probe's record alone, and the queue event alone. */
void scene_probe(const struct order *order);
struct order scene_queue(struct order order);
struct order scene_send(struct order order);
#define send(...) scene_send((struct order){ __VA_ARGS__ })
/* The worker takes @count buffers off the ring, and then handles each reply. */
void reclaim(const struct order *order, uint32_t count);
void handle(const struct order *order, uint32_t reply);
/* Both, for one. */
void answer_with(struct order order, uint32_t reply);
#define answer(order) answer_with(order, GPU_OK_NODATA)
/* A command, and its reply that much later. */
void scene_trip(uint64_t latency_ns, uint32_t reply, struct order order);
#define trip(latency_ns, ...) scene_trip(latency_ns, GPU_OK_NODATA, (struct order){ __VA_ARGS__ })
#define refuse(reply, ...) scene_trip(MS(1), reply, (struct order){ __VA_ARGS__ })

/*
 * A value of the present snapshot, which must exist. @path is keys, indices and selectors joined by
 * dots, as in "total.queues.0.processes.name=app.queued".
 */
const json_t *at(const char *path);
/* As JSON, but a string without its quotes. Valid until the next call. */
const char *shown(const char *path);
/* The rules of all findings in the snapshot's order, joined by spaces. Likewise. */
const char *found(void);

#define CONTROL "total.queues.queue=control."
#define CURSOR "total.queues.queue=cursor."
#define COUNTER "health.counters."

#define assert_is(path, text) assert_string_equal(shown(path), text)
#define assert_has(path, text) assert_non_null(strstr(shown(path), text))
#define assert_number(path, number) assert_int_equal(scene_integer(path), number)
#define assert_length(path, length) assert_int_equal(json_array_size(at(path)), length)
#define assert_found(rules) assert_string_equal(found(), rules)
uint64_t scene_integer(const char *path);

/* Seeded, and the same everywhere: from 0 to @limit - 1. */
uint64_t dice(uint64_t *state, uint64_t limit);
