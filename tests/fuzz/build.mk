# libFuzzer programs for the parsers and the device models (docs/fuzzing.md).

FUZZ_SECONDS ?= 300
FUZZ_OUT := $(B)/fuzz
RUNTIME_FUZZERS := acpi decoder loader
CORE_FUZZERS := block debugger devices gateway links management nbd pieces streams swap terminal timers transfer uplink
# tests/passthrough/build.mk has the objects of pci.
FUZZERS ?= $(RUNTIME_FUZZERS) $(CORE_FUZZERS) pci
FUZZER_PROGRAMS := $(addprefix $(FUZZ_OUT)/,$(RUNTIME_FUZZERS) $(CORE_FUZZERS) pci)
CORE_FUZZER_FLAGS = $(UNIT_FLAGS) -Wall -Wextra -Wshadow -Werror
FUZZ_FLAGS = $(UNIT_SANITIZE) -fsanitize=fuzzer -O1 -g -ffunction-sections

# $(call fuzz-objects,runtime|core,SOURCES)
fuzz-objects = $(patsubst %.c,$(FUZZ_OUT)/$(1)/%.o,$(2))

$(FUZZ_OUT)/runtime/%.o: %.c tests/fuzz/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(FUZZ_FLAGS) $(RUNTIME_TEST_FLAGS) -MMD -MP -c $< -o $@

$(FUZZ_OUT)/core/%.o: %.c tests/fuzz/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(FUZZ_FLAGS) $(CORE_FUZZER_FLAGS) -MMD -MP -c $< -o $@

RUNTIME_FUZZED := $(addprefix boot/,acpi.c memory_map.c multiboot.c) sva-runtime/guest/decode.c \
	$(wildcard tests/runtime/made_up_*.c)
DEVICE_SOURCES := $(filter-out %/wall_clock.c,$(wildcard hv/devices/*.c))

$(RUNTIME_FUZZERS:%=$(FUZZ_OUT)/%): $(FUZZ_OUT)/%: $(call fuzz-objects,runtime,tests/fuzz/%.c $(RUNTIME_FUZZED))
$(CORE_FUZZERS:%=$(FUZZ_OUT)/%): $(FUZZ_OUT)/%: $(call fuzz-objects,core,tests/fuzz/%.c)
$(FUZZ_OUT)/management: $(call fuzz-objects,core,tests/fuzz/no_streams.c tests/fuzz/no_real_devices.c hv/hypapp/log.c)
$(FUZZ_OUT)/nbd: $(call fuzz-objects,core,$(addprefix hv/,outside/nbd.c outside/vsock_client.c streams/stream.c \
	virtio/link/channel.c))
$(FUZZ_OUT)/streams: $(call fuzz-objects,core,$(wildcard hv/streams/*.c) hv/outside/gateway.c hv/domain.c \
	tests/fuzz/core_state.c)
$(FUZZ_OUT)/gateway: $(call fuzz-objects,core,hv/outside/gateway.c)
$(FUZZ_OUT)/debugger: $(call fuzz-objects,core,hv/apps/debugger/watches.c hv/hypapp/registers.c)
$(FUZZ_OUT)/transfer: $(call fuzz-objects,core,$(patsubst %,hv/transfer/%.c,import port serve session))
$(addprefix $(FUZZ_OUT)/,debugger gateway transfer): $(call fuzz-objects,core,hv/streams/stream.c hv/domain.c \
	tests/fuzz/core_state.c)
$(FUZZ_OUT)/uplink: $(call fuzz-objects,core,$(addprefix hv/,outside/uplink.c streams/stream.c virtio/link/channel.c \
	virtio/net/offload.c))
$(FUZZ_OUT)/block: $(call fuzz-objects,core,$(BLOCK_RIG_SOURCES))
$(FUZZ_OUT)/pieces: $(call fuzz-objects,core,$(DEVICE_SOURCES) \
	$(filter-out %/registers.c,$(wildcard hv/virtio/*.c hv/virtio/*/*.c)) \
	$(addprefix hv/,base/piece.c control/console.c domain.c msr.c transfer/state.c transfer/suspension.c) \
	tests/fuzz/core_state.c)
$(FUZZ_OUT)/terminal: $(call fuzz-objects,core,hv/control/terminal.c hv/control/keyboard.c)
$(FUZZ_OUT)/timers: $(call fuzz-objects,core,$(DEVICE_SOURCES))
$(FUZZ_OUT)/devices: $(call fuzz-objects,core,$(DEVICE_SOURCES) hv/msr.c hv/control/console.c)
$(FUZZ_OUT)/management: $(call fuzz-objects,core,$(wildcard hv/control/*.c))
$(FUZZ_OUT)/devices $(FUZZ_OUT)/management: $(call fuzz-objects,core,hv/domain.c tests/fuzz/core_state.c)

# Functions that a fuzzer cannot reach are dropped, so that it need not stand in for what they call.
$(FUZZER_PROGRAMS):
	@$(LAB) clang $(FUZZ_FLAGS) -fuse-ld=lld $^ -Wl,--gc-sections,--as-needed -lZydis -ljansson -o $@

-include $(shell find $(FUZZ_OUT) -name '*.d' 2> /dev/null)

.PHONY: fuzz
fuzz: $(FUZZERS:%=$(FUZZ_OUT)/%) ## Run each of FUZZERS (default: all) for FUZZ_SECONDS (default: 300)
	@for name in $(FUZZERS); do \
		echo "fuzz: $$name" && mkdir -p $(FUZZ_OUT)/corpus/$$name && \
		$(LAB) $(FUZZ_OUT)/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=30 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix=$(FUZZ_OUT)/$$name- $(FUZZ_OUT)/corpus/$$name || exit; \
	done

$(GUEST_OUT)/fuzz.elf: $(call guest-objects,guests/fuzz) $(call guest-objects,guests/lib) guests/lib/guest.ld
	@$(LAB) ld.lld -z max-page-size=4096 -T guests/lib/guest.ld $(filter %.o,$^) -o $@

TEST_INPUTS += $(FUZZER_PROGRAMS) $(GUEST_OUT)/fuzz.elf
LINT_TARGETS += lint-fuzzers

.PHONY: lint-fuzzers
lint-fuzzers: | $(SETUP)
	$(LAB) clang-tidy --quiet $(RUNTIME_FUZZERS:%=tests/fuzz/%.c) -- $(RUNTIME_TEST_FLAGS)
	$(LAB) clang-tidy --quiet $(CORE_FUZZERS:%=tests/fuzz/%.c) tests/fuzz/core_state.c -- $(CORE_FUZZER_FLAGS)
	$(LAB) clang-tidy --quiet $(wildcard guests/fuzz/*.c) -- $(GUEST_CFLAGS)
