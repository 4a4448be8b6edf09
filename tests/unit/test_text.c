#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "collector/file/text/lines.h"
#include "collector/file/text/queue.h"
#include "tests/unit/trace_reading.h"

#define SWITCH_FIELDS                                                                         \
	"prev_comm=a b prev_pid=12 prev_prio=120 prev_state=D ==> next_comm=c:1 next_pid=34 " \
	"next_prio=-1"
#define SWITCH "sched_switch: " SWITCH_FIELDS "\n"
#define AT(cpu, time) "             a b-12      [00" #cpu "] d..2.    " #time ": "
#define QUEUE                                                                                     \
	"virtio_gpu_cmd_queue: vdev=2 vq=1 name=cursor type=0x301 flags=0x1 fence_id=5000000000 " \
	"ctx_id=3"
#define LOGGED "[drm:virtio_gpu_dequeue_ctrl_func [virtio_gpu]] *ERROR* response "
#define WRAPPED AT(1, 2.000000) "virtio_gpu_cmd_response: vdev=0 vq=0 type=0x11\n00 flags=0x0\n"

static struct reading reading;

static void read_text(const char *text, int error, uint64_t unread_lines)
{
	reading_from_bytes(&reading, text, strlen(text));
	assert_int_equal(reading.error, error);
	assert_int_equal(reading.info.unread_lines, unread_lines);
}

static const struct event *read_fields(const char *fields, enum event_kind kind)
{
	char text[1024];

	snprintf(text, sizeof(text), AT(1, 5.000000) "%s\n", fields);
	read_text(text, 0, 0);
	return reading_find(&reading, kind, 0);
}

static void every_form_gives_the_same_event(void **state)
{
	static const struct event expected = { 5000250000, 12, 3, EVENT_SWITCH,
					       .sw = { "a b", "c:1", 12, 34, 120, -1,
						       END_BLOCKED } };
	static const char *const forms[] = {
		"# tracer: nop\n#\n" AT(3, 5.000250) SWITCH,
		"a b-12 [003] 5.000250: " SWITCH,
		"capturing trace... done\nTRACE:\n <...>-12    (-----) [003] d..3  "
		"5.000250: " SWITCH,
		"\xef\xbb\xbf" AT(3, 5.000250) "sched_switch: " SWITCH_FIELDS "\r\n\r\n",
		"# tracer: nop\r" AT(3, 5.000250) "sched_switch: " SWITCH_FIELDS "\r",
		"version = 6\nCPU 1 is empty\ncpus=4\n  a b-12 [003] 5.000250000: sched_switch:    "
		"a b:12 [120] D ==> c:1:34 [-1]\n",
		"gpu:              a b-12    [003]  5.000250: " SWITCH,
		"gpu:      a b-12      3d..2.   5.000250: " SWITCH,
		"     a b-12      3d..2. 5000250us+: " SWITCH,
		AT(3, 5.000250) "(+17)   " SWITCH,
		AT(3, 5.000250) "sched_switch:  prev_comm=a b prev_pid=12 prev_prio=120 "
				"prev_state=2 next_comm=c:1 next_pid=34 next_prio=-1\n",
		AT(3, 5.000250)
			SWITCH AT(3, 5.000251) "<stack trace>\n => schedule\n => ret_from_fork\n",
		AT(3, 5.000250) "sched_switch: " SWITCH_FIELDS,
		"{code}\n" AT(3, 5.000250) SWITCH "{code}\n",
		AT(3, 5.000250) "\033[01;31m\033[Ksched_sw\033[m\033[Kitch: " SWITCH_FIELDS "\n",
		"   a b    12 [003]     5.000250: sched:" SWITCH,
		" worker-1    11/12    [003] 5.000250000:     1   sched:" SWITCH
		"\tffffffff81a0 __schedule+0x3a ([kernel.kallsyms])\n\n",
		"   :-1    -1 [003]     5.000250: sched:" SWITCH,
		"   a b      12   3 1 00000002 0000000a [004c4c3a] 5000.250ms (+0.277ms): " SWITCH,
		AT(3,
		   5.000250) "sched_switch: prev_comm=a b prev_pid=0xc (12) prev_prio=0x78 (120) "
			     "prev_state=0x2 (2) next_comm=c:1 next_pid=0x22 (34) "
			     "next_prio=0xffffffff (-1)\n",
		"> > # tracer: nop\n> >\n> > " AT(3, 5.000250) SWITCH,
		"\xc2\xa0 a b-12\xc2\xa0 [003] d..2.\xc2\xa0\xc2\xa0 5.000250:\xc2\xa0" SWITCH,
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct event found;

		read_text(forms[i], 0, 0);
		assert_int_equal(reading_count(&reading, EVENT_SWITCH), 1);
		found = *reading_find(&reading, EVENT_SWITCH, 0);
		found.irq = IRQ_UNKNOWN;
		assert_memory_equal(&found, &expected, sizeof(expected));
	}
}

