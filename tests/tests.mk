# tests/unit/test_NAME.c is a cmocka program; the other files there are shared by all of them.
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

units: $(UNITS)

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $^

$(UNITS): %: %.o $(BUILD)/tests/unit/support.a $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# tests/load/NAME.c becomes $(BUILD)/tests/NAME. Since one of them is $(BUILD)/tests/load, their
# objects cannot go in a directory of that name.
HELPERS := $(patsubst tests/load/%.c,$(BUILD)/tests/%,$(wildcard tests/load/*.c))
TEST_CPPFLAGS = $(call system_includes,libdrm)

helpers: $(HELPERS) $(BUILD)/tests/inject.so

# Preloaded into programs that have no sanitizer, so it has none either.
$(BUILD)/tests/inject.so: $(wildcard tests/load/inject/*)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(filter-out $(INSTRUMENT),$(ALL_CFLAGS)) $(LDFLAGS) \
		-shared -fPIC -Wl,-Bsymbolic -o $@ $(filter %.c,$^)

# Not among the helpers, since only a guest with Venus can run it.
$(BUILD)/tests/vulkan: $(BUILD)/helpers/vulkan/vulkan.o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< -lvulkan

$(BUILD)/helpers/%.o: tests/load/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/load: $(patsubst tests/load/%.c,$(BUILD)/helpers/%.o,$(wildcard tests/load/jobs/*.c))

$(HELPERS): $(BUILD)/tests/%: $(BUILD)/helpers/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(ARCHIVE) $(LIBS) \
		$(shell $(PKG_CONFIG) --libs libdrm)

# For scripts/lint.
print-flags:
	$(info $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(ALL_CFLAGS))

.PHONY: units helpers print-flags
