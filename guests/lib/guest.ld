/* One segment has contents, so that Multiboot's address fields describe the ELF file and its flat copy alike. */
ENTRY(multiboot_entry)

PHDRS {
	image PT_LOAD FLAGS(7);
	zeros PT_LOAD FLAGS(6); /* apart, or its alignment would push the Multiboot header out of the first 8 KiB */
	note PT_NOTE FLAGS(4);
}

SECTIONS {
	. = 1M;
	image_start = .;
	.text : { KEEP(*(.multiboot)) *(.text .text.*) } :image
	.note : { KEEP(*(.note.Xen)) } :image :note
	.rodata : { *(.rodata .rodata.*) } :image
	cases : { KEEP(*(cases)) }
	.data : { *(.data .data.*) }
	image_file_end = .;
	.bss : { *(.bss .bss.*) } :zeros
	image_end = .;
	/DISCARD/ : { *(.eh_frame .comment) }
}