static void the_flags_give_the_interrupt_context(void **state)
{
	static const struct {
		const char *columns;
		enum irq_context irq;
	} cases[] = { { "[000]", IRQ_UNKNOWN },	     { "[000] dN.2.", IRQ_NONE },
		      { "[000] b.s1.", IRQ_SOFT },   { "[000] d.h4", IRQ_HARD },
		      { "[000] dNH3.", IRQ_HARD },   { "[000] d.Z1.", IRQ_HARD },
		      { "[000] d..h1..", IRQ_HARD }, { "0d.s2.", IRQ_SOFT },
		      { "0-0x0", IRQ_NONE },	     { "0-0x25", IRQ_NONE },
		      { "0-0x11", IRQ_SOFT },	     { "0-0x2d", IRQ_HARD },
		      { "[000]-0x49", IRQ_HARD },    { "[000] <irqs>", IRQ_UNKNOWN } };
	char text[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), "a-1 %s 1.000000: " SWITCH, cases[i].columns);
		read_text(text, 0, 0);
		assert_int_equal(reading_find(&reading, EVENT_SWITCH, 0)->irq, cases[i].irq);
	}
}

static void reads_interrupts_disks_vblanks_and_fences(void **state)
{
	const struct event *event =
		read_fields("irq_handler_entry: irq=24 name=virtio0-control", EVENT_IRQ);

	assert_int_equal(event->interrupt.number, 24);
	assert_string_equal(event->interrupt.name, "virtio0-control");
	read_fields("block_rq_complete: 254,0 R () 2048 + 8 [0]", EVENT_DISK_DONE);
	event = read_fields("drm_vblank_event: crtc=1, seq=77, time=5000, high-prec=true",
			    EVENT_VBLANK);
	assert_true(event->vblank.crtc == 1 && event->vblank.seq == 77);
	event = read_fields("dma_fence_wait_start: driver=a_driver_with_a_long_name "
			    "timeline=controlq context=1 seqno=901",
			    EVENT_FENCE_WAIT);
	assert_true(event->fence.context == 1 && event->fence.seqno == 901);
	assert_string_equal(event->fence.driver, "a_driver_with_a");
	assert_string_equal(event->fence.timeline, "controlq");
}

