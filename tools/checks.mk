# Checks of the whole source tree.

SOURCE_FOLDERS := $(wildcard bench boot cli examples guests hv llvm-passes sva-runtime tests tools verify)
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
TYPED_PYTHON = $(shell find $(filter-out tests,$(SOURCE_FOLDERS)) -name '*.py')

.PHONY: lint lint-format lint-python format tcb

lint: $(LINT_TARGETS) ## Check formatting, and run clang-tidy, ruff and mypy

lint-format: | $(SETUP)
	@$(LAB) clang-format --dry-run --Werror $(C_FILES) < /dev/null
	$(PYTHON) -m ruff format --check --quiet

lint-python: | $(SETUP)
	$(PYTHON) -m ruff check --quiet
	@$(PYTHON) -m mypy $(TYPED_PYTHON)

format: | $(SETUP) ## Format the C, C++ and Python source
	@$(LAB) clang-format -i $(C_FILES)
	$(PYTHON) -m ruff format --quiet

# $(call count-lines,LABEL,PATHS)
count-lines = printf '%-18s%6d\n' '$(1)' $(if $(2),"$$($(LAB) cloc --quiet --csv --follow-links --skip-uniqueness \
	--exclude-lang=make,Markdown $(2) | awk -F, '$$2 == "SUM" { print $$5 }')",0)

tcb: $(CRYPTO_SOURCES) | $(SETUP) ## Count the lines of code in each part
	@$(call count-lines,runtime,boot sva-runtime)
	@$(call count-lines,library crypto,$(CRYPTO_SOURCES))
	@$(call count-lines,verifier,verify/senka_verifier)
	@$(call count-lines,core (untrusted),hv)

.PHONY: compile_commands.json
compile_commands.json: | $(SETUP) ## List each source file's flags, for editors
	@$(MAKE) --dry-run --always-make all $(TEST_INPUTS) lint > $(B)/dry-run.txt
	@$(PYTHON) -m tools.compile_commands < $(B)/dry-run.txt > $@
