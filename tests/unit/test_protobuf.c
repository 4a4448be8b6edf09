/* The expected bytes follow the Protocol Buffers encoding guide. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "shared/io/protobuf.h"
#include "shared/memory.h"
#include "shared/util.h"

static void check_bytes(struct protobuf *out, const char *bytes, size_t size)
{
	assert_int_equal(out->size, size);
	assert_memory_equal(out->data, bytes, size);
	protobuf_exit(out);
}

#define CHECK(out, literal) check_bytes(out, literal, sizeof(literal) - 1)

static void varints_take_seven_bits_a_byte(void **state)
{
	struct protobuf out = { 0 };

	protobuf_uint(&out, 1, 0);
	protobuf_uint(&out, 1, 127);
	protobuf_uint(&out, 1, 128);
	protobuf_uint(&out, 1, 150);
	CHECK(&out, "\x08\x00\x08\x7f\x08\x80\x01\x08\x96\x01");
	protobuf_uint(&out, 536870911, UINT64_MAX);
	CHECK(&out, "\xf8\xff\xff\xff\x0f\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

static void negative_numbers_are_sign_extended(void **state)
{
	struct protobuf out = { 0 };

	protobuf_int(&out, 1, (int32_t)-2);
	CHECK(&out, "\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

static void doubles_are_little_endian(void **state)
{
	struct protobuf out = { 0 };

	protobuf_double(&out, 5, -1.5);
	CHECK(&out, "\x29\x00\x00\x00\x00\x00\x00\xf8\xbf");
}

static void strings_follow_their_length(void **state)
{
	struct protobuf out = { 0 };

	protobuf_string(&out, 2, "testing");
	protobuf_string(&out, 16, "");
	CHECK(&out, "\x12\x07testing\x82\x01\x00");
}

static void messages_nest(void **state)
{
	struct protobuf out = { 0 }, fields = { 0 };
	size_t outer = protobuf_begin(&out, 3);

	protobuf_move(&out, &fields);
	protobuf_uint(&fields, 1, 150);
	protobuf_move(&out, &fields);
	assert_int_equal(fields.size, 0);
	protobuf_end(&out, protobuf_begin(&out, 4));
	protobuf_end(&out, outer);
	CHECK(&out, "\x1a\x05\x08\x96\x01\x22\x00");
	protobuf_exit(&fields);
}

/* Steps over the tag of field 1 and a length, which must be shortest and reach to the end. */
static size_t enter(const struct protobuf *out, size_t at)
{
	size_t length = 0;
	unsigned int shift = 0;

	assert_int_equal(out->data[at++], 0x0a);
	do {
		length += (size_t)(out->data[at] % 128) << shift;
		shift += 7;
	} while (out->data[at++] >= 128);
	assert_true(shift == 7 || out->data[at - 1]);
	assert_int_equal(length, out->size - at);
	return at;
}

static void check_nested_text(size_t size)
{
	char *text = memory_zeroed(size + 1, 1);
	struct protobuf out = { 0 };
	size_t outer = protobuf_begin(&out, 1), inner = protobuf_begin(&out, 1), at;

	for (size_t i = 0; i < size; i++)
		text[i] = (char)('a' + i % 23);
	protobuf_string(&out, 1, text);
	protobuf_end(&out, inner);
	protobuf_end(&out, outer);
	at = enter(&out, enter(&out, enter(&out, 0)));
	assert_int_equal(out.size - at, size);
	assert_memory_equal(out.data + at, text, size);
	protobuf_exit(&out);
	free(text);
}

static void a_message_moves_when_its_length_needs_more_bytes(void **state)
{
	static const size_t edges[] = { 1 << 7, 1 << 14, 1 << 21 };

	for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
		for (size_t size = edges[i] - 10; size <= edges[i]; size++)
			check_nested_text(size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_take_seven_bits_a_byte),
		cmocka_unit_test(negative_numbers_are_sign_extended),
		cmocka_unit_test(doubles_are_little_endian),
		cmocka_unit_test(strings_follow_their_length),
		cmocka_unit_test(messages_nest),
		cmocka_unit_test(a_message_moves_when_its_length_needs_more_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
