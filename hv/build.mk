# The core, as bitcode. sva-runtime/build.mk generates the code and links it.

CORE_SOURCES := $(sort $(wildcard hv/*.c hv/*/*.c hv/*/*/*.c))
CORE_BITCODE := $(CORE_SOURCES:%.c=$(B)/%.bc)
# For Linux's headers of PCI and virtio.
UAPI_INCLUDES := -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu
CORE_INCLUDES := -iquote hv -Isva-runtime/include -isystem /usr/include/stb $(UAPI_INCLUDES)
CORE_WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wimplicit-fallthrough -Wmissing-prototypes -Werror

include hv/hypapp/build.mk

$(B)/hv/%.bc: hv/%.c hv/build.mk llvm-passes/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(CORE_CFLAGS) $(CORE_INCLUDES) $(CORE_WARNINGS) -MMD -MP -c $< -o $@

-include $(CORE_BITCODE:.bc=.d)

LINT_TARGETS += lint-core

.PHONY: lint-core
lint-core: | $(SETUP)
	$(LAB) clang-tidy --quiet $(CORE_SOURCES) -- $(CORE_SOURCE_FLAGS) $(CORE_INCLUDES)
