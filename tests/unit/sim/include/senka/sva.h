/* Gives the private variables sections whose bounds the linker names, so that the simulation can swap them. */
#pragma once

#include_next <senka/sva.h>

#undef SVA_DOMAIN_PRIVATE
#undef SVA_THREAD_PRIVATE
#undef SVA_CONTROL_PRIVATE
#define SVA_DOMAIN_PRIVATE  __attribute__((section("domain_private")))
#define SVA_THREAD_PRIVATE  __attribute__((section("thread_private")))
#define SVA_CONTROL_PRIVATE SVA_DOMAIN_PRIVATE
