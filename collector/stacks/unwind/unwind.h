/*
 * The helper: a process that turns samples into names. It alone parses users' ELF files, so it has
 * no privileges. It forks a worker for each job, which thus sees the samples of no other process.
 */
#pragma once

/* Becomes the helper, until the other end of @socket is closed. */
void unwind_serve(int socket) __attribute__((noreturn));
/* Call this first in main(). If the program was run as HELPER_NAME, it does not return. */
void unwind_if_helper(int argc, char **argv);
