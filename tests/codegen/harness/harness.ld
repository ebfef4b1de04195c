/* The image's layout. `runtime_base` is the runtime's real address for the verifier, and a low one for Linux. */
ENTRY(start)

PHDRS {
	core_text PT_LOAD FLAGS(5);
	core_rodata PT_LOAD FLAGS(4);
	core_data PT_LOAD FLAGS(6);
	runtime PT_LOAD FLAGS(5);
	stack PT_GNU_STACK FLAGS(6);
}

SECTIONS {
	. = 0x400000;
	/* The gap lets a label check of the first function end in its trap, not in a page fault. */
	.core.text : { . += 16; *core.o(.text*) . = ALIGN(4096); } :core_text =0xcccccccc
	.core.rodata : { *core.o(.rodata*) QUAD(0) . = ALIGN(4096); } :core_rodata
	.core.data : { *core.o(.data*) QUAD(0) } :core_data
	.core.bss : { *core.o(.bss*) } :core_data

	. = runtime_base;
	.sva.gates : { *(.text.sva_*) } :runtime
	.sva.text : { *(.text*) } :runtime

	/DISCARD/ : { *(.kcfi_traps .eh_frame) }
}