static void reads_memory_stalls_presses_and_work(void **state)
{
	static const char *const work[] = {
		"workqueue_queue_work: work struct=0xffff8a60fd531788 function=f workqueue=w cpu=1",
		"workqueue_queue_work: work struct=ffff8a60fd531788 function=f workqueue=w cpu=1",
		"workqueue_queue_work:  work=0xffff8a60fd531788 function=f workqueue=w cpu=1",
		"workqueue_execute_start: work struct 0xffff8a60fd531788: function f",
		"workqueue_execute_start: work struct ffff8a60fd531788: function f",
		"workqueue_execute_start: work=0xffff8a60fd531788 (-129325805135992) function=f",
		"workqueue_execute_start: work=dead_work+0x0/0x20 (-129325805135992) function=f",
	};
	static const char *const presses[] = {
		"input: (input_event+0x4/0x70) type=1 value=1",
		"input:                 __probe_ip=ffffffff8f071824 type=1 value=1",
		"input: __probe_ip=input_event+0x4/0x70 type=0x1 (1) value=0x1 (1)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(work); i++)
		assert_int_equal(
			read_fields(work[i], i < 3 ? EVENT_WORK_QUEUED : EVENT_WORK_BEGIN)->work.id,
			0xffff8a60fd531788);
	for (size_t i = 0; i < ARRAY_SIZE(presses); i++) {
		const struct event_input *input = &read_fields(presses[i], EVENT_INPUT)->input;

		assert_true(input->type == 1 && input->value == 1);
	}
	read_fields("mm_vmscan_direct_reclaim_begin: order=0 gfp_flags=GFP_KERNEL",
		    EVENT_MEMORY_BEGIN);
	read_fields("mm_compaction_end: zone_start=0x1 mode=sync status=complete",
		    EVENT_MEMORY_END);
	read_fields("swap_in_end: (do_swap_page+0x1f/0x90 <- swap_read_folio)", EVENT_MEMORY_END);
}

static void a_name_may_hold_anything(void **state)
{
	static const char *const names[] = { "a b:c [1]",
					     "x-1 [000] 1.0:",
					     "a prev_pid=9",
					     "x:9 [1] S ==> y",
					     "two\nlines",
					     "a\n\nb\n",
					     "#1",
					     "\033[31mred",
					     "=>",
					     "gpu: x",
					     "CPU:1 [EVENTS]",
					     "" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(names); i++) {
		const char *name = names[i / 2];
		const struct event *event;
		char text[512];

		snprintf(text, sizeof(text),
			 i % 2 ? "%16s-12 [001] 5.000000: sched_switch: %s:12 [120] S ==> %s:34 "
				 "[99]\n" :
				 "%16s-12 [001] 5.000000: sched_switch: prev_comm=%s prev_pid=12 "
				 "prev_prio=120 prev_state=S ==> next_comm=%s next_pid=34 "
				 "next_prio=99\n",
			 name, name, name);
		read_text(text, 0, 0);
		event = reading_find(&reading, EVENT_SWITCH, 0);
		assert_string_equal(event->sw.prev_name, name);
		assert_string_equal(event->sw.next_name, name);
		assert_true(event->tid == 12 && event->cpu == 1 && event->sw.prev_tid == 12 &&
			    event->sw.next_tid == 34);
	}
}

static void states_are_read_in_each_spelling(void **state)
{
	static const struct {
		const char *pairs, *plugin;
		enum end_state state;
	} cases[] = {
		{ "R", "R", END_RUNNABLE },	{ "R+", NULL, END_PREEMPTED },
		{ "256", NULL, END_PREEMPTED }, { "4096", NULL, END_PREEMPTED },
		{ "I", "W", END_IDLE },		{ "128", "I", END_IDLE },
		{ "D|K", "D|W", END_BLOCKED },	{ "D|N", NULL, END_IDLE },
		{ "1026", NULL, END_IDLE },	{ "64", "x", END_DEAD },
		{ "Z", "X", END_DEAD },		{ "t", "T", END_STOPPED },
	};
	char text[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text),
			 "sched_switch: prev_comm=a prev_pid=1 prev_prio=1 prev_state=%s ==> "
			 "next_comm=b next_pid=2 next_prio=1",
			 cases[i].pairs);
		assert_int_equal(read_fields(text, EVENT_SWITCH)->sw.prev_state, cases[i].state);
		if (!cases[i].plugin)
			continue;
		snprintf(text, sizeof(text), "sched_switch: a:1 [1] %s ==> b:2 [1]",
			 cases[i].plugin);
		assert_int_equal(read_fields(text, EVENT_SWITCH)->sw.prev_state, cases[i].state);
	}
}

