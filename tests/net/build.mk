# The network and socket devices on the host, and the Linux guest of their boot tests (docs/network.md).

NET_OUT := $(B)/tests/net
NET_DEVICE_SOURCES := hv/base/piece.c $(wildcard $(patsubst %,hv/virtio/%/*.c,link net vsock))
NET_TEST_SOURCES := $(wildcard tests/net/host/*.c)
NET_TEST_OBJECTS := $(patsubst %.c,$(B)/unit/%.o,$(NET_TEST_SOURCES) tests/unit/check.c)
NET_DEVICE_OBJECTS := $(NET_DEVICE_SOURCES:%.c=$(NET_OUT)/%.o)

TEST_INPUTS += $(NET_OUT)/net-tests $(NET_OUT)/initrd.img
LINT_TARGETS += lint-net-tests

$(NET_OUT)/%.o: %.c tests/net/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(UNIT_CFLAGS) -MMD -MP -c $< -o $@

$(NET_OUT)/net-tests: $(NET_DEVICE_OBJECTS) $(NET_TEST_OBJECTS)
	@$(LAB) clang $(UNIT_SANITIZE) -fuse-ld=lld $^ -o $@

$(FUZZ_OUT)/links: $(call fuzz-objects,core,$(NET_DEVICE_SOURCES) tests/net/host/rig.c)

# For the controls. WEAKENED is a folder that holds a changed copy of the source file ORIGINAL.
ifdef WEAKENED
$(WEAKENED)/net-tests:
	@$(LAB) clang $(UNIT_CFLAGS) -w -fuse-ld=lld $(@D)/$(notdir $(ORIGINAL)) $(NET_TEST_OBJECTS) \
		$(filter-out $(NET_OUT)/$(ORIGINAL:.c=.o),$(NET_DEVICE_OBJECTS)) -o $@
endif

$(NET_OUT)/probe: tests/net/linux/probe.c | $(SETUP)
	@mkdir -p $(@D)
	@$(LAB) clang $(LINUX_INIT_FLAGS) -static -s -fuse-ld=lld $< -o $@

$(NET_OUT)/initrd.img: $(LINUX_OUT)/init $(NET_OUT)/probe tests/net/linux/role.sh tests/net/linux/initrd.py cli/senka/lab/initramfs.py
	@$(PYTHON) -m tests.net.linux.initrd $@ $(filter-out %.py,$^)

.PHONY: lint-net-tests
lint-net-tests: | $(SETUP)
	$(LAB) clang-tidy --quiet $(NET_TEST_SOURCES) -- $(UNIT_FLAGS)
	$(LAB) clang-tidy --quiet tests/net/linux/probe.c -- $(LINUX_INIT_FLAGS)

-include $(NET_DEVICE_OBJECTS:.o=.d) $(NET_TEST_OBJECTS:.o=.d)
