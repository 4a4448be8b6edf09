# For scripts/fuzz, which reads it after the Makefile and sets the compiler and the sanitizers.
$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/unit/support.a $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)
