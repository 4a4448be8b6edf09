/* Every thread starts before monitoring does, so a failure to start one ends the program. */
#pragma once

#include <pthread.h>

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context);
/* Lowers the calling thread's priority for good, so that its work does not make a frame late. */
void thread_give_way(void);
