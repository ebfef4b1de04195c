#pragma once

#include <guest.h>

struct row {
	const char *name;
	/* Optional. Null if the row can run here, else what it needs. */
	const char *(*set_up)(void);
	/* Optional, before each sample and outside its time. */
	void (*prepare)(void);
	/* Optional, after the last sample. */
	void (*finish)(void);
	/* What is timed. Where the hypervisors need different code, set_up() chooses it beforehand. */
	void (*operation)(void);
	void (**chosen_operation)(void);
	unsigned samples;
	bool round_trip; /* one operation is two of what the row reports */
	bool on_request; /* it means something only in a system that was laid out for it */
};

enum {
	MAX_SAMPLES = 1024,
	WARM_UP_SAMPLES = 8,
};

extern const struct row rows[];
extern const unsigned row_count;
