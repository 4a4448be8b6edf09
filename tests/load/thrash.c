/* thrash MEGABYTES ROUNDS: writes to every page of that much memory, so often; 0 is for ever. */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/util.h"
#include "tests/load/number.h"

int main(int argc, char **argv)
{
	size_t size, page = (size_t)getpagesize();
	unsigned int rounds;
	volatile char *memory;

	if (argc != 3)
		errx(2, "usage: thrash MEGABYTES ROUNDS");
	size = number_parse(argv[1]) * MIB;
	rounds = number_parse(argv[2]);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)memory, size, MADV_NOHUGEPAGE);
	for (unsigned int round = 0; !rounds || round < rounds; round++) {
		for (size_t at = 0; at < size; at += page)
			memory[at] = 1;
		printf("round %u\n", round + 1);
		fflush(stdout);
	}
	return 0;
}
