/* From a Multiboot 2 loader, or from a SIPI, to C in long mode. Runs at whatever address it was loaded. */
#include "layout.h"

#define HEADER_MAGIC 0xe85250d6
#define TAG_OPTIONAL 1
#define TABLE 0x3       /* present and writable */
#define LARGE_PAGE 0x83
#define CR0_BOOT 0x80010033 /* PG, WP, NE, ET, MP and PE; the caches are on */
#define CR4_PAE 0x20
#define EFER 0xc0000080
#define EFER_LME_NXE 0x900

/* With the image's load address in EBP. */
#define LOADED(symbol) (symbol - multiboot_header)(%ebp)
/* The same, for a symbol of another section. */
#define LOADED_FAR(symbol) (symbol - RUNTIME_BASE)(%ebp)

.macro ENTER_LONG_MODE root
	mov $CR4_PAE, %eax
	mov %eax, %cr4
	mov \root, %cr3
	mov $EFER, %ecx
	mov $EFER_LME_NXE, %eax
	xor %edx, %edx
	wrmsr
	mov $CR0_BOOT, %eax
	mov %eax, %cr0
.endm

	.section .multiboot, "ax"
	.code32
	.balign 8
multiboot_header:
	.long HEADER_MAGIC, 0, .Lheader_end - multiboot_header
	.long 0x100000000 - HEADER_MAGIC - (.Lheader_end - multiboot_header)
	.short 6, 0 /* modules are page-aligned */
	.long 8
	.short 10, TAG_OPTIONAL /* relocatable: lowest and highest address, alignment, prefer low */
	.long 24, 0x200000, 0xffffffff, 0x200000, 1
	.short 5, TAG_OPTIONAL /* a framebuffer: width, height and depth */
	.long 20, 1024, 768, 32, 0
	.short 0, 0
	.long 8
.Lheader_end:

	.globl multiboot_entry
multiboot_entry:
	cld
	/* The loader gives no stack; the reserved word of its information serves for one call. */
	lea 8(%ebx), %esp
	call 1f
1:	pop %ebp
	sub $(1b - multiboot_header), %ebp
	mov %ebx, %esi

	mov $0x80000001, %eax
	cpuid
	not %edx
	test $(1 << 29 | 1 << 20), %edx
	jnz no_long_mode

	/* The low 4 GiB at their own addresses, for boot alone, and the runtime at its place. */
	lea LOADED_FAR(boot_low_directories), %edi
	mov $LARGE_PAGE, %eax
1:	mov %eax, (%edi)
	add $8, %edi
	add $0x200000, %eax
	jnc 1b
	.irp gigabyte, 0, 1, 2, 3
	lea LOADED_FAR(boot_low_directories + \gigabyte * 4096 + TABLE), %eax
	mov %eax, LOADED_FAR(boot_low_pointers + \gigabyte * 8)
	.endr
	lea LARGE_PAGE(%ebp), %eax
	mov %eax, LOADED_FAR(boot_high_directory)
	lea LOADED_FAR(boot_high_directory + TABLE), %eax
	mov %eax, LOADED_FAR(boot_high_pointers + 511 * 8)
	lea LOADED_FAR(boot_low_pointers + TABLE), %eax
	mov %eax, LOADED_FAR(boot_root)
	lea LOADED_FAR(boot_high_pointers + TABLE), %eax
	mov %eax, LOADED_FAR(boot_root + 511 * 8)

	lea LOADED_FAR(boot_stack_top), %esp
	lea LOADED(boot_gdt), %eax
	push %eax
	pushw $(.Lgdt_end - boot_gdt - 1)
	lgdt (%esp)
	lea LOADED_FAR(boot_root), %ebx
	ENTER_LONG_MODE %ebx
	push $HOST_CODE_SELECTOR
	lea LOADED(.Llong_mode), %eax
	push %eax
	lret

no_long_mode:
	lea LOADED(.Lno_long_mode_text), %esi
1:	mov $0x3fd, %dx
	mov $100000, %ecx
2:	in %dx, %al
	test $0x20, %al
	loopz 2b
	mov $0x3f8, %dx
	outsb
	cmpb $0, (%esi)
	jne 1b
3:	hlt
	jmp 3b
.Lno_long_mode_text:
	.asciz "senka: this CPU cannot run Senka. It lacks 64-bit mode or execute-disable.\n\020Cfailed\n"

	.code64
.Llong_mode:
	mov $boot_stack_top, %rsp
	mov %esi, %edi
	mov %ebp, %esi
	mov $boot_main, %rax
	call *%rax

/* Copied to a page below 1 MiB, where processors.c fills in the fields at its end. */
	.code16
	.globl trampoline, trampoline_fields, trampoline_end
trampoline:
	lgdtl %cs:(.Ltrampoline_gdt - trampoline)
	mov %cs:(.Ltrampoline_root - trampoline), %ebx
	ENTER_LONG_MODE %ebx
	ljmpl *%cs:(.Ltrampoline_jump - trampoline)
	.balign 4
trampoline_fields:
	.short 0
.Ltrampoline_gdt:
	.short .Lgdt_end - boot_gdt - 1
	.long 0
.Ltrampoline_root:
	.long 0
.Ltrampoline_jump:
	.long 0, HOST_CODE_SELECTOR
trampoline_end:

	.code64
	.globl secondary_entry
secondary_entry:
	movabs secondary_stack_top, %rax
	mov %rax, %rsp
	mov $secondary_main, %rax
	call *%rax

	.balign 8
	.globl boot_gdt
boot_gdt:
	.quad 0, 0x00209b0000000000
.Lgdt_end:

	.bss
	.balign 4096
	.globl boot_root, boot_high_pointers
boot_root:
	.skip 4096
boot_low_pointers:
	.skip 4096
boot_low_directories:
	.skip 4 * 4096
boot_high_pointers:
	.skip 4096
boot_high_directory:
	.skip 4096
	.skip 8192
boot_stack_top:
