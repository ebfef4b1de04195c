# The monitor's hidden part, for a choice of policies (docs/monitor.md).

DEFAULT_POLICIES := pointers shadows refusals
# Each is the name of a file in policies/, or the path of a C file. `none` is no policy.
POLICIES ?= $(DEFAULT_POLICIES)

MONITOR := sva-runtime/monitor
MONITOR_CFLAGS := $(filter-out -g -flto -fno-pic -mcmodel=kernel,$(RUNTIME_CFLAGS)) -fpie -fvisibility=hidden \
	-Wno-unused-parameter
WATCHED_GATES := $(shell sed -n 's/^\tWATCHED_GATE \([a-z_]*\),.*/\1/p' $(filter %gates.S,$(RUNTIME_ASSEMBLY)))

policy-files = $(foreach each,$(1),$(or $(wildcard $(MONITOR)/policies/$(each).c),$(wildcard $(filter %.c,$(each))),\
	$(error POLICIES: $(each) is no C file, and not one of $(basename $(notdir $(wildcard $(MONITOR)/policies/*))))))
policy-names = $(basename $(notdir $(1)))
# The events that these policies subscribe to. The others get no hooks.
policy-events = $(sort $(shell grep -ohP '\.(on|after)_\K(call|read|write|refusal)\b' $(call policy-files,$(1)) /dev/null))
policy-flags = $(addprefix -include ,$(call policy-files,$(1))) -DPOLICY_NAMES='"$(call policy-names,$(1))"' \
	-D'EACH_POLICY(X,...)=$(foreach name,$(call policy-names,$(1)),X($(name)_policy,__VA_ARGS__))'
hook-options = $(addprefix --hook=,$(call policy-events,$(1))) $(addprefix --watched=,$(WATCHED_GATES))
# These tell the verifier which hooks to demand.
hook-symbols = $(foreach event,$(call policy-events,$(1)),--defsym=monitor_hooks_$(event)=1)

$(B)/runtime/monitor.ld: $(MONITOR)/hidden/monitor.ld sva-runtime/layout.h | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang -E -P -x assembler-with-cpp -Isva-runtime $< -o $@

# $(eval $(call monitor,FOLDER,POLICIES)) makes FOLDER/monitor.blob, and FOLDER/hooks, which changes when the hooks do.
define monitor
$(1)/hooks: always
	@mkdir -p $$(@D)
	@echo '$(2) $(call hook-options,$(2))' | cmp -s - $$@ || echo '$(2) $(call hook-options,$(2))' > $$@

$(1)/monitor.blob: $(MONITOR)/hidden/monitor.c $(call policy-files,$(2)) $(1)/hooks $(B)/runtime/monitor.ld
	@$$(LAB) clang $$(MONITOR_CFLAGS) $$(call policy-flags,$(2)) -MMD -MP -MT $$@ -c $$< -o $(1)/monitor.o
	@$$(LAB) ld.lld --orphan-handling=error -e monitor_call -T $(B)/runtime/monitor.ld $(1)/monitor.o -o $(1)/monitor.elf
	@$$(LAB) llvm-objcopy -O binary $(1)/monitor.elf $(1)/monitor.bin
	@$$(LAB) llvm-objcopy -I binary -O elf64-x86-64 --rename-section=.data=.rodata,alloc,readonly $(1)/monitor.bin $$@

-include $(1)/monitor.d
endef

LINT_TARGETS += lint-monitor

.PHONY: always lint-monitor
lint-monitor: | $(SETUP)
	$(LAB) clang-tidy --quiet $(wildcard $(MONITOR)/policies/*.c) -- $(RUNTIME_SOURCE_FLAGS)
	$(LAB) clang-tidy --quiet --checks=-bugprone-suspicious-include $(MONITOR)/hidden/monitor.c -- $(RUNTIME_SOURCE_FLAGS) \
		$(call policy-flags,$(DEFAULT_POLICIES))
