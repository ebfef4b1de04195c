/* The core's calls to a domain's hypapps, which hypapp_events.c proves, for a domain that has none. */
#pragma once

#include "hypapp/events.h"

#define hypapps_find()          (void)0
#define hypapps_launch()        (void)0
#define hypapps_shutdown()      (void)0
#define hypapps_serve_streams() (void)0
#define hypapps_attend()        false
#define hypapps_start()         false
#define hypapps_run(reply)      sva_vcpu_run(reply)
