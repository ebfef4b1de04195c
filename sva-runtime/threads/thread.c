#include "threads/thread.h"

#include "guest/vcpu.h"
#include "memory/memory.h"

struct thread threads[SVA_MAX_THREADS];
uint32_t thread_count;
THREAD_PRIVATE struct self self;
THREAD_PRIVATE uint64_t core_stack_pointer, core_frame_register, suspended_stack_pointer; /* for gates.S */

static void arrive(void)
{
	self.cpu = &cpus[self.thread->home];
	isolation_run_barriers();
	if (self.domain)
		shootdown_note_domain();
	if (vcpu.started)
		context_load();
}

/* A thread's first steps. Returns the arguments of core_main(), the second in the upper half. */
uint64_t thread_begin(struct thread *thread)
{
	self.thread = thread;
	self.domain = thread->domain == SVA_NO_DOMAIN ? NULL : &domains[thread->domain];
	arrive();
	return (uint64_t)thread->domain << 32 | thread->id;
}

static bool is_at_home_here(uint32_t id)
{
	return threads[id].home == self.cpu->index;
}

enum sva_status thread_switch(uint32_t id)
{
	if (id >= thread_count)
		return SVA_INVALID;
	if (!is_at_home_here(id))
		return SVA_DENIED;

	struct thread *next = &threads[id];

	/* First, since a sibling may enter another domain as soon as this CPU has given up its claim. */
	if (vcpu.started)
		context_save();
	if (self.domain && next->domain != self.thread->domain)
		context_clear();
	/* A suspended thread could not answer a shootdown, so it keeps no frame mapped. */
	ephemeral_drop_all();

	bool admitted = isolation_change_domain(next->domain);

	if (admitted) {
		/* A full barrier: either a poster sees that `next` runs here, or `next` sees what was posted. */
		atomic_store(&self.cpu->thread, id);
		space_switch(next->root | X86_CR3_PCID_NOFLUSH, next);
	}
	arrive();
	return admitted ? SVA_OK : SVA_BUSY;
}

enum sva_status thread_move(uint32_t id, uint32_t cpu)
{
	if (id >= thread_count || cpu >= cpu_count)
		return SVA_INVALID;
	if (id < cpu_count || id == self.thread->id || !is_at_home_here(id))
		return SVA_DENIED;

	if (threads[id].vcpu != NO_VCPU && !vmclear(threads[id].vmcs.raw))
		panic("VMCLEAR failed");
	atomic_store(&threads[id].home, cpu);
	return SVA_OK;
}
