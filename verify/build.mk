# The CBMC proofs. PROOFS and MUTANTS choose some: a suite, or patterns for names or harness files.

PROVE = $(PYTHON) -m senka_proofs --build $(B)

.PHONY: verify mutants lint-proofs

verify: | $(SETUP) ## Run the CBMC proofs and check their coverage (some: PROOFS='sva_ram_*')
	@set -f; $(PROVE) verify $(PROOFS)

mutants: | $(SETUP) ## Check that the proofs catch seeded bugs (some: MUTANTS=NAME)
	@set -f; $(PROVE) mutants $(MUTANTS)

LINT_TARGETS += lint-proofs

lint-proofs: | $(SETUP)
	@$(PROVE) lint

ALL += $(B)/gates-proved

$(B)/gates-proved: $(wildcard sva-runtime/gates.S sva-runtime/*/gates.S verify/proofs/*/*.c) | $(SETUP)
	@$(PYTHON) -m senka_proofs.gates
	@touch $@
