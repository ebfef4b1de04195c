/* Where the core hands over to the calling thread's domain's hypapps. */
#pragma once

#include <senka/sva.h>

/* For the domain's own thread. */
void hypapps_find(void);
void hypapps_launch(void);
void hypapps_shutdown(void);
void hypapps_serve_streams(void);

/* For a vCPU that has started. False if no hypapp wants its exits. */
bool hypapps_start(void);
/* As sva_vcpu_run(), without the exits that they take. */
enum sva_exit_reason hypapps_run(uint64_t reply);
/* For a vCPU that is paused. False if there was nothing to do. */
bool hypapps_attend(void);

/* For the control thread: sends the next line that a domain's hypapps have logged. False if there is none. */
bool hypapps_send_log(uint32_t domain);
