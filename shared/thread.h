/* Every thread starts before monitoring does, so a failure to start one ends the program. */
#pragma once

#include <pthread.h>

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context);
