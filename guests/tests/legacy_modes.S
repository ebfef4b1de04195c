#include "layout.h"
#include "legacy_modes.h"

#define IA32_EFER    0xc0000080
#define EFER_LME     (1 << 8)
#define CR0_PE       (1 << 0)
#define CR0_AM       (1 << 18)
#define CR0_PG       (1 << 31)
#define CR4_PSE      (1 << 4)
#define CR4_PAE      (1 << 5)
#define RFLAGS_AC    (1 << 18)
#define REAL(label)  (REAL_MODE_CODE + label - real_mode_code)
#define LEGACY_USER_CS 0x23
#define LEGACY_TSS     0x28

.macro flip register, bits
	mov %\register, %eax
	xor $\bits, %eax
	mov %eax, %\register
.endm

.macro flip_long_mode_enable
	mov $IA32_EFER, %ecx
	rdmsr
	xor $EFER_LME, %eax
	wrmsr
.endm

.macro enter_32_bit_code
	.code64
	push $KERNEL_CS32
	push $1f
	lretq
	.code32
1:
.endm

/* Fills the struct mode_view at EDI, and steps past it. */
.macro look_around
	xor %eax, %eax
	cpuid
	mov %ebx, (%edi)
	mov $IA32_EFER, %ecx
	rdmsr
	mov %eax, 4(%edi)
	mov %cr0, %eax
	mov %eax, 8(%edi)
	mov $0xfec00000, %ebx
	movl $1, (%ebx)
	mov 0x10(%ebx), %eax
	mov %eax, 12(%edi)
	mov $0x3ff, %dx
	xor %eax, %eax
	in %dx, %al
	mov %eax, 16(%edi)
	add $20, %edi
.endm

	.text
	.globl tour_modes
tour_modes:
	push %rbx
	push %rbp
	mov %cr4, %rax
	push %rax
	sidt saved_idt
	mov %esp, %ebp
	enter_32_bit_code
	look_around

	flip cr0, CR0_PG
	flip_long_mode_enable
	look_around

	mov $CR4_PSE, %eax
	mov %eax, %cr4
	mov $two_level_directory, %eax
	mov %eax, %cr3
	flip cr0, CR0_PG
	look_around

	flip cr0, CR0_PG
	flip cr4, CR4_PAE
	mov $pae_pointers, %eax
	mov %eax, %cr3
	flip cr0, CR0_PG
	look_around

	flip cr0, CR0_PG
	lidt real_mode_idt
	mov $KERNEL_DS16, %eax
	mov %eax, %ss
	mov $REAL_MODE_CODE, %esp
	ljmp $KERNEL_CS16, $REAL_MODE_CODE

back_from_real_mode:
	mov $KERNEL_DS, %eax
	mov %eax, %ds
	mov %eax, %ss
	mov $page_root, %eax
	mov %eax, %cr3
	flip_long_mode_enable
	flip cr0, CR0_PG
	ljmp $KERNEL_CS, $1f
	.code64
1:	mov %ebp, %esp
	lidt saved_idt
	pop %rax
	mov %rax, %cr4
	pop %rbp
	pop %rbx
	ret

/* DS keeps its 4 GiB limit. The look around happens in the handler of a #GP, which here has no error code. */
	.code16
	.globl real_mode_code, real_mode_code_end
real_mode_code:
	flip cr0, CR0_PE
	ljmp $0, $REAL(1f)
1:	xor %ax, %ax
	mov %ax, %ds
	mov %ax, %ss
	movl $REAL(2f), 13 * 4
	mov $0x12345678, %ecx
	rdmsr
3:	dec %esi
	js 4f
	sti
	hlt
	cli
	jmp 3b
4:	flip cr0, CR0_PE
	ljmpl $KERNEL_CS32, $back_from_real_mode
2:	look_around
	addw $2, (%esp) /* past the RDMSR */
	iret
real_mode_code_end:

.macro enter_legacy_mode
	enter_32_bit_code
	flip cr0, CR0_PG
	flip_long_mode_enable
	lgdt legacy_gdt_pointer
.endm

	.globl loop_on_alignment_check
loop_on_alignment_check:
	enter_legacy_mode
	flip cr0, CR0_AM
	mov $misalign_stack, %eax
	mov %ax, legacy_idt + 17 * 8
	movw $LEGACY_USER_CS, legacy_idt + 17 * 8 + 2
	mov $0x8e00, %ax /* an interrupt gate */
	mov %eax, legacy_idt + 17 * 8 + 4
	lidt legacy_idt_pointer
	push $USER_DS
	push $0
	push $RFLAGS_AC
	push $LEGACY_USER_CS
	push $misalign_stack
	iret
misalign_stack:
	mov $REAL_MODE_CODE + 1, %esp
	push %eax

	.globl switch_task
switch_task:
	enter_legacy_mode
	ljmp $LEGACY_TSS, $0

	.data
	.balign 8
legacy_gdt:
	.quad 0, 0, 0x00cf93000000ffff, 0x00cff3000000ffff
	.quad 0x00cffb000000ffff /* LEGACY_USER_CS */
	.quad 0x0000890090000067 /* LEGACY_TSS */
legacy_gdt_pointer:
	.word legacy_gdt_pointer - legacy_gdt - 1
	.long legacy_gdt
legacy_idt_pointer:
	.word 32 * 8 - 1
	.long legacy_idt
real_mode_idt:
	.word 256 * 4 - 1
	.long 0

	.bss
	.balign 4096
	.globl two_level_directory, pae_pointers
two_level_directory:
	.skip 4096
pae_pointers:
	.skip 4 * 8
legacy_idt:
	.skip 32 * 8
saved_idt:
	.skip 10
