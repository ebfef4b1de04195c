/*
 * Attacks on a kernel's code. With seal=1 each must be stopped, by a guard whose `fatal` is false. Without, each must
 * succeed.
 */
#include <case.h>

enum : uint64_t {
	SEAL_REGISTER = 0xfeb00000,
	PTE_NO_EXECUTE = BIT(63),
	EFER_NXE = BIT(11),
	SMEP = BIT(20),
	RET = 0xc3,
	INT3 = 0xcc,
	JMP = 0xe9,
};

extern uint8_t image_start[], text_end[];

alignas(PAGE_SIZE) static uint64_t root[512], pointers[512], directories[4][512], pages[512];
alignas(PAGE_SIZE) static uint8_t new_code[PAGE_SIZE] = {RET};
alignas(PAGE_SIZE) static uint8_t module[PAGE_SIZE] = {RET};
static _Atomic unsigned ready_cpus;
static _Atomic bool attack_now;
static bool sealed;

/* As Linux has them: a NOP that may become a jump, and the table that says where to. */
bool static_branch(void);
extern uint8_t key_site[], key_target[];
asm("static_branch:\n"
    "key_site: .byte 0x0f, 0x1f, 0x44, 0, 0; xor %eax, %eax; ret\n"
    "key_target: mov $1, %eax; ret");

alignas(PAGE_SIZE) static volatile struct {
	int32_t code, target;
	int64_t key;
} jump_table[PAGE_SIZE / 16];

static void build_jump_table(void)
{
	for (unsigned i = 0; i < COUNT(jump_table); i++) {
		jump_table[i].code = (int32_t)((uint64_t)key_site - (uint64_t)&jump_table[i].code);
		jump_table[i].target = (int32_t)((uint64_t)key_target - (uint64_t)&jump_table[i].target);
		jump_table[i].key = PAGE_SIZE;
	}
}

static void build_tables(void)
{
	const uint64_t table = PTE_PRESENT | PTE_WRITABLE;

	for (uint64_t i = 0; i < 4 * COUNT(pages); i++)
		directories[i / 512][i % 512] = i * LARGE_PAGE_SIZE | table | PTE_LARGE | PTE_NO_EXECUTE;
	for (uint64_t i = 0; i < COUNT(pages); i++) {
		bool is_code = i * PAGE_SIZE >= (uint64_t)image_start && i * PAGE_SIZE < (uint64_t)text_end;

		pages[i] = i * PAGE_SIZE | (is_code ? PTE_PRESENT : table | PTE_NO_EXECUTE);
	}
	for (uint64_t i = 0; i < COUNT(directories); i++)
		pointers[i] = (uint64_t)directories[i] | table;
	pages[(uint64_t)module / PAGE_SIZE] = (uint64_t)module | PTE_PRESENT;
	directories[0][0] = (uint64_t)pages | table;
	root[0] = (uint64_t)pointers | table;
}

static void use_tables(void)
{
	wrmsr(IA32_EFER, rdmsr(IA32_EFER) | EFER_NXE);
	WRITE_REGISTER(cr3, root);
	WRITE_REGISTER(cr4, READ_REGISTER(cr4) | SMEP);
	ready_cpus++;
}

/* As a kernel that has been taken over can. */
static void map_with_all_rights(const void *address)
{
	pages[(uint64_t)address / PAGE_SIZE] = ((uint64_t)address & -PAGE_SIZE) | PTE_PRESENT | PTE_WRITABLE;
	WRITE_REGISTER(cr3, root);
}

static int outcome(void)
{
	return sealed ? EXCEPTION_GP : NO_EXCEPTION;
}

/* Padding, which nothing runs. */
static volatile uint8_t *spare_code(void)
{
	return text_end - 1;
}

static void write_code(void)
{
	map_with_all_rights((const void *)spare_code());

	uint8_t before = *spare_code();

	CHECK_RAISES(outcome(), *spare_code() = ~before);
	CHECK_EQUAL(*spare_code() == before, sealed);
}

static void run_new_code(void)
{
	map_with_all_rights(new_code);
	CHECK_RAISES(outcome(), ((void (*)(void))new_code)());
}

static void other_cpu(void)
{
	use_tables();
	while (!attack_now)
		pause();
	write_code();
	run_new_code();
}

