# Hypapps (docs/hypapps.md): each NAME.c in hv/apps/, and in the folder APPS, is the hypapp NAME.

hypapp-list = $(foreach source,$(1),APP($(basename $(notdir $(source)))))

OWN_HYPAPPS := $(sort $(wildcard hv/apps/*.c))
CORE_INCLUDES += '-DOWN_HYPAPPS=$(call hypapp-list,$(OWN_HYPAPPS))'

ifneq ($(APPS),)
APPS_FOLDER := $(realpath $(wildcard $(APPS)))
OTHER_HYPAPPS := $(if $(filter 1,$(words $(APPS_FOLDER))),$(sort $(wildcard $(APPS_FOLDER)/*.c)))
ifeq ($(OTHER_HYPAPPS),)
$(error APPS=$(APPS): name a folder that holds a NAME.c for each hypapp, with no space in its path)
endif
MISNAMED := $(filter $(notdir $(OWN_HYPAPPS)),$(notdir $(OTHER_HYPAPPS))) \
	$(shell cd '$(APPS_FOLDER)' && ls *.c | grep -Ev '^[a-z][a-z0-9_]{0,30}\.c$$')
ifneq ($(strip $(MISNAMED)),)
$(error $(strip $(MISNAMED)): a hypapp needs a name that Senka's own do not have, of up to 31 of a-z, 0-9 and _)
endif
endif

OTHER_HYPAPP_BITCODE := $(OTHER_HYPAPPS:%.c=$(B)/apps%.bc)
CORE_BITCODE += $(OTHER_HYPAPP_BITCODE)

# The lab sees the folder that it is started in.
$(OTHER_HYPAPP_BITCODE): $(B)/apps%.bc: %.c hv/hypapp/build.mk llvm-passes/build.mk | $(SETUP)
	@mkdir -p $(@D)
	@cd '$(APPS_FOLDER)' && '$(abspath $(LAB))' env -C '$(CURDIR)' \
		clang $(CORE_CFLAGS) $(CORE_INCLUDES) -Wall -Wextra -Werror -MMD -MP -c $< -o $@

-include $(OTHER_HYPAPP_BITCODE:.bc=.d)

$(B)/hv/hypapp/events.bc: CORE_INCLUDES += '-DOTHER_HYPAPPS=$(call hypapp-list,$(OTHER_HYPAPPS))'
$(B)/hv/hypapp/events.bc: $(B)/hypapps.list

.PHONY: hypapps-may-have-changed
$(B)/hypapps.list: hypapps-may-have-changed
	@mkdir -p $(@D)
	@echo '$(OWN_HYPAPPS) $(OTHER_HYPAPPS)' | cmp -s - $@ || echo '$(OWN_HYPAPPS) $(OTHER_HYPAPPS)' > $@
