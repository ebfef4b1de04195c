# Debian on a disk. Its files stay in the lab's cache.

DEBIAN_EXAMPLE := $(B)/examples/debian

LONG_TEST_INPUTS += $(DEBIAN_EXAMPLE)/system.toml

.PHONY: example-debian
example-debian: $(ALL) $(DEBIAN_EXAMPLE)/system.toml ## Make Debian 13 on a disk, as examples/debian/README.md describes

$(DEBIAN_EXAMPLE)/system.toml: $(addprefix examples/debian/,system.toml make_disk.py install.sh) | $(SETUP)
	@mkdir -p $(@D)
	@made=$$($(PYTHON) examples/debian/make_disk.py) && ln -sf "$$made"/* $(@D)
	@cp $< $@
