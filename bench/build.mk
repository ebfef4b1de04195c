# The benchmarks and the profiler (docs/performance.md).

BENCH := SENKA_BUILD='$(abspath $(B))' $(PYTHON) -m bench
BENCH_INPUTS := $(B)/bin/senka $(BENCH_GUEST) $(B)/senka.elf $(B)/senka-plain.elf

.PHONY: profile bench-senka

profile: $(B)/bin/senka $(BENCH_GUEST) $(HYPERVISOR) ## Trace one operation: ROW=hypercall [HARDEN=0] [APICV=0] [LIST=1]
	@$(BENCH) profile '$(or $(ROW),hypercall)' $(if $(filter 0,$(HARDEN)),--plain) \
		$(if $(filter 0,$(APICV)),--without-apicv) $(if $(filter 1,$(LIST)),--list)

bench-senka: $(BENCH_INPUTS) ## Run the microbenchmarks on Senka alone, against their targets [ROW=cpuid,timer]
	@$(BENCH) senka '$(or $(ROW),all)'
