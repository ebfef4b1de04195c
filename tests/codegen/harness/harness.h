/* What a test program sees in place of the runtime. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A word that stands for runtime memory: above the window, and with nothing mapped at its address's low half. */
#define PROTECTED_WORD 0x250000000

void core_main(void);

[[noreturn]] void sva_exit(int status);
/* Reads or writes one 64-bit word of standard input or output. */
uint64_t sva_input(void);
void sva_output(uint64_t value);
uint64_t sva_protected_word(void);
/* Returns its argument, which the optimiser cannot know. */
uint64_t sva_opaque(uint64_t value);
/* Returns left + right, and overwrites every register that its convention lets it. */
__attribute__((preserve_none)) uint64_t sva_clobbering_add(uint64_t left, uint64_t right);

#define NOINLINE      __attribute__((noinline))
#define OPAQUE(value) ((typeof((value) + 0))sva_opaque((uint64_t)(value)))
/* A failed check writes its line to the output. */
#define CHECK(condition) ((condition) ? (void)0 : sva_output(__LINE__))
