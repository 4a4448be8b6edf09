/* In the helper: the files of one process, opened as stacks reach them, and their names. */
#pragma once

#include <elfutils/libdwfl.h>

#include "collector/stacks/maps.h"
#include "shared/stack.h"

struct code {
	const struct maps *maps;
	Dwfl *dwfl;
	struct code_file *files; /* one for each mapping */
	struct code_function *functions; /* those that have been looked up */
	bool met_bad_file;
};

/* It is never freed, since the helper then exits. */
void code_init(struct code *code, const struct maps *maps);
/* Tells libdw of the file that is mapped at @address. False if the stack should end there. */
bool code_prepare(struct code *code, uint64_t address);
/* False if there is no code at @address. */
bool code_describe(struct code *code, uint64_t address, struct stack_frame *frame);
