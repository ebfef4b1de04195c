# The block device alone, built for the host like the unit tests.

BLOCK_RIG_SOURCES := tests/block/rig.c tests/block/model.c hv/base/piece.c $(wildcard hv/virtio/block/*.c)
BLOCK_TEST_OBJECTS := $(patsubst %.c,$(B)/block/%.o,$(BLOCK_RIG_SOURCES) tests/block/requests.c tests/unit/check.c)

$(B)/block/%.o: %.c tests/block/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(UNIT_CFLAGS) -MMD -MP -c $< -o $@

-include $(BLOCK_TEST_OBJECTS:.o=.d)

$(B)/block/block-tests: $(BLOCK_TEST_OBJECTS)
	@$(LAB) clang $(UNIT_SANITIZE) -fuse-ld=lld $^ -o $@

TEST_INPUTS += $(B)/block/block-tests
LINT_TARGETS += lint-block-tests

.PHONY: lint-block-tests
lint-block-tests: | $(SETUP)
	$(LAB) clang-tidy --quiet $(wildcard tests/block/*.c) -- $(UNIT_FLAGS)
