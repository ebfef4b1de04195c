/* The roles of the fuzzing guest (docs/fuzzing.md). Each returns the domain's status. */
#pragma once

int play_stormer(void);
int play_vandal(void);
int play_witness(void);
