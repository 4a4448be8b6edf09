/* Every thread starts before monitoring does, so a failure to start one ends the program. */
#pragma once

#include <pthread.h>

pthread_t thread_start(const char *name, void *(*serve)(void *context), void *context);
/*
 * Keeps @thread off the caller's present CPU, if there is another. The scheduler may otherwise
 * leave two threads that wake each other on one CPU, and in a guest it often does.
 */
void thread_keep_apart(pthread_t thread);
/* Lowers the calling thread's priority for good, so that its work does not make a frame late. */
void thread_give_way(void);