static void reads_the_events_of_tasks(void **state)
{
	const struct event_task *task;

	task = &read_fields("sched_wakeup: comm=sh pid=5 prio=98 success=1 target_cpu=010",
			    EVENT_WAKEUP)
			->task;
	assert_true(!strcmp(task->name, "sh") && task->tid == 5 && task->prio == 98 &&
		    task->target_cpu == 10);
	task = &read_fields("sched_wakeup_new: sh:5 [98] success=1 CPU:010", EVENT_WAKING)->task;
	assert_true(!strcmp(task->name, "sh") && task->tid == 5 && task->prio == 98 &&
		    task->target_cpu == 10);
	task = &read_fields("task_newtask: pid=6 comm=sh clone_flags=3d0f00 oom_score_adj=0",
			    EVENT_TASK_NEW)
			->task;
	assert_true(task->tid == 6 && task->clone_flags == 0x3d0f00);
	task = &read_fields("task_rename: oldcomm=a pid=3 newcomm=b c oom_score_adj=0",
			    EVENT_TASK_RENAME)
			->task;
	assert_true(!strcmp(task->name, "b c") && task->tid == 12);
	task = &read_fields("sched_process_exec: filename=/a pid=1/b pid=7 old_pid=8",
			    EVENT_TASK_EXEC)
			->task;
	assert_true(task->tid == 7 && task->old_tid == 8);
	task = &read_fields("sched_process_exit: comm=ARRAY[1b, 61, 00, 00, 00, 00, 00, 00, 00, "
			    "00, 00, 00, 00, 00, 00, 00] pid=9 prio=120 group_dead=true",
			    EVENT_TASK_EXIT)
			->task;
	assert_true(!strcmp(task->name, "\033a") && task->tid == 9);
}

static void reads_the_events_of_the_gpu(void **state)
{
	const struct event_gpu *gpu = &read_fields(QUEUE, EVENT_GPU_QUEUE)->gpu;
	const struct event_body *body;

	assert_true(gpu->device == 2 && gpu->queue == 1 && gpu->type == 0x301 && gpu->flags == 1);
	assert_true(gpu->fence_id == 5000000000 && gpu->context == 3 && !gpu->has_seqno);
	gpu = &read_fields(QUEUE " num_free=15 seqno=4294967295", EVENT_GPU_QUEUE)->gpu;
	assert_true(gpu->has_seqno && gpu->num_free == 15 && gpu->seqno == UINT32_MAX);
	gpu = &read_fields(
		       "virtio_gpu_cmd_queue: dev=0x0 (0) vq=0x0 (0) name=control type=0x105 (261) "
		       "flags=0x0 (0) fence_id=0x0 (0) ctx_id=0x0 (0) num_free=0x3f (63) "
		       "seqno=0x46 (70)",
		       EVENT_GPU_QUEUE)
		       ->gpu;
	assert_true(gpu->has_seqno && gpu->num_free == 63 && gpu->seqno == 70);

	body = &read_fields("cmd_body: (f+0x0/0x580 [virtio_gpu]) type=0x101 body={3,0x500,0}",
			    EVENT_GPU_BODY)
			->body;
	assert_true(body->type == 0x101 && body->count == 3 && body->word[0] == 3 &&
		    body->word[1] == 1280);
	body = &read_fields("cmd_body: __probe_ip=ffff type=0x101 body=ARRAY[03, 00, 00, 00, 00, "
			    "05, 00, 00]",
			    EVENT_GPU_BODY)
			->body;
	assert_true(body->count == 2 && body->word[0] == 3 && body->word[1] == 1280);
	body = &read_fields("cmd_body: (ffffffffc0451c50) type=0x101 body={0,0,0}", EVENT_GPU_BODY)
			->body;
	assert_true(body->type == 0x101 && body->count == 0);
}

