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

helpers: $(HELPERS) $(BUILD)/tests/inject.so \
	$(addprefix $(BUILD)/tests/,inject-stripped.so stage.so subject sampling-cost) \
	$(if $(CROSS_COMPILE),,$(BUILD)/tests/physics)

# Preloaded into programs that have no sanitizer, so it has none either.
$(BUILD)/tests/inject.so: $(wildcard tests/load/inject/*)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(filter-out $(INSTRUMENT),$(ALL_CFLAGS)) $(LDFLAGS) \
		-shared -fPIC -Wl,-Bsymbolic -o $@ $(filter %.c,$^)

# The programs whose stacks are tested are built as distributions build theirs: with no sanitizer
# and no frame pointers.
PLAIN_FLAGS := -I. -D_GNU_SOURCE -O2 -g -pthread $(filter-out -W%-prototypes,$(WARNINGS))

$(BUILD)/tests/stage.so: tests/stacks/stage.c
	@mkdir -p $(@D)
	$(CC) $(PLAIN_FLAGS) $(TEST_CPPFLAGS) -shared -fPIC -o $@ $< -lz

$(BUILD)/tests/inject-stripped.so: $(BUILD)/tests/inject.so
	$(CROSS_COMPILE)strip -o $@ $<

$(BUILD)/tests/libgrind.so: tests/stacks/grind.c
	@mkdir -p $(@D)
	$(CC) $(PLAIN_FLAGS) -shared -fPIC -Wl,--build-id -o $@.full $<
	$(CROSS_COMPILE)strip -o $@ $@.full

$(BUILD)/tests/subject: tests/stacks/subject.c $(BUILD)/tests/libgrind.so
	$(CC) $(PLAIN_FLAGS) -o $@ $< -L$(@D) -lgrind -Wl,-rpath,'$$ORIGIN'

# A build for another architecture leaves it out, and so needs no C++ compiler.
$(BUILD)/tests/physics: tests/stacks/physics.cc
	@mkdir -p $(@D)
	$(CXX) $(PLAIN_FLAGS) -static-libstdc++ -static-libgcc -o $@ $<

$(BUILD)/tests/sampling-cost: $(BUILD)/tests/stacks/sampling-cost.o $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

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
