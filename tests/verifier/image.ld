/* The shape of a Senka image. Tests break it by replacing pieces of this text. */
ENTRY(boot)

PHDRS {
	gates PT_LOAD FLAGS(5);
	secrets PT_LOAD FLAGS(6);
	code PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS {
	.sva.gates 0xffffffffc0000000 : AT(0x200000) { *(.sva.gates) } :gates
	.sva.text : { *(.sva.text) } :gates
	.sva.data 0xffffffffc0001000 : AT(0x201000) { *(.sva.data) } :secrets
	.core.text 0x400000 : AT(0x300000) { *(.text) . = ALIGN(4096); } :code =0xcccccccc
	.core.data 0x800000 : AT(0x700000) { *(.data) } :data
	.core.thread 0x30000000 (NOLOAD) : { *(.bss.thread) } :NONE
}
