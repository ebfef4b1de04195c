/* Nothing that one domain leaves in a register or in RAM reaches another. */
#include "case.h"
#include "features.h"

enum {
	XSAVE_X87_REGISTERS = 32,
	XSAVE_XMM_REGISTERS = 160,
	XSAVE_XMM_END = 416,
	XSAVE_HEADER = 512,
	XSAVE_EXTENDED = 576,
	/* AVX, AVX-512 and PKRU: any bits are valid there. */
	PLAIN_COMPONENTS = 0x2e4,
	PKRU_COMPONENT = 9,
	MAX_WORDS = 32,
	ROUNDS = 20,
};

struct state {
	alignas(64) uint8_t xsave[3 * PAGE_SIZE];
	uint64_t words[MAX_WORDS];
};

static const struct {
	uint32_t msr;
	uint64_t free_bits;
	enum feature needs;
} msrs[] = {
	{IA32_STAR, ~0ULL, FPU},
	{IA32_LSTAR, BIT(47) - 1, FPU},
	{IA32_CSTAR, BIT(47) - 1, FPU},
	{IA32_FMASK, UINT32_MAX, FPU},
	{IA32_FS_BASE, BIT(47) - 1, FPU},
	{IA32_GS_BASE, BIT(47) - 1, FPU},
	{IA32_KERNEL_GS_BASE, BIT(47) - 1, FPU},
	{IA32_SYSENTER_CS, UINT16_MAX, FPU},
	{IA32_SYSENTER_ESP, BIT(47) - 1, FPU},
	{IA32_SYSENTER_EIP, BIT(47) - 1, FPU},
	{IA32_TSC_AUX, UINT32_MAX, RDTSCP},
	{IA32_SPEC_CTRL, 1, IBRS},
	{IA32_UMWAIT_CONTROL, UINT32_MAX - 2, WAITPKG},
	{IA32_U_CET, 3, CET_SS},
	{IA32_PL3_SSP, BIT(47) - 8, CET_SS},
};

static void xsave(struct state *state)
{
	fill_memory((uint64_t)state, sizeof(*state), 0);
	asm volatile("xsave64 %0" : "+m"(state->xsave) : "a"(UINT32_MAX), "d"(UINT32_MAX));
}

static void capture(struct state *state)
{
	uint64_t *word = state->words;

	xsave(state);
	for (unsigned i = 0; i < COUNT(msrs); i++)
		*word++ = is_offered(msrs[i].needs) ? rdmsr(msrs[i].msr) : 0;
	*word++ = READ_REGISTER(dr0);
	*word++ = READ_REGISTER(dr1);
	*word++ = READ_REGISTER(dr2);
	*word++ = READ_REGISTER(dr3);
	*word++ = READ_REGISTER(dr6) & 0xf;
	*word++ = READ_REGISTER(dr7) >> 16;
	*word++ = READ_REGISTER(cr2);
	*word++ = READ_REGISTER(cr8);
}

static void plant_in_vector_registers(uint8_t secret)
{
	static struct state image;
	const uint64_t components = xgetbv(0) & (PLAIN_COMPONENTS | 3);

	xsave(&image);
	memset(image.xsave + XSAVE_X87_REGISTERS, secret, XSAVE_XMM_END - XSAVE_X87_REGISTERS);
	for (unsigned index = 2; index <= PKRU_COMPONENT; index++) {
		if (components & BIT(index))
			memset(image.xsave + cpuid(0xd, index).ebx, secret,
			       index == PKRU_COMPONENT ? 4 : cpuid(0xd, index).eax);
	}
	if (components & BIT(PKRU_COMPONENT)) /* Bochs would apply key 0 to this program's supervisor pages */
		image.xsave[cpuid(0xd, PKRU_COMPONENT).ebx] &= ~3;
	memcpy(image.xsave + XSAVE_HEADER, &components, sizeof(components));
	asm volatile("xrstor64 %0" : : "m"(image.xsave), "a"(UINT32_MAX), "d"(UINT32_MAX));
}

static void plant(uint8_t secret)
{
	const uint64_t word = secret * 0x0101010101010101;

	plant_in_vector_registers(secret);
	for (unsigned i = 0; i < COUNT(msrs); i++) {
		if (is_offered(msrs[i].needs))
			wrmsr(msrs[i].msr, word & msrs[i].free_bits);
	}
	WRITE_REGISTER(dr0, word >> 20);
	WRITE_REGISTER(dr1, word >> 21);
	WRITE_REGISTER(dr2, word >> 22);
	WRITE_REGISTER(dr3, word >> 23);
	WRITE_REGISTER(dr6, word & 0xf);
	WRITE_REGISTER(dr7, word & 0x11110000); /* conditions, with no breakpoint enabled */
	WRITE_REGISTER(cr2, word);
	WRITE_REGISTER(cr8, word & 7);
}

static void check_same(const struct state *state, const struct state *expected)
{
	for (unsigned offset = XSAVE_X87_REGISTERS; offset < sizeof(state->xsave); offset += 8) {
		const uint64_t *word = (const uint64_t *)(state->xsave + offset);
		const uint64_t *expected_word = (const uint64_t *)(expected->xsave + offset);

		if (*word != *expected_word && (offset < XSAVE_XMM_END || offset >= XSAVE_EXTENDED))
			CHECK_EQUAL(*word, *expected_word, "at %u in the XSAVE area", offset);
	}
	for (unsigned i = 0; i < MAX_WORDS; i++)
		CHECK_EQUAL(state->words[i], expected->words[i], "word %u", i);
}

static void let_others_run(unsigned round)
{
	if (round % 2)
		hypercall(SENKA_HYPERCALL_YIELD, 0);
	else
		sleep_us(200);
}

/* First sleeps with the register files off, as a lazy switch would leave another domain's values in them. */
CASE(secrets, registers_start_clean)
{
	static struct state state, zeros;

	sleep_us(option_number("delay_us", 1));
	enable_all_state();
	capture(&state);
	check_same(&state, &zeros);
}

/* `secret` is a byte. With `xcr0`, the domain uses fewer register files than its neighbours. */
CASE(secrets, registers_are_kept)
{
	static struct state planted, state;
	const uint8_t secret = option_number("secret", 1);

	xsetbv(0, option_number("xcr0", enable_all_state()));
	plant(secret);
	capture(&planted);
	CHECK_EQUAL(planted.xsave[XSAVE_XMM_REGISTERS], secret);

	const uint64_t xcr0 = xgetbv(0);
	const uint64_t end = rdtsc() + ticks_from_us(option_number("duration_us", 0));

	for (unsigned round = 0; round < ROUNDS || rdtsc() < end; round++) {
		let_others_run(round);
		capture(&state);
		check_same(&state, &planted);
		CHECK_EQUAL(xgetbv(0), xcr0);
	}
}

CASE(secrets, ram_starts_clean)
{
	const struct range spare = spare_ram();

	CHECK(spare.size);
	CHECK(is_all_zeros(spare.base, spare.size));
	fill_memory(spare.base, spare.size, 0x5ec2e75ec2e75ec2);
}

CASE(secrets, ram_is_kept)
{
	const uint64_t secret = option_number("secret", 1);
	volatile uint64_t *word = (volatile uint64_t *)TRAMPOLINE;

	*word = secret;
	for (unsigned round = 0; round < ROUNDS; round++) {
		let_others_run(round);
		CHECK_EQUAL(*word, secret);
	}
}
