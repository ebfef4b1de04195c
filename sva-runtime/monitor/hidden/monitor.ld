/*
 * Starts with struct monitor_image. Whatever would need a relocation fails the link: a 32-bit address does not fit,
 * and pointers in variables' initial values have no section here.
 */
#define OFFSET(symbol) LONG(ABSOLUTE(symbol) - ABSOLUTE(start))

#include "layout.h"

SECTIONS {
	. = MONITOR_AREA;
	.code : {
		start = .;
		OFFSET(monitor_call) OFFSET(monitor_read) OFFSET(monitor_write) OFFSET(monitor_refusal)
		OFFSET(monitor_repeat) OFFSET(code_end) OFFSET(monitor_ties) OFFSET(data_end)
		*(.policies)
		*(.text .text.* .rodata .rodata.*)
		code_end = .;
	}
	.state ALIGN(4096) (NOLOAD) : { *(.bss.ties) *(.bss) data_end = .; }
	.symtab 0 : { *(.symtab) }
	.strtab 0 : { *(.strtab) }
	.shstrtab 0 : { *(.shstrtab) }
	/DISCARD/ : { *(.comment .note.GNU-stack) }
}
