# tests/unit/test_NAME.c is a cmocka program; the other files there are shared by all of them.
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

units: $(UNITS)

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $^

$(UNITS): %: %.o $(BUILD)/tests/unit/support.a $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

.PHONY: units helpers
