/* Text, numbers and the metatrace. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "shared/metatrace.h"
#include "shared/number.h"
#include "shared/text.h"

static void only_printable_utf8_passes_unescaped(void **state)
{
	static const char *const cases[][2] = {
		{ "<b>\"a\" %n", "<b>\"a\" %n" },
		{ "\xc3\xa9\xc3\xa9z\xe2\x82\xac\xf0\x9f\x98\x80",
		  "\xc3\xa9\xc3\xa9z\xe2\x82\xac\xf0\x9f\x98\x80" },
		{ "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" }, /* CSI */
		{ "\xe2\x80\x8f", "\\xe2\\x80\\x8f" }, /* a direction mark */
		{ "z\xe2\x82", "z\\xe2\\x82" }, /* cut */
		{ "\xc3z", "\\xc3z" },
		{ "\xc0\xaf", "\\xc0\\xaf" }, /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past Unicode */
	};
	char out[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(text_escape(out, sizeof(out), cases[i][0]), cases[i][1]);
}

static void escaping_cuts_at_a_whole_character(void **state)
{
	char out[5];

	assert_string_equal(text_escape(out, sizeof(out), "ab\xe2\x82\xac"), "ab");
	assert_string_equal(text_escape(out, sizeof(out), "a\n"), "a");
	assert_string_equal(text_escape(out, sizeof(out), "\na"), "\\x0a");
	assert_string_equal(text_escape(out, 1, "a"), "");
}

static void quantities_have_three_figures(void **state)
{
	assert_string_equal(text_duration(999).s, "999 ns");
	assert_string_equal(text_duration(999600).s, "1.00 ms");
	assert_string_equal(text_duration(16666667).s, "16.7 ms");
	assert_string_equal(text_duration(7200 * NS_PER_S).s, "120 min");
	assert_string_equal(text_bytes(4 * MIB).s, "4.00 MiB");
	assert_string_equal(text_quantity(12345).s, "12.3k");
}

static void durations_take_units_and_default_to_seconds(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = { { "2", 2 * NS_PER_S },
		      { ".5", 500 * NS_PER_MS },
		      { "16.7ms", 16700000 },
		      { "3us", 3000 },
		      { "7ns", 7 },
		      { "10m", 600 * NS_PER_S },
		      { "1.5h", 5400 * NS_PER_S },
		      { "1d", 86400 * NS_PER_S } };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(number_parse_duration(cases[i].text, &ns), 0);
		assert_int_equal(ns, cases[i].ns);
	}
}

static void what_is_not_a_plain_number_is_refused(void **state)
{
	static const char *const bad[] = {
		"",	 ".",	"-1",  "+1",   " 1",
		"1 ",	 "nan", "inf", "0x10", "1e3",
		"1.2.3", "1,5", "s",   "2x",   "99999999999999999999999"
	};
	uint64_t whole;
	double real;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(number_parse_duration(bad[i], &whole), -EINVAL);
		assert_int_equal(number_parse_count(bad[i], 5000, &whole), -EINVAL);
		assert_int_equal(number_parse_percent(bad[i], 5000, &real), -EINVAL);
	}
	assert_int_equal(number_parse_count("1.5", 10, &whole), -EINVAL);
	assert_int_equal(number_parse_count("11", 10, &whole), -EINVAL);
	assert_int_equal(number_parse_count("10", 10, &whole), 0);
	assert_int_equal(whole, 10);
	assert_int_equal(number_parse_percent("2.5%", 100, &real), 0);
	assert_true(real == 2.5);
}

/* Saved files hold these ids. */
static void metatrace_ids_never_change(void **state)
{
	static const char *const names[] = { "read_tick",      "cpu_batch",	"pages_drained",
					     "merge",	       "track",		"rules",
					     "snapshot_build", "snapshot_write" };

	assert_true(META_IDS >= ARRAY_SIZE(names));
	for (size_t id = 0; id < ARRAY_SIZE(names); id++)
		assert_string_equal(metatrace_points[id].name, names[id]);
}

static void metatrace_tags_choose_what_is_written(void **state)
{
	struct metatrace_record records[2];

	assert_int_equal(metatrace_enable("rule"), -EINVAL);
	assert_int_equal(metatrace_enable("rules,"), -EINVAL);
	assert_int_equal(metatrace_enable("decode,rules"), 0);
	metatrace_end(META_TRACK, metatrace_begin(META_TRACK));
	metatrace_count(META_PAGES_DRAINED, 1);
	metatrace_end(META_RULES, metatrace_begin(META_RULES));
	assert_int_equal(metatrace_take(records, ARRAY_SIZE(records)), 1);
	assert_int_equal(records[0].id, META_RULES);
}

static void a_metatrace_overrun_keeps_the_newest_and_the_totals(void **state)
{
	static struct metatrace_record records[METATRACE_RING_SIZE + 1];
	const uint64_t count = METATRACE_RING_SIZE + 7;
	struct metatrace_total totals[META_IDS];

	assert_int_equal(metatrace_enable("all"), 0);
	for (uint64_t value = 1; value <= count; value++)
		metatrace_count(META_PAGES_DRAINED, value);
	assert_int_equal(metatrace_summary(totals), 7);
	assert_int_equal(totals[META_PAGES_DRAINED].sum, count * (count + 1) / 2);
	assert_int_equal(totals[META_PAGES_DRAINED].max, count);
	assert_int_equal(metatrace_take(records, ARRAY_SIZE(records)), METATRACE_RING_SIZE);
	assert_int_equal(records[0].value, 8);
	assert_int_equal(records[METATRACE_RING_SIZE - 1].value, count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_printable_utf8_passes_unescaped),
		cmocka_unit_test(escaping_cuts_at_a_whole_character),
		cmocka_unit_test(quantities_have_three_figures),
		cmocka_unit_test(durations_take_units_and_default_to_seconds),
		cmocka_unit_test(what_is_not_a_plain_number_is_refused),
		cmocka_unit_test(metatrace_ids_never_change),
		cmocka_unit_test(metatrace_tags_choose_what_is_written),
		cmocka_unit_test(a_metatrace_overrun_keeps_the_newest_and_the_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
