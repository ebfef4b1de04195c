/* An inspectable domain's memory, and the rights of its pages. */
#include "inspect/inspect.h"
#include "memory/memory.h"

__attribute__((section(".bss..window_domain"))) _Atomic uint64_t sva_blocked_write;

/* Of each thread, but mapped only in an inspectable domain. */
__attribute__((section(".bss..inspectable_thread"))) static uint64_t diverted[SVA_PAGE_SIZE / 8];

enum sva_status inspect_copy(uint64_t physical, uint32_t window, uint32_t size, uint8_t writes)
{
	gpa_t address = {physical};

	if (!inspect_may())
		return SVA_DENIED;
	if (!domain_has_ram_at(self.domain, address) || !fits(address.raw % PAGE_SIZE, size, PAGE_SIZE) ||
	    !fits(window, size, BIT(32)))
		return SVA_INVALID;
	if (!ram_make_present(address, 0))
		return SVA_UNBOUND;
	if (writes && domain_has_small_pages(self.domain) && !ept_page_allows(address, EPT_WRITE))
		return SVA_BUSY;

	uint8_t *guest = ram_map(address, writes ? FRAME_WRITE : FRAME_READ);

	if (!guest)
		return SVA_UNBOUND;
	if (writes)
		copy_bytes(guest, window_pointer(window), size);
	else
		copy_bytes(window_pointer(window), guest, size);
	return SVA_OK;
}

/* Reading is never withheld: an entry that is writable and not readable is misconfigured, which would stop the host. */
enum sva_status inspect_protect(uint64_t physical, uint32_t size, uint32_t rights)
{
	gpa_t address = {physical};

	if (!inspect_may() || !domain_has_small_pages(self.domain))
		return SVA_DENIED;
	if (!domain_has_ram_at(self.domain, address) || (size != PAGE_SIZE && size != UNIT_SIZE) ||
	    physical & (size - 1) || rights > SVA_ALL_RIGHTS)
		return SVA_INVALID;
	if (!host.mode_based_execute && !(rights & SVA_KERNEL_EXECUTE) != !(rights & SVA_USER_EXECUTE))
		return SVA_ABSENT;
	if (size == PAGE_SIZE && !ram_make_present(address, 0))
		return SVA_UNBOUND;
	return ram_protect(address, size,
			   (rights & SVA_WRITE ? 0 : EPT_WRITE) |
				   (rights & SVA_KERNEL_EXECUTE ? 0 : EPT_SUPERVISOR_EXECUTE) |
				   (rights & SVA_USER_EXECUTE ? 0 : EPT_USER_EXECUTE));
}

/* The shootdown also waits for any CPU that is in the runtime with such a page mapped for writing. */
enum sva_status inspect_commit(void)
{
	if (!inspect_may())
		return SVA_DENIED;

	struct domain *domain = self.domain;

	lock_acquire(&domain->lock);
	if (domain->rights_changed)
		domain->committed_at = frame_shoot_down(domain->id);
	domain->rights_changed = false;

	uint64_t epoch = domain->committed_at;

	lock_release(&domain->lock);
	shootdown_serve();
	return shootdown_has_passed(epoch) ? SVA_OK : SVA_BUSY;
}

OUT_OF_LINE bool inspect_show_violation(gpa_t address, uint64_t details)
{
	bool writes = !(details & EPT_VIOLATION_ACC_INSTR);
	bool as_user = host.mode_based_execute && details & VIOLATION_AT_USER_ADDRESS;
	uint64_t execution = as_user ? EPT_USER_EXECUTE : EPT_SUPERVISOR_EXECUTE;
	enum sva_right right_to_execute = as_user ? SVA_USER_EXECUTE : SVA_KERNEL_EXECUTE;

	if (!inspect_may() || !domain_has_small_pages(self.domain) ||
	    ept_page_allows(address, writes ? EPT_WRITE : execution))
		return false;
	sva_exit.address = address.raw;
	sva_exit.value = writes ? SVA_WRITE : right_to_execute;
	return true;
}

OUT_OF_LINE uint8_t *inspect_divert_write(const uint8_t *page, gpa_t address)
{
	sva_blocked_write = (address.raw & PTE_ADDRESS) + 1;
	copy_bytes(diverted, page, sizeof(diverted));
	return (uint8_t *)diverted + address.raw % PAGE_SIZE;
}
