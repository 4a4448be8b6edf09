#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/live/system/devices.h"

/* From the virtio specification. */
enum {
	VIRGL = 1 << 0,
	CONTEXT_INIT = 1 << 4,
	CAPSET_VIRGL = 1 << 1,
	CAPSET_VIRGL2 = 1 << 2,
	CAPSET_VENUS = 1 << 4,
	CAPSET_CROSS_DOMAIN = 1 << 5,
};

static bool has_one_timeline(uint64_t bits, uint64_t capsets)
{
	return device_has_one_timeline(&(struct bound_device){ .features = { bits, capsets, 0 } });
}

static void fence_counters_are_trusted_unless_a_context_can_have_rings(void **state)
{
	assert_true(has_one_timeline(VIRGL, 0));
	assert_true(has_one_timeline(VIRGL | CONTEXT_INIT, CAPSET_VIRGL | CAPSET_VIRGL2));
	assert_false(has_one_timeline(VIRGL | CONTEXT_INIT, CAPSET_VIRGL2 | CAPSET_VENUS));
	assert_false(has_one_timeline(CONTEXT_INIT, CAPSET_CROSS_DOMAIN));
	assert_false(has_one_timeline(VIRGL | CONTEXT_INIT, 0));
}

static void the_nodes_of_another_gpu_are_not_ours(void **state)
{
	const struct devices devices = { .bound = { { .card = 1, .render = 129 } }, .count = 1 };

	assert_true(devices_own_node(&devices, "/dev/dri/card1"));
	assert_true(devices_own_node(&devices, "/dev/dri/renderD129"));
	assert_false(devices_own_node(&devices, "/dev/dri/card10"));
	assert_false(devices_own_node(&devices, "/dev/dri/renderD128"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fence_counters_are_trusted_unless_a_context_can_have_rings),
		cmocka_unit_test(the_nodes_of_another_gpu_are_not_ours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