static void the_first_columns_are_passed_on_when_they_are_news(void **state)
{
	const struct event *thread;

	read_text("  load-5 (-----) [000] 1.000000: other: x\n"
		  "  load-5 (-----) [000] 1.000001: other: x\n"
		  "  load-5 (    4) [000] 1.000002: other: x\n"
		  " <...>-6 (-----) [000] 1.000003: other: x\n"
		  " later-12 [000] 1.000004: " SWITCH,
		  0, 0);
	assert_int_equal(reading_count(&reading, EVENT_OTHER), 4);
	assert_int_equal(reading_count(&reading, EVENT_THREAD), 2);
	thread = reading.events;
	assert_true(thread->derived && thread->task.tid == 5 && !thread->task.pid);
	assert_string_equal(thread->task.name, "load");
	assert_int_equal(reading_find(&reading, EVENT_THREAD, 1)->task.pid, 4);
}

static void a_loss_moves_to_the_start_of_its_span(void **state)
{
	static const char *const lines[] = { "CPU:1 [LOST 7 EVENTS]",
					     "gpu: CPU:1 [7 EVENTS DROPPED]", "CPU:1 [LOST EVENTS]",
					     "CPU:1 [EVENTS DROPPED]",
					     "##### CPU 1 buffer started ####" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const struct event *loss;
		char text[1024];

		snprintf(text, sizeof(text),
			 AT(1, 1.000000) SWITCH AT(0, 2.000000) SWITCH "%s\n" AT(1, 3.000000)
				 SWITCH,
			 lines[i]);
		read_text(text, 0, 0);
		loss = &reading.events[1];
		assert_true(loss->kind == EVENT_LOSS && loss->derived && loss->cpu == 1);
		assert_true(loss->time_ns == NS_PER_S && loss->span.until_ns == 3 * NS_PER_S);
		assert_int_equal(loss->span.lost, i < 2 ? 7 : 0);
	}
	read_text("# entries-in-buffer/entries-written: 1/31   #P:2\n" AT(0, 2.000000) SWITCH
		  "CPU:1 [LOST 2 EVENTS]\n",
		  0, 0);
	assert_int_equal(reading_lost(&reading), 32);
	assert_int_equal(reading.events->span.until_ns, TIME_MAX_NS);
}

static void a_loss_older_than_the_look_ahead_comes_as_early_as_it_can(void **state)
{
	size_t size, lines = TEXT_LOOK_AHEAD + 100;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < lines; i++)
		fprintf(out, "<idle>-0 [%d] 1.%06zu: other: x\n", !i, i);
	fputs("CPU:1 [LOST 7 EVENTS]\n<idle>-0 [1] 2.000000: other: x\n", out);
	fclose(out);
	read_text(text, 0, 0);
	assert_int_equal(reading.count, lines + 2);
	assert_int_equal(reading.events[100].kind, EVENT_LOSS);
	free(text);
}

static void perf_reports_its_losses(void **state)
{
	read_text(" a 1 [001] 1.000000: sched:" SWITCH
		  " a 1 [001] 2.000000: PERF_RECORD_LOST lost 9\n"
		  " a 1 [001] 2.000000: sched:" SWITCH,
		  0, 0);
	assert_int_equal(reading_lost(&reading), 9);
}

