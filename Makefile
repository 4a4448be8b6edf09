# make [all]     build/vgpumon
# make units     the cmocka programs, in build/tests/unit
# make helpers   the programs that tests and benchmarks run, in build/tests
# make install, uninstall, deb and static are in scripts/packaging/packaging.mk.
# BUILD=DIR builds elsewhere, SANITIZE=address,undefined instruments, WERROR=1 fails on warnings.

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif

LIBRARIES := libtracefs libtraceevent liburing jansson libzstd zlib liblzma ncursesw libdw
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wstrict-prototypes -Wmissing-prototypes \
	    -Wvla -Wno-unused-parameter $(if $(WERROR),-Werror)
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# The libraries' headers are not ours to warn about.
system_includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(1)))
ALL_CPPFLAGS := -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVGPUMON_VERSION='"$(VERSION)"' \
		$(call system_includes,$(LIBRARIES)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(INSTRUMENT) $(CFLAGS)
# libiberty has no pkg-config file.
OTHER_LIBS := -liberty -lm
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(OTHER_LIBS)

SOURCES := $(sort $(shell find shared collector analyzer cli -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/cli/main.o
ARCHIVE := $(BUILD)/libvgpumon.a

all: $(BUILD)/vgpumon

$(BUILD)/vgpumon: $(MAIN) $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	rm -f $@ && $(CROSS_COMPILE)ar rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Embedded with .incbin, which the compiler does not list as a dependency.
$(BUILD)/analyzer/report/html/html.o: $(wildcard analyzer/report/html/report.*)

include scripts/packaging/packaging.mk
include tests/tests.mk

clean:
	rm -rf $(BUILD)

# Not those of the other builds inside $(BUILD), which another make may be writing.
-include $(OBJECTS:.o=.d) $(shell find $(BUILD)/tests $(BUILD)/helpers -name '*.d' 2>/dev/null)
.PHONY: all clean
.SECONDARY:
