/* The COMMAND: how its end is put into words, and who it is when sudo is no longer there to ask. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/live/child.h"

static const char *failure_of(const char *script)
{
	static struct child child;
	char *command[] = { "/bin/sh", "-c", (char *)script, NULL };
	struct problem problem;

	assert_int_equal(child_prepare(&child, command, false, &problem), 0);
	child_release(&child);
	while (!child_reap(&child))
		usleep(1000);
	child_dismiss(&child);
	return child.failure;
}

static void an_error_or_a_crash_is_a_failure_and_a_request_to_stop_is_not(void **state)
{
	assert_string_equal(failure_of("exit 1"), "The command sh failed: it exited with status 1");
	assert_string_equal(failure_of("kill -KILL $$"),
			    "The command sh failed: it was ended by a signal (Killed)");
	assert_string_equal(failure_of("exit 0"), "");
	assert_string_equal(failure_of("kill -TERM $$"), "");
	assert_string_equal(failure_of("exit 130"), "");
}

static void with_sudo_gone_the_account_gives_the_groups_and_the_home(void **state)
{
	if (geteuid()) {
		print_error("NOT RUN: only root can become another user\n");
		assert_null(getenv("CI"));
		skip();
	}
	setenv("SUDO_USER", "nobody", true);
	setenv("SUDO_UID", "65534", true);
	setenv("SUDO_GID", "65534", true);
	assert_string_equal(failure_of("[ \"$(id)\" = \"$(id nobody)\" ] && [ $HOME = ~nobody ] && "
				       "[ $USER = nobody ] && [ -z \"$SUDO_UID\" ]"),
			    "");
	setenv("SUDO_UID", "0", true);
	assert_string_equal(failure_of("[ $(id -u) = 0 ]"), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_or_a_crash_is_a_failure_and_a_request_to_stop_is_not),
		cmocka_unit_test(with_sudo_gone_the_account_gives_the_groups_and_the_home),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
