/* What boot's sources find around them. The linker's symbols are variables, which any_image() places. */
#pragma once

#include "base.h"

#define LINKER_SYMBOLS(X)   \
	X(core_text)        \
	X(core_rodata)      \
	X(core_data)        \
	X(core_end)         \
	X(core_thread_end)  \
	X(core_domain_end)  \
	X(core_control_end) \
	X(runtime_text) X(runtime_rodata) X(runtime_data) X(runtime_end) X(runtime_thread_end) X(inspectable_thread_end)

#define AS_VARIABLE(name) char(*name##_at)[];
LINKER_SYMBOLS(AS_VARIABLE)

#define core_text              (*core_text_at)
#define core_rodata            (*core_rodata_at)
#define core_data              (*core_data_at)
#define core_end               (*core_end_at)
#define core_thread_end        (*core_thread_end_at)
#define core_domain_end        (*core_domain_end_at)
#define core_control_end       (*core_control_end_at)
#define runtime_text           (*runtime_text_at)
#define runtime_rodata         (*runtime_rodata_at)
#define runtime_data           (*runtime_data_at)
#define runtime_end            (*runtime_end_at)
#define runtime_thread_end     (*runtime_thread_end_at)
#define inspectable_thread_end (*inspectable_thread_end_at)

#include "boot.h"

static struct sva_system system_record;

#define boot_system() (&system_record)

static void *pages_after(const void *start)
{
	return (void *)((uintptr_t)start + (any(uint8_t) + 1) * PAGE_SIZE);
}

/* In the order of senka.ld, each part of 1 to 256 pages; the runtime's ends before the host's APIC page. */
static void any_image(void)
{
	core_text_at = (void *)CORE_BASE;
	core_rodata_at = pages_after(core_text_at);
	core_data_at = pages_after(core_rodata_at);
	core_end_at = pages_after(core_data_at);
	core_thread_end_at = pages_after((void *)CORE_THREAD_BASE);
	core_domain_end_at = pages_after((void *)CORE_DOMAIN_BASE);
	core_control_end_at = pages_after(core_domain_end_at);
	runtime_text_at = (void *)RUNTIME_BASE;
	runtime_rodata_at = pages_after(runtime_text_at);
	runtime_data_at = pages_after(runtime_rodata_at);
	runtime_end_at = pages_after(runtime_data_at);
	runtime_thread_end_at = (void *)(RUNTIME_THREAD_BASE + (any(uint8_t) % 16 + 1) * PAGE_SIZE);
	inspectable_thread_end_at = (void *)((uintptr_t)runtime_thread_end_at + PAGE_SIZE);
	host.load_address = any(uint16_t) * PAGE_SIZE;
}

void report_begin(void)
{
}

void report(const char *format, ...)
{
}

/* Boot may always refuse a machine. */
void report_end(void)
{
	assume(false);
}

int sodium_memcmp(const void *a, const void *b, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const char *)a)[i] != ((const char *)b)[i])
			return -1;
	return 0;
}