static void lines_that_were_taken_out_are_a_gap(void **state)
{
	static const char *const marks[] = { "[...]",  "  ...", "\xe2\x80\xa6",
					     "<SNIP>", "--",	"(4000 similar lines)",
					     "--8<--" };
	char text[1024];

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const struct event *gap;

		snprintf(text, sizeof(text),
			 "%s\n" AT(0, 1.000000) SWITCH "%s\n" AT(1, 3.000000) SWITCH, marks[i],
			 marks[i]);
		read_text(text, 0, 2);
		assert_int_equal(reading_count(&reading, EVENT_GAP), 1);
		gap = reading_find(&reading, EVENT_GAP, 0);
		assert_true(gap->time_ns == NS_PER_S && gap->span.until_ns == 3 * NS_PER_S);
	}
	read_text(AT(0, 1.000000) SWITCH "[  2.000000] Freezing tasks ...\n" AT(1, 3.000000) SWITCH,
		  0, 1);
	assert_int_equal(reading_count(&reading, EVENT_GAP), 0);
}

static void a_kernel_log_has_its_errors_decoded_and_counted(void **state)
{
	static const char log[] =
		"[    1.200000] [drm] number of scanouts: 1\n"
		"[    9.000000] " LOGGED "0x1201 (command 0x101)\n"
		"May 1 10:00:00 vm kernel: " LOGGED "0x1203 (command 0x104)\n"
		"<3>" LOGGED "0x1203 (command 0x104)\n"
		"[    9.900000] virtio_gpu_dequeue_ctrl_func: 7 callbacks suppressed\n";
	static const char errors[] =
		"3 errors from the host: 1 ERR_OUT_OF_MEMORY for RESOURCE_CREATE_2D, 2 "
		"ERR_INVALID_RESOURCE_ID for RESOURCE_FLUSH";
	char text[1024];

	read_text(log, -ENOMSG, 5);
	assert_non_null(strstr(reading.problem.text, errors));
	assert_non_null(strstr(reading.problem.text, "--record"));
	snprintf(text, sizeof(text), "%s" AT(0, 1.000000) SWITCH, log);
	read_text(text, 0, 5);
	assert_non_null(strstr(reading.info.warning, errors));
}

static void other_forms_are_named(void **state)
{
	static const struct {
		const char *text, *words;
	} cases[] = {
		{ "[    1.200000] Run /init as init process\n", "kernel log, not a trace, and" },
		{ "# tracer: nop\n" SWITCH, "line 2 has the event sched_switch, but no task" },
		{ "[    1.200000] " QUEUE "\n", "virtio_gpu_cmd_queue, but no task" },
		{ " 1)   |  /* sched_switch: " SWITCH_FIELDS " */\n", "the tracer 'nop'" },
		{ "7@1700000000.000001:virtio_gpu_cmd_res_flush res 0x2\n", "--host-trace" },
		{ "PERFILE2h", "perf script" },
		{ "\x89PNG\r\n", "a picture" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		reading_from_bytes(&reading, cases[i].text, strlen(cases[i].text));
		assert_true(reading.error == -ENOMSG || reading.error == -ENOTSUP);
		assert_non_null(strstr(reading.problem.text, cases[i].words));
	}
}

static void times_never_go_back(void **state)
{
	read_text(AT(0, 5.000002) SWITCH AT(1, 5.000001) SWITCH, 0, 0);
	assert_int_equal(reading.info.counters.late_events, 1);
	assert_int_equal(reading.events[1].time_ns, 5000002000);
	read_text(AT(0, 5.000000) SWITCH AT(1, 3.000000) SWITCH, -EBADMSG, 0);
	assert_non_null(strstr(reading.problem.text, "line 2 "));
	assert_int_equal(reading.count, 1);
}

static void two_instances_do_not_count_twice(void **state)
{
	read_text("one: " AT(0, 1.000000) SWITCH "two: " AT(0, 1.000000) SWITCH
		  "two: " AT(0, 1.000001) QUEUE "\n",
		  0, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 1);
	assert_int_equal(reading_count(&reading, EVENT_GPU_QUEUE), 1);
	assert_non_null(strstr(reading.info.warning, "instances"));
}

static void unread_lines_are_counted_and_the_first_is_quoted(void **state)
{
	read_text(AT(0, 1.000000) SWITCH
		  "Here it hangs:\n" AT(0, 1.000001) "task_newtask: pid=1\n" AT(0, 1.000002) SWITCH,
		  0, 2);
	assert_string_equal(reading.info.first_unread_line, "line 2: Here it hangs:");
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2);
}

