/* From PVH, Multiboot or a start-up IPI to long mode, with the low 4 GiB mapped one to one. */
#include "layout.h"

#define MULTIBOOT_MAGIC          0x1badb002
#define MULTIBOOT_FLAGS          (1 << 1 | 1 << 16) /* wants a memory map; has address fields */
#define XEN_ELFNOTE_PHYS32_ENTRY 18

	.section .multiboot, "a"
	.balign 4
header:
	.long MULTIBOOT_MAGIC, MULTIBOOT_FLAGS, -(MULTIBOOT_MAGIC + MULTIBOOT_FLAGS)
	.long header, image_start, image_file_end, image_end, multiboot_entry

	.section .note.Xen, "a", @note
	.balign 4
	.long 4, 8, XEN_ELFNOTE_PHYS32_ENTRY
	.asciz "Xen"
	.quad pvh_entry

	.text
	.code32
pvh_entry:
	xor %eax, %eax
	.globl multiboot_entry
multiboot_entry:
	mov %eax, %edi
	mov %ebx, %esi
	mov $boot_main, %ebp

	xor %ecx, %ecx
	mov $0x87, %eax /* present, writable, user, large */
1:	mov %eax, page_directories(, %ecx, 8)
	inc %ecx
	add $1 << 21, %eax
	jnc 1b
	.irp gib, 0, 1, 2, 3
	movl $page_directories + \gib * 4096 + 7, page_directory_pointers + \gib * 8
	.endr
	movl $page_directory_pointers + 3, page_root /* ring 3 is shut out here alone */

/* Calls EBP(EDI, ESI) on the stack of starting_cpu. */
enter_long_mode:
	lgdt gdt_pointer
	mov $1 << 5, %eax /* PAE */
	mov %eax, %cr4
	mov $page_root, %eax
	mov %eax, %cr3
	mov $0xc0000080, %ecx /* IA32_EFER */
	mov $1 << 8, %eax     /* LME */
	xor %edx, %edx
	wrmsr
	mov $0x80010033, %eax /* PG, WP, NE, ET, MP, PE */
	mov %eax, %cr0
	ljmp $KERNEL_CS, $1f

	.code64
1:	mov $KERNEL_DS, %eax
	.irp segment, ds, es, fs, gs, ss
	mov %eax, %\segment
	.endr
	mov starting_cpu(%rip), %rsp
	add $CPU_AREA_SIZE, %rsp
	pushq $0
	popfq
	mov %edi, %edi
	mov %esi, %esi
	mov %ebp, %ebp
	call *%rbp
	ud2

	.code32
other_cpu_entry:
	mov $KERNEL_DS, %eax
	mov %eax, %ds
	mov $smp_main, %ebp
	jmp enter_long_mode

/* Runs from a copy at TRAMPOLINE. */
	.code16
	.globl trampoline, trampoline_end
trampoline:
	lgdtl %cs:gdt_pointer - trampoline
	mov $0x11, %eax /* ET, PE */
	mov %eax, %cr0
	ljmpl $KERNEL_CS32, $other_cpu_entry
gdt_pointer:
	.word gdt_end - gdt - 1
	.long gdt
trampoline_end:

	.data
	.balign 16
	.globl gdt, starting_cpu
gdt:
	.quad 0
	.quad 0x00af9b000000ffff /* KERNEL_CS */
	.quad 0x00cf93000000ffff /* KERNEL_DS */
	.quad 0x00cff3000000ffff /* USER_DS */
	.quad 0x00affb000000ffff /* USER_CS */
	.quad 0x00cf9b000000ffff /* KERNEL_CS32 */
	.quad 0x00009b000000ffff /* KERNEL_CS16 */
	.quad 0x000093000000ffff /* KERNEL_DS16 */
	.fill MAX_CPUS * 2, 8
gdt_end:
starting_cpu:
	.quad cpus

	.bss
	.balign 4096
	.globl page_root, page_directory_pointers
page_root:
	.skip 4096
page_directory_pointers:
	.skip 4096
page_directories:
	.skip 4 * 4096
