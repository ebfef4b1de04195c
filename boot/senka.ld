/*
 * One physically contiguous image, which the loader may put at any 2 MiB boundary. Inputs are chosen by file, and
 * any section not named here fails the link, so nothing of the core's can land in the runtime.
 * CORE_STACK_TOP comes from the build.
 */
#include "layout.h"

#define LINKED_AT 0x200000
#define RUNTIME *runtime.o
#define CORE *core.o
#define IN_RUNTIME(section) AT(ABSOLUTE(ADDR(section)) - RUNTIME_BASE + LINKED_AT)
#define IN_CORE(section) AT(ABSOLUTE(ADDR(section)) - CORE_BASE + ABSOLUTE(runtime_size) + LINKED_AT)

ENTRY(multiboot_entry)

PHDRS {
	runtime_text PT_LOAD FLAGS(5);
	runtime_rodata PT_LOAD FLAGS(4);
	runtime_data PT_LOAD FLAGS(6);
	core_text PT_LOAD FLAGS(5);
	core_rodata PT_LOAD FLAGS(4);
	core_data PT_LOAD FLAGS(6);
}

SECTIONS {
	. = RUNTIME_BASE;
	runtime_text = .;
	.sva.boot : IN_RUNTIME(.sva.boot) { KEEP(RUNTIME(.multiboot)) } :runtime_text
	.sva.gates : IN_RUNTIME(.sva.gates) { RUNTIME(.gates) }
	.sva.text : IN_RUNTIME(.sva.text) { RUNTIME(.text .text.*) }
	. = ALIGN(4096);
	runtime_rodata = .;
	.sva.rodata : IN_RUNTIME(.sva.rodata) { core_stack_top = .; QUAD(CORE_STACK_TOP) RUNTIME(.rodata .rodata.*) } :runtime_rodata
	.sva.monitor ALIGN(8) : IN_RUNTIME(.sva.monitor) { monitor_image = .; *monitor.blob(.rodata) }
	. = ALIGN(4096);
	runtime_data = .;
	.sva.data : IN_RUNTIME(.sva.data) { RUNTIME(.data .data.*) } :runtime_data
	.sva.bss : IN_RUNTIME(.sva.bss) { RUNTIME(.bss .bss.[!.]*) }
	. = ALIGN(4096);
	runtime_end = .;
	runtime_size = ABSOLUTE(.) - RUNTIME_BASE;

	. = CORE_BASE;
	core_text = .;
	.core.text : IN_CORE(.core.text) { CORE(.text .text.*) . = ALIGN(4096); } :core_text =0xcccccccc
	core_rodata = .;
	.core.rodata : IN_CORE(.core.rodata) { CORE(.rodata .rodata.*) } :core_rodata
	. = ALIGN(4096);
	core_data = .;
	.core.data : IN_CORE(.core.data) { CORE(.data) QUAD(0) } :core_data
	.core.guarded ALIGN(CORE_GUARDED_SIZE) : IN_CORE(.core.guarded) {
		core_guarded = .;
		CORE(.bss.guarded)
		ASSERT(. <= core_guarded + CORE_GUARDED_SIZE, "the SVA_GUARDED variables exceed CORE_GUARDED_SIZE");
		. = core_guarded + CORE_GUARDED_SIZE;
	}
	.core.bss : IN_CORE(.core.bss) { CORE(.bss) RUNTIME(.bss..window_global) }
	. = ALIGN(4096);
	core_end = .;

	/* Never loaded: boot gives each thread and each domain pages of its own here. */
	.core.thread CORE_THREAD_BASE (NOLOAD) : { RUNTIME(.bss..window_thread) CORE(.bss.thread) } :NONE
	core_thread_end = CORE_THREAD_BASE + SIZEOF(.core.thread);
	.core.domain CORE_DOMAIN_BASE (NOLOAD) : { RUNTIME(.bss..window_domain) CORE(.bss.domain) core_domain_end = .; CORE(.bss.control) } :NONE
	core_control_end = CORE_DOMAIN_BASE + SIZEOF(.core.domain);
	.sva.thread RUNTIME_THREAD_BASE (NOLOAD) : {
		RUNTIME(.bss..runtime_thread) runtime_thread_end = .; RUNTIME(.bss..inspectable_thread)
	} :NONE
	inspectable_thread_end = .;
	machine_key = MACHINE_KEY;

#define KEEP_UNLOADED(section) section 0 : { *(section) }
	KEEP_UNLOADED(.debug_abbrev)
	KEEP_UNLOADED(.debug_addr)
	KEEP_UNLOADED(.debug_aranges)
	KEEP_UNLOADED(.debug_frame)
	KEEP_UNLOADED(.debug_info)
	KEEP_UNLOADED(.debug_line)
	KEEP_UNLOADED(.debug_line_str)
	KEEP_UNLOADED(.debug_loclists)
	KEEP_UNLOADED(.debug_rnglists)
	KEEP_UNLOADED(.debug_str)
	KEEP_UNLOADED(.debug_str_offsets)
	KEEP_UNLOADED(.sites)
	KEEP_UNLOADED(.symtab)
	KEEP_UNLOADED(.strtab)
	KEEP_UNLOADED(.shstrtab)
	/DISCARD/ : { *(.comment .kcfi_traps .note.GNU-stack) }
}

ASSERT(runtime_size <= 0x200000, "entry.S maps one large page of the runtime")
ASSERT(inspectable_thread_end <= RUNTIME_STACK_TOP - 0x10000, "the runtime's stack needs a guard")
ASSERT(core_thread_end <= DATA_STACK_TOP - 0x100000, "the SVA_THREAD_PRIVATE variables exceed 1 MiB")
