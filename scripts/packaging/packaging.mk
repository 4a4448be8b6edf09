# make install, make uninstall   under PREFIX (/usr/local), staged in DESTDIR if that is set
# make deb                       build/vgpumon_VERSION_ARCHITECTURE.deb
# make static                    build/static/vgpumon, which needs no other file
# make static-all                the same for both architectures, in build/amd64 and build/arm64

PACKAGING := scripts/packaging
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system

INSTALLED_BINARY = "$(DESTDIR)$(BINDIR)/vgpumon"
INSTALLED_MANUAL = "$(DESTDIR)$(MANDIR)/man1/vgpumon.1"
INSTALLED_COMPLETION = "$(DESTDIR)$(DATADIR)/bash-completion/completions/vgpumon"
INSTALLED_UNIT = "$(DESTDIR)$(UNITDIR)/vgpumon.service"
INSTALLED_ALERTS = "$(DESTDIR)$(DATADIR)/vgpumon/vgpumon.rules.yml"

$(BUILD)/vgpumon.1: $(PACKAGING)/options.awk cli/help.c $(PACKAGING)/vgpumon.1.scd
	@mkdir -p $(@D)
	awk -f $^ >$@.scd && scdoc <$@.scd >$@.new && mv $@.new $@

install: $(BUILD)/vgpumon $(BUILD)/vgpumon.1
	install -D -m 755 $(BUILD)/vgpumon $(INSTALLED_BINARY)
	install -D -m 644 $(BUILD)/vgpumon.1 $(INSTALLED_MANUAL)
	install -D -m 644 $(PACKAGING)/vgpumon.bash $(INSTALLED_COMPLETION)
	install -D -m 644 $(PACKAGING)/vgpumon.rules.yml $(INSTALLED_ALERTS)
	install -D -m 644 $(PACKAGING)/vgpumon.service $(INSTALLED_UNIT)
	sed -i 's|^ExecStart=/usr/bin/vgpumon|ExecStart="$(BINDIR)/vgpumon"|' $(INSTALLED_UNIT)

uninstall:
	rm -f $(INSTALLED_BINARY) $(INSTALLED_MANUAL) $(INSTALLED_COMPLETION) $(INSTALLED_UNIT) \
		$(INSTALLED_ALERTS)
	rm -df "$(DESTDIR)$(DATADIR)/vgpumon"

deb: $(BUILD)/vgpumon $(BUILD)/vgpumon.1
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/vgpumon
	STRIP=$(CROSS_COMPILE)strip $(PACKAGING)/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

static: $(BUILD)/static/vgpumon

$(BUILD)/static/vgpumon: $(MAIN) $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $^ \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) $(OTHER_LIBS) $(LDLIBS)

static-all:
	scripts/cross-make amd64 static
	scripts/cross-make arm64 static

.PHONY: install uninstall deb static static-all