static void a_line_number_or_a_date_is_no_instance(void **state)
{
	read_text("7:" AT(0, 1.000000) SWITCH "trace:8:" AT(0, 1.000001) SWITCH, 0, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2);
	read_text("May 1 10:00:00 vm kernel: " AT(0, 1.000000) SWITCH
		  "May 1 10:00:01 vm kernel: " AT(0, 1.000001) SWITCH,
		  0, 0);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2);
}

static void a_broken_event_is_damage_and_a_loss(void **state)
{
	static const char zeros[] = AT(1, 1.000000) SWITCH "\0\0\0\n" AT(1, 3.000000) SWITCH;

	for (int wrapped = 0; wrapped < 2; wrapped++) {
		const struct event *loss;

		if (wrapped)
			read_text(AT(1, 1.000000) SWITCH WRAPPED AT(1, 3.000000) SWITCH, -EBADMSG,
				  2);
		else
			reading_from_bytes(&reading, zeros, sizeof(zeros) - 1);
		assert_non_null(strstr(reading.problem.text,
				       wrapped ? "line 2 has only part" : "line 2 holds zero"));
		assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2);
		loss = reading_find(&reading, EVENT_LOSS, 0);
		assert_true(loss->cpu == 1 && loss->time_ns == NS_PER_S &&
			    loss->span.until_ns == 3 * NS_PER_S);
	}
	read_text(AT(1, 1.000000) "sched_switch: prev_comm=a\n", -EBADMSG, 1);
	assert_non_null(strstr(reading.problem.text, "cut to a width"));
}

static void a_prompt_after_the_last_line_is_no_cut(void **state)
{
	read_text("vm:~# cat trace\n" AT(0, 1.000000) SWITCH "vm:~# ", 0, 2);
	read_text("gpu:" AT(0, 1.000000) SWITCH "gpu:", -EBADMSG, 1);
}

static void a_terminal_log_is_not_taken_for_a_perfetto_trace(void **state)
{
	read_text("\n\033]0;root@vm\avm:~# cat trace\n" AT(0, 1.000000) SWITCH, 0, 1);
}

static void a_cut_in_the_last_line_is_never_silent(void **state)
{
	static const char line[] = AT(0, 1.000000) QUEUE " num_free=15 seqno=9\n";
	size_t length = strlen(line);
	char text[2 * sizeof(line)];

	snprintf(text, sizeof(text), "%s%s", line, line);
	for (size_t size = length + 1; size < 2 * length; size++) {
		/* An editor might have left either of these. */
		bool blank = size <= length + strspn(line, " "), complete = size == 2 * length - 1;

		reading_from_bytes(&reading, text, size);
		assert_int_equal(reading_count(&reading, EVENT_GPU_QUEUE), 1 + complete);
		assert_int_equal(reading.error, blank || complete ? 0 : -EBADMSG);
		if (reading.error)
			assert_non_null(strstr(reading.problem.text, "line 2 is cut short"));
		else
			assert_non_null(strstr(reading.info.warning, "no line end"));
	}
}

static void stops_at_its_limits(void **state)
{
	static char text[TEXT_LINE_MAX + KIB] = AT(0, 1.000000) SWITCH;

	memset(text + strlen(text), 'x', TEXT_LINE_MAX + 1);
	read_text(text, -EBADMSG, 0);
	assert_non_null(strstr(reading.problem.text, "64 KiB"));
	assert_int_equal(reading.count, 1);
	read_text(AT(0, 1.000000) SWITCH "a-1 [4096] 2.000000: " SWITCH, -EBADMSG, 0);
	assert_non_null(strstr(reading.problem.text, "4096"));
	read_text(strchr(text, '\n'), -ENOMSG, 0);
	assert_non_null(strstr(reading.problem.text, "64 KiB"));
}

