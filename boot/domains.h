/* Makes the control domain and the bundle's domains, with their threads, and describes them to the core. */
#pragma once

#include "bundle_format.h"

void domains_create(const struct bundle *bundle);
