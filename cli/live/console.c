#include "cli/live/console.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/say.h"
#include "shared/memory.h"

#define QUEUED_MAX 256

struct message {
	struct job job;
	char text[];
};

static void print(struct job *job)
{
	say_directly(((struct message *)job)->text);
}

static void enqueue(struct console *console, const char *text)
{
	struct message *message = memory_zeroed(1, sizeof(*message) + strlen(text) + 1);

	message->job = (struct job){ NULL, 1, print };
	memcpy(message->text, text, strlen(text) + 1);
	if (io_worker_submit(console->io_worker, &message->job))
		return;
	console->dropped++;
	free(message);
}

static void carry(void *context, const char *text)
{
	struct console *console = context;

	pthread_mutex_lock(&console->lock);
	if (console->screen)
		screen_notice(console->screen, text);
	if (console->screen && isatty(STDERR_FILENO)) {
		char **slot = &console->kept[console->kept_count++ % CONSOLE_KEPT];

		free(*slot);
		*slot = memory_check(strdup(text));
	} else {
		enqueue(console, text);
	}
	pthread_mutex_unlock(&console->lock);
}

void console_init(struct console *console, struct screen *screen)
{
	*console = (struct console){ .io_worker = io_worker_new("vgpumon-log", QUEUED_MAX),
				     .screen = screen };
	pthread_mutex_init(&console->lock, NULL);
	say_divert(carry, console);
}

void console_leave_screen(struct console *console)
{
	pthread_mutex_lock(&console->lock);
	console->screen = NULL;
	for (size_t i = excess(console->kept_count, CONSOLE_KEPT); i < console->kept_count; i++) {
		enqueue(console, console->kept[i % CONSOLE_KEPT]);
		free(console->kept[i % CONSOLE_KEPT]);
	}
	console->kept_count = 0;
	pthread_mutex_unlock(&console->lock);
}

uint64_t console_dropped(struct console *console)
{
	uint64_t dropped;

	pthread_mutex_lock(&console->lock);
	dropped = console->dropped;
	pthread_mutex_unlock(&console->lock);
	return dropped;
}

void console_exit(struct console *console)
{
	io_worker_free(console->io_worker);
	say_divert(NULL, NULL);
}