static void only_the_trace_in_an_html_page_is_read(void **state)
{
	char *text;
	size_t size;
	FILE *page = open_memstream(&text, &size);

	fprintf(page,
		"<!DOCTYPE html>\n<script>\ncpus=[];\nvar sched_switch: 1, cut = '...';\n%*s\n",
		3 * (int)TEXT_LINE_MAX, "f();</script>");
	fputs("<script class=\"trace-data\" type=\"application/text\">\nPROCESS DUMP\nroot 1 init\n"
	      "</script>\n  <script class=\"trace-data\" type=\"application/text\">\n# tracer: "
	      "nop\n" AT(0, 1.000000) SWITCH "Here it hangs:\n" AT(0, 2.000000) SWITCH
	      "  </script>\n",
	      page);
	fprintf(page, "<script class=\"trace-data\">\n{%*s\n</body></html>", 2 * (int)TEXT_LINE_MAX,
		"}</script>");
	fclose(page);
	read_text(text, 0, 1);
	assert_int_equal(reading_count(&reading, EVENT_SWITCH), 2);
	assert_int_equal(reading_count(&reading, EVENT_GAP), 0);
	assert_string_equal(reading.info.warning, "");
	free(text);
	read_text("<html>\n<p>Buy milk.</p>\n", -ENOMSG, 0);
}

static void says_what_is_no_trace(void **state)
{
	read_text("# tracer: nop\n#\n", 0, 0);
	read_text("", -ENOMSG, 0);
	read_text("# Notes\n\nBuy milk.\n", -ENOMSG, 1);
	read_text("a-1 [000] d..2. 123456789: " SWITCH, -ENOMSG, 1);
	assert_non_null(strstr(reading.problem.text, "x86-tsc"));
	reading_from_bytes(&reading, "\177ELF\2\1\1\0", 8);
	assert_int_equal(reading.error, -ENOMSG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_the_same_event),
		cmocka_unit_test(the_flags_give_the_interrupt_context),
		cmocka_unit_test(reads_interrupts_disks_vblanks_and_fences),
		cmocka_unit_test(reads_memory_stalls_presses_and_work),
		cmocka_unit_test(a_name_may_hold_anything),
		cmocka_unit_test(states_are_read_in_each_spelling),
		cmocka_unit_test(reads_the_events_of_tasks),
		cmocka_unit_test(reads_the_events_of_the_gpu),
		cmocka_unit_test(the_first_columns_are_passed_on_when_they_are_news),
		cmocka_unit_test(a_loss_moves_to_the_start_of_its_span),
		cmocka_unit_test(a_loss_older_than_the_look_ahead_comes_as_early_as_it_can),
		cmocka_unit_test(perf_reports_its_losses),
		cmocka_unit_test(lines_that_were_taken_out_are_a_gap),
		cmocka_unit_test(a_kernel_log_has_its_errors_decoded_and_counted),
		cmocka_unit_test(other_forms_are_named),
		cmocka_unit_test(times_never_go_back),
		cmocka_unit_test(two_instances_do_not_count_twice),
		cmocka_unit_test(unread_lines_are_counted_and_the_first_is_quoted),
		cmocka_unit_test(a_line_number_or_a_date_is_no_instance),
		cmocka_unit_test(a_broken_event_is_damage_and_a_loss),
		cmocka_unit_test(a_prompt_after_the_last_line_is_no_cut),
		cmocka_unit_test(a_terminal_log_is_not_taken_for_a_perfetto_trace),
		cmocka_unit_test(a_cut_in_the_last_line_is_never_silent),
		cmocka_unit_test(stops_at_its_limits),
		cmocka_unit_test(only_the_trace_in_an_html_page_is_read),
		cmocka_unit_test(says_what_is_no_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
