# Each area's own fragment. The code generator's is included with the generator; tests/unit's variables come first.

include tests/unit/build.mk
include $(filter-out tests/codegen/% tests/unit/%,$(wildcard tests/*/build.mk))
