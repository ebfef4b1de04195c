# The two builds of the core that times the monitor's events.

EVENTS_BITCODE := $(B)/bench/events.bc
EVENTS_BUILDS := $(B)/bench/events-hooked.elf $(B)/bench/events-unhooked.elf

TEST_INPUTS += $(EVENTS_BUILDS)
LINT_TARGETS += lint-events

$(EVENTS_BITCODE): bench/events/core.c llvm-passes/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(CORE_CFLAGS) $(CORE_INCLUDES) $(CORE_WARNINGS) -MMD -MP -c $< -o $@

-include $(EVENTS_BITCODE:.bc=.d)

$(eval $(call hypervisor,$(B)/bench/events-hooked.elf,$(EVENTS_BITCODE),hardened,$(DEFAULT_POLICIES)))
$(eval $(call hypervisor,$(B)/bench/events-unhooked.elf,$(EVENTS_BITCODE),hardened,none))

bench: $(EVENTS_BUILDS)

.PHONY: lint-events
lint-events: | $(SETUP)
	$(LAB) clang-tidy --quiet bench/events/core.c -- $(CORE_SOURCE_FLAGS) $(CORE_INCLUDES)
