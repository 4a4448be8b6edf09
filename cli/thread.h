/* Threads are all started before monitoring is, so one that cannot be ends the program. */
#pragma once

#include <pthread.h>

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context);
