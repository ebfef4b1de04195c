ALL += $(B)/examples/network/system.toml

$(B)/examples/network/system.toml: examples/network/system.toml
	@mkdir -p $(@D)
	@cp $< $@
