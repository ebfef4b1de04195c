# What the code generator's tests need besides the generator.

HARNESS_CFLAGS := -std=gnu23 -O2 -ffreestanding -fpie -ffunction-sections -mgeneral-regs-only -Wall -Wextra -Werror

$(B)/tests/codegen/harness-%.o: tests/codegen/harness/harness.c tests/codegen/harness/harness.h | $(SETUP)
	@mkdir -p $(@D)
	$(LAB) clang $(HARNESS_CFLAGS) -DHARDENED=$(if $(filter hardened,$*),1,0) -c $< -o $@

# The tests compile their programs as the core is compiled.
$(B)/tests/codegen/core-cflags: llvm-passes/build.mk
	@mkdir -p $(@D)
	@echo '$(CORE_CFLAGS)' > $@

CODEGEN_TEST_INPUTS := $(CODEGEN) $(addprefix $(B)/tests/codegen/,core-cflags harness-hardened.o harness-plain.o)
TEST_INPUTS += $(CODEGEN_TEST_INPUTS)
LINT_TARGETS += lint-codegen-tests

.PHONY: lint-codegen-tests
lint-codegen-tests: | $(SETUP)
	$(LAB) clang-tidy --quiet tests/codegen/harness/harness.c -- $(HARNESS_CFLAGS) -DHARDENED=1
	$(LAB) clang-tidy --quiet $(wildcard tests/codegen/programs/*.c) -- $(CORE_SOURCE_FLAGS) -Itests/codegen/harness
