# Checks of the whole source tree.

SOURCE_FOLDERS := $(wildcard bench boot cli guests hv llvm-passes sva-runtime tests tools verify)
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
