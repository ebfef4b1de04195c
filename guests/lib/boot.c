#include "guest.h"

#include <xen/arch-x86/hvm/start_info.h>

enum {
	MULTIBOOT_HAS_COMMAND_LINE = BIT(2),
	MULTIBOOT_HAS_MODULES = BIT(3),
	MEMORY_TYPE_RAM = 1,
	HIGH_DIRECTORIES = 4,
};

struct multiboot_info {
	uint32_t flags, mem_lower, mem_upper, boot_device, cmdline, mods_count, mods_addr, syms[4];
	uint32_t mmap_length, mmap_addr;
};

struct multiboot_module {
	uint32_t start, end, string, reserved;
};

struct [[gnu::packed]] multiboot_mmap_entry {
	uint32_t size; /* of the rest */
	uint64_t base_addr, length;
	uint32_t type;
};

extern char image_end[];
extern uint64_t page_directory_pointers[512];

struct boot_info boot_info;

static void add_memory(uint64_t base, uint64_t size, uint32_t type)
{
	if (type == MEMORY_TYPE_RAM && boot_info.ram_count < COUNT(boot_info.ram))
		boot_info.ram[boot_info.ram_count++] = (struct range){base, size};
}

static void set_command_line(uint64_t address)
{
	const char *text = (const char *)address;

	for (size_t i = 0; text && text[i] && i < sizeof(boot_info.command_line) - 1; i++)
		boot_info.command_line[i] = text[i];
}

static void read_multiboot(const struct multiboot_info *info)
{
	if (info->flags & MULTIBOOT_HAS_COMMAND_LINE)
		set_command_line(info->cmdline);
	if (info->flags & MULTIBOOT_HAS_MODULES && info->mods_count) {
		const struct multiboot_module *module = (const void *)(uint64_t)info->mods_addr;

		boot_info.module = (struct range){module->start, module->end - module->start};
	}
	for (uint64_t offset = 0; offset < info->mmap_length;) {
		const struct multiboot_mmap_entry *entry = (const void *)(info->mmap_addr + offset);

		add_memory(entry->base_addr, entry->length, entry->type);
		offset += sizeof(entry->size) + entry->size;
	}
}

static void read_pvh(const struct hvm_start_info *info)
{
	const struct hvm_memmap_table_entry *map = (const void *)info->memmap_paddr;
	const struct hvm_modlist_entry *module = (const void *)info->modlist_paddr;

	set_command_line(info->cmdline_paddr);
	boot_info.rsdp = info->rsdp_paddr;
	if (info->nr_modules)
		boot_info.module = (struct range){module->paddr, module->size};
	for (unsigned i = 0; i < info->memmap_entries; i++)
		add_memory(map[i].addr, map[i].size, map[i].type);
}

[[noreturn]] void boot_main(uint32_t magic, const void *info);

void boot_main(uint32_t magic, const void *info)
{
	boot_info.by_multiboot = magic == MULTIBOOT_LOADER_MAGIC;
	if (boot_info.by_multiboot)
		read_multiboot(info);
	else
		read_pvh(info);
	traps_init();
	traps_init_cpu();
	hypervisor_detect();
	console_init();
	apic_init();
	guest_exit(guest_main());
}

const char *option(const char *name)
{
	size_t length = strlen(name);

	for (const char *word = boot_info.command_line; *word; word++) {
		if ((word == boot_info.command_line || word[-1] == ' ') && !memcmp(word, name, length) &&
		    word[length] == '=')
			return word + length + 1;
	}
	return nullptr;
}

uint64_t option_number(const char *name, uint64_t fallback)
{
	const char *digit = option(name);
	uint64_t number = 0;

	if (!digit)
		return fallback;
	do {
		if (*digit < '0' || *digit > '9')
			fatal("%s= needs a decimal number", name);
		number = number * 10 + (*digit++ - '0');
	} while (*digit && *digit != ' ');
	return number;
}

struct range spare_ram(void)
{
	uint64_t start = __builtin_align_up((uint64_t)image_end, LARGE_PAGE_SIZE);

	for (unsigned i = 0; i < boot_info.ram_count; i++) {
		uint64_t end = __builtin_align_down(boot_info.ram[i].base + boot_info.ram[i].size, LARGE_PAGE_SIZE);

		if (boot_info.ram[i].base <= start && start < end)
			return (struct range){start, end - start};
	}
	return (struct range){start, 0};
}

void map_high_address(uint64_t address)
{
	alignas(PAGE_SIZE) static uint64_t directories[HIGH_DIRECTORIES][512];
	static unsigned used;
	uint64_t *pointer = &page_directory_pointers[address / GIB];

	if (*pointer)
		return;
	if (used == HIGH_DIRECTORIES)
		fatal("cannot map more than %d GiB above 4 GiB", HIGH_DIRECTORIES);
	for (unsigned i = 0; i < 512; i++)
		directories[used][i] =
			(address / GIB * GIB + i * LARGE_PAGE_SIZE) | PTE_PRESENT | PTE_WRITABLE | PTE_LARGE;
	*(volatile uint64_t *)pointer = (uint64_t)directories[used++] | PTE_PRESENT | PTE_WRITABLE;
}
