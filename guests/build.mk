# The bare-metal guests (docs/test-guests.md). A .bin file is the same guest without its ELF wrapping.

GUEST_OUT := $(B)/guests
GUEST_FLAGS := --target=x86_64-unknown-none-elf -ffreestanding -fno-pic -mno-red-zone -mgeneral-regs-only \
	-Iguests/lib -Isva-runtime/include $(UAPI_INCLUDES)
GUEST_CFLAGS := $(GUEST_FLAGS) -std=gnu23 -O2 -fno-asynchronous-unwind-tables -Wall -Wextra -Werror

guest-objects = $(patsubst %,$(GUEST_OUT)/objects/%.o,$(wildcard $(1)/*.c $(1)/*.S))

BENCH_GUEST := $(GUEST_OUT)/bench.elf
TEST_INPUTS += $(BENCH_GUEST) $(addprefix $(GUEST_OUT)/,tests.elf tests.bin memtest.bin)
LINT_TARGETS += lint-guests

$(GUEST_OUT)/objects/%.c.o: %.c guests/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(GUEST_CFLAGS) -g -MMD -MP -c $< -o $@

$(GUEST_OUT)/objects/%.S.o: %.S guests/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(GUEST_FLAGS) -g -MMD -MP -c $< -o $@

$(BENCH_GUEST): $(call guest-objects,bench/guest)
$(GUEST_OUT)/tests.elf: $(call guest-objects,guests/tests)
$(BENCH_GUEST) $(GUEST_OUT)/tests.elf: $(call guest-objects,guests/lib) guests/lib/guest.ld
	@$(LAB) ld.lld -z max-page-size=4096 -T guests/lib/guest.ld $(filter %.o,$^) -o $@

$(GUEST_OUT)/tests.bin: $(GUEST_OUT)/tests.elf
	@$(LAB) llvm-objcopy -O binary $< $@

$(GUEST_OUT)/memtest.bin: | $(B)/host.done
	@mkdir -p $(@D)
	@package=$$($(LAB_TOOL) extract memtest memtest86+) && cp "$$package/boot/memtest86+x64.bin" $@

.PHONY: lint-guests
lint-guests: | $(SETUP)
	$(LAB) clang-tidy --quiet $(wildcard guests/lib/*.c guests/tests/*.c bench/guest/*.c) -- $(GUEST_CFLAGS)

-include $(wildcard $(GUEST_OUT)/objects/*/*/*.d)
