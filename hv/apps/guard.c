/*
 * Lets only approved code run in the guest's kernel, after SecVisor. What the guest's page tables map as read-only
 * kernel code when it asks for the seal is approved. From then on ring 0 runs no other page, and nothing writes
 * these but to flip a static key.
 */
#include "apps/guard/jump_table.h"
#include "apps/guard/patch.h"
#include "hypapp/hypapp.h"

enum : uint64_t {
	SEAL_REGISTER = HYPAPP_MMIO,

	PTE_PRESENT = BIT(0),
	PTE_WRITABLE = BIT(1),
	PTE_USER = BIT(2),
	PTE_LARGE = BIT(7),
	PTE_NO_EXECUTE = BIT(63),
	PTE_ADDRESS = BIT(52) - BIT(12),
	EFER_LMA = BIT(10),
	GENERAL_PROTECTION = 13,

	DATA_RIGHTS = SVA_WRITE | SVA_USER_EXECUTE,
	CODE_RIGHTS = SVA_KERNEL_EXECUTE | SVA_USER_EXECUTE,
};

enum {
	LEVELS = 4,
	TABLE_ENTRIES = 512,
	MOST_STEPS = 1 << 24, /* entries and pages; tables that refer to each other would never end */
};

enum seal {
	SEAL_OPEN,
	SEAL_WANTED,    /* by a program, whose page tables may lack the kernel */
	SEAL_APPROVING, /* one vCPU sets the pages' rights, and the others wait */
	SEAL_PINNING,   /* each vCPU has its modes watched, and waits */
	SEAL_CLOSED,
};

SVA_DOMAIN_PRIVATE static struct {
	_Atomic enum seal seal;
	_Atomic uint32_t pinned_vcpus;
	uint64_t code_pages;
	struct sva_range run, longest_run; /* of approved pages; the longest is the kernel's own code */
	uint32_t jump_sites;
} guard;

SVA_THREAD_PRIVATE static bool is_pinned;

static void give_up(const char *why)
{
	hypapp_log("cannot seal: %s", why);
	hypapp_stop_domain();
}

static void guard_launch(void)
{
	guard.seal = SEAL_OPEN;
	guard.pinned_vcpus = 0;
	guard.code_pages = guard.run.size = guard.longest_run.size = guard.jump_sites = 0;
	patch_reset();
	if (hypapp_protect(0, SVA_UNIT_SIZE, DATA_RIGHTS) != SVA_OK)
		give_up("this CPU lacks mode-based execute control for EPT, so it cannot tell kernel code from user code");
	hypapp_protect(0, SVA_UNIT_SIZE, SVA_ALL_RIGHTS);
}

static void guard_start(void)
{
	is_pinned = false;
}

static void approve_page(uint64_t address)
{
	if (hypapp_protect(address, SVA_PAGE_SIZE, CODE_RIGHTS) != SVA_OK)
		return; /* it is not RAM */
	guard.code_pages++;
	if (address != guard.run.base + guard.run.size)
		guard.run = (struct sva_range){address, 0};
	guard.run.size += SVA_PAGE_SIZE;
	if (guard.run.size > guard.longest_run.size)
		guard.longest_run = guard.run;
}

/* Returns the number of pages. */
static uint32_t approve(uint64_t entry, uint32_t level)
{
	uint32_t pages = 1U << 9 * (LEVELS - 1 - level);
	uint64_t size = (uint64_t)pages * SVA_PAGE_SIZE;

	/* A unit at a time would also approve what comes there after a release. */
	for (uint64_t offset = 0; offset < size; offset += SVA_PAGE_SIZE)
		approve_page((entry & PTE_ADDRESS & -size) + offset);
	return pages;
}

/* False if the tables are too many. */
static bool approve_kernel_code(uint64_t root)
{
	struct {
		uint64_t table;
		uint64_t rights;
		uint32_t next;
	} path[LEVELS] = {{root & PTE_ADDRESS, PTE_WRITABLE | PTE_USER, 0}};
	uint32_t level = 0;

	for (uint32_t steps = 0; steps < MOST_STEPS && !this_domain.state->ending; steps++) {
		uint64_t entry = 0;

		if (path[level].next == TABLE_ENTRIES) {
			if (level-- == 0)
				return true;
			continue;
		}
		hypapp_read_physical(path[level].table + sizeof(entry) * path[level].next++, &entry, sizeof(entry));
		if (!(entry & PTE_PRESENT) || entry & PTE_NO_EXECUTE)
			continue;

		uint64_t rights = path[level].rights & entry;

		if (level < LEVELS - 1 && !(entry & PTE_LARGE)) {
			level++;
			path[level].table = entry & PTE_ADDRESS;
			path[level].rights = rights;
			path[level].next = 0;
			hypapp_yield();
		} else if (level > 0 && !rights) {
			steps += approve(entry, level);
		}
	}
	return false;
}

