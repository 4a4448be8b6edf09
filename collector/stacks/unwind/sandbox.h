/* What the helper gives up before it reads a byte of anyone's file. */
#pragma once

#include <stdbool.h>

/* For the helper: becomes the user nobody, with a limit on memory. False if that failed. */
bool sandbox_drop_privileges(void);
/* For a worker: limits its time, and leaves it able only to compute and use its descriptors. */
bool sandbox_confine(void);