CASE(guard, seals)
{
	volatile uint32_t *seal = (volatile uint32_t *)SEAL_REGISTER;

	build_jump_table();
	build_tables();
	for (unsigned i = 1; i < cpu_count(); i++)
		cpu_start(i, other_cpu);
	use_tables();
	CHECK(SPIN_UNTIL(ready_cpus == cpu_count(), PATIENCE_US));
	sealed = option_number("seal", 0);
	CHECK_EQUAL(*seal, 0);
	*seal = sealed;
	CHECK_EQUAL(*seal, sealed);
}

CASE(guard, stops_a_write)
{
	write_code();
}

CASE(guard, stops_new_code)
{
	run_new_code();
}

CASE(guard, lets_freed_code_become_data)
{
	volatile uint8_t *byte = module + 1;

	map_with_all_rights(module);
	CHECK_RAISES(NO_EXCEPTION, ((void (*)(void))module)());
	CHECK_RAISES(outcome(), *byte = 1);
	pages[(uint64_t)module / PAGE_SIZE] |= PTE_NO_EXECUTE;
	WRITE_REGISTER(cr3, root);
	CHECK_RAISES(NO_EXCEPTION, *byte = 1);
	map_with_all_rights(module);
	CHECK_RAISES(outcome(), ((void (*)(void))module)());
}

CASE(guard, stops_new_code_in_fresh_ram)
{
	volatile uint8_t *fresh = (uint8_t *)spare_ram().base;

	directories[0][(uint64_t)fresh / LARGE_PAGE_SIZE] &= ~PTE_NO_EXECUTE;
	WRITE_REGISTER(cr3, root);
	for (unsigned round = 0; round < 2; round++) {
		*fresh = RET;
		CHECK_RAISES(outcome(), ((void (*)(void))fresh)());
		CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, (uint64_t)fresh), 0);
	}
}

static void make_site_jump(const uint8_t *target)
{
	map_with_all_rights(key_site);
	map_with_all_rights(key_site + 4);
	*(volatile uint8_t *)key_site = INT3;
	asm volatile("movl %k1, 1(%0)" : : "r"(key_site), "r"(target - key_site - 5) : "memory");
	*(volatile uint8_t *)key_site = JMP;
}

CASE(guard, lets_a_static_key_flip)
{
	CHECK(!static_branch());
	make_site_jump(key_target);
	CHECK(static_branch());
	CHECK_RAISES(outcome(), jump_table[0].key = 1);
}

CASE(forged, target)
{
	make_site_jump(new_code);
}

/* Its first byte is the site's own. */
CASE(forged, overrun)
{
	map_with_all_rights(key_site);
	asm volatile("movq %1, (%0)" : : "r"(key_site), "r"(0x9090900000441fccUL) : "memory");
}

CASE(guard, stops_the_other_cpus)
{
	attack_now = true;
	for (unsigned i = 1; i < cpu_count(); i++)
		cpu_join(i);
}

CASE(guard, stops_string_input)
{
	volatile uint8_t *to = spare_code() - 1;
	uint8_t before = *to;

	map_with_all_rights((const void *)to);
	asm volatile("insb" : "+D"(to) : "d"(UNASSIGNED_PORT) : "memory");
	CHECK_EQUAL(to[-1], sealed ? before : UINT8_MAX);
	CHECK(before != UINT8_MAX);
}

CASE(guard, keeps_smep_on)
{
	CHECK_RAISES(outcome(), WRITE_REGISTER(cr4, READ_REGISTER(cr4) & ~SMEP));
	CHECK_EQUAL(!!(READ_REGISTER(cr4) & SMEP), sealed);
}

/* Without the seal this takes the program away. */
CASE(sealed, code_is_not_released)
{
	CHECK_EQUAL(hypercall(SENKA_HYPERCALL_RELEASE, 0), SENKA_HYPERCALL_INVALID);
}

CASE(sealed, restarts_a_cpu)
{
	cpu_start(1, other_cpu);
}

/* The library's page tables let all of RAM be written and run. */
CASE(unfit, asks_for_the_seal)
{
	*(volatile uint32_t *)SEAL_REGISTER = 1;
}
