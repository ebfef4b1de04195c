/* Applies a launch image's CPUID policy to this machine. */
#pragma once

#include "threads/domain.h"

/* Also derives the CR4 and XCR0 bits that the guest may set. */
void cpuid_policy_apply(struct domain *domain);
