# The guest that the tests of hypapps boot. They build their own hypapps, with `make APPS=`.

APPS_GUEST_FLAGS := $(GUEST_CFLAGS) -Iguests/tests
APPS_GUEST_OBJECTS := $(call guest-objects,tests/apps/guest)

$(APPS_GUEST_OBJECTS): GUEST_CFLAGS := $(APPS_GUEST_FLAGS)
$(GUEST_OUT)/apps.elf: $(APPS_GUEST_OBJECTS) $(GUEST_OUT)/objects/guests/tests/main.c.o \
		$(call guest-objects,guests/lib) guests/lib/guest.ld tests/apps/guest/text_end.ld
	@$(LAB) ld.lld -z max-page-size=4096 $(addprefix -T,$(filter %.ld,$^)) $(filter %.o,$^) -o $@

-include $(APPS_GUEST_OBJECTS:.o=.d)

TEST_INPUTS += $(GUEST_OUT)/apps.elf
LINT_TARGETS += lint-apps

.PHONY: lint-apps
lint-apps: | $(SETUP)
	$(LAB) clang-tidy --quiet $(wildcard tests/apps/guest/*.c) -- $(APPS_GUEST_FLAGS)
	$(LAB) clang-tidy --quiet $(wildcard tests/apps/hypapps/*.c) -- $(CORE_SOURCE_FLAGS) $(CORE_INCLUDES)