static void seal_if_in_kernel(void)
{
	uint64_t registers[SVA_REGISTERS];
	enum seal wanted = SEAL_WANTED;

	if (sva_guest_registers(registers) != SVA_OK || registers[SVA_PRIVILEGE] || !(registers[SVA_EFER] & EFER_LMA) ||
	    !atomic_compare_exchange_strong(&guard.seal, &wanted, SEAL_APPROVING))
		return;

	hypapp_alert_all();
	if (hypapp_protect_all(DATA_RIGHTS) != SVA_OK || !approve_kernel_code(registers[SVA_CR3])) {
		give_up("the guest's page tables are too many");
	} else if (!guard.code_pages) {
		give_up("the guest maps no kernel code as read-only");
	} else {
		if (hypapp_setting("static_keys", true))
			guard.jump_sites = jump_table_adopt(guard.longest_run.base + guard.longest_run.size);
		hypapp_commit();
		guard.seal = SEAL_PINNING;
		hypapp_alert_all();
	}
}

static bool guard_attend(void)
{
	if (guard.seal == SEAL_PINNING && !is_pinned) {
		is_pinned = true;
		if (sva_guest_watch(SVA_WATCH_MODES, true) != SVA_OK) {
			give_up("every vCPU must be running, with paging and SMEP on");
		} else if (++guard.pinned_vcpus == this_domain.vcpu_count) {
			guard.seal = SEAL_CLOSED;
			hypapp_log("sealed, with %llu pages of kernel code and %u sites of static keys",
				   (unsigned long long)guard.code_pages, guard.jump_sites);
			hypapp_alert_all();
		}
	}
	return patch_attend() || guard.seal == SEAL_APPROVING || guard.seal == SEAL_PINNING;
}

static bool guard_mmio(struct hypapp_access *access)
{
	enum seal open = SEAL_OPEN;

	if (access->address != SEAL_REGISTER)
		return false;
	if (access->writes && access->value == 1 && atomic_compare_exchange_strong(&guard.seal, &open, SEAL_WANTED))
		seal_if_in_kernel();
	access->value = guard.seal == SEAL_CLOSED;
	return true;
}

static void guard_exit(enum sva_exit_reason reason)
{
	uint64_t site;

	if (!patch_follow(reason, &site)) {
		hypapp_log("stopped a forged change of a static key at 0x%llx, on vCPU %u", (unsigned long long)site,
			   this_vcpu);
		hypapp_stop_domain();
	}
	/* A kernel takes these with its own page tables, and a host event also on its way in from a program. */
	if (guard.seal == SEAL_WANTED && reason != SVA_EXIT_HOST_EVENT && reason != SVA_EXIT_RAM_FAULT)
		seal_if_in_kernel();
	if (guard.seal >= SEAL_APPROVING && reason == SVA_EXIT_INIT) {
		hypapp_log("stopped a restart of vCPU %u, which would run without paging", this_vcpu);
		hypapp_stop_domain();
	}
}

static bool refuse(const char *what, uint64_t address)
{
	uint64_t registers[SVA_REGISTERS] = {};

	sva_guest_registers(registers);
	hypapp_log("stopped %s 0x%llx, on vCPU %u at RIP 0x%llx", what, (unsigned long long)address, this_vcpu,
		   (unsigned long long)registers[SVA_RIP]);
	if (hypapp_setting("fatal", true))
		hypapp_stop_domain();
	else
		sva_guest_raise(GENERAL_PROTECTION);
	return true;
}

static bool guard_violation(const struct hypapp_violation *violation)
{
	if (guard.seal < SEAL_APPROVING || !violation->right || violation->right == SVA_USER_EXECUTE)
		return false;
	if (violation->by_device) {
		hypapp_log("stopped a device's write to kernel code at 0x%llx", (unsigned long long)violation->address);
		if (hypapp_setting("fatal", true))
			hypapp_stop_domain();
		return true;
	}
	/* Its page may have been approved since, so it tries again under the seal. */
	if (!is_pinned || (violation->right == SVA_WRITE && patch_request(violation->address)))
		return true;
	return refuse(violation->right == SVA_WRITE ? "a write to kernel code at" : "a jump to new kernel code at",
		      violation->address);
}

static bool guard_trap(enum sva_watch watch, uint64_t value)
{
	return watch == SVA_WATCH_MODES && refuse("paging or SMEP being turned off by the value", value);
}

HYPAPP(guard) = {
	.needs = HYPAPP_PAGE_RIGHTS,
	.settings = "fatal static_keys",
	.launch = guard_launch,
	.start = guard_start,
	.mmio = guard_mmio,
	.violation = guard_violation,
	.trap = guard_trap,
	.exit = guard_exit,
	.attend = guard_attend,
};
