#include "layout.h"

#define HAS_ERROR_CODE 0x60227d00 /* a bit for each exception */

	.text
	.balign TRAP_STUB_SIZE
	.globl trap_stubs
trap_stubs:
	.set vector, 0
	.rept 256
	.if vector >= 32 || !(HAS_ERROR_CODE >> (vector & 31) & 1)
	push $0
	.endif
	push $vector
	jmp trap_common
	.balign TRAP_STUB_SIZE
	.set vector, vector + 1
	.endr

/* Builds a struct trap_frame, whose 16 words leave the stack aligned. */
trap_common:
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	cld
	mov %rsp, %rdi
	call trap_dispatch
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	add $16, %rsp
	iretq

	.globl recovery_save
recovery_save:
	mov (%rsp), %rdx
	lea 8(%rsp), %rcx
	pushfq
	pop %rsi
	.set offset, 0
	.irp register, rbx, rbp, r12, r13, r14, r15, rcx, rdx, rsi
	mov %\register, offset(%rdi)
	.set offset, offset + 8
	.endr
	xor %eax, %eax
	ret

	.globl recovery_resume
recovery_resume:
	.set offset, 0
	.irp register, rbx, rbp, r12, r13, r14, r15, rsp, rdx, rsi
	mov offset(%rdi), %\register
	.set offset, offset + 8
	.endr
	mov $KERNEL_DS, %eax
	.irp segment, ds, es, ss
	mov %eax, %\segment
	.endr
	push %rsi
	popfq
	mov $1, %eax
	jmp *%rdx

/* The function borrows the caller's stack, and returns to an instruction that faults. */
	.globl ring3_enter, ring3_return
ring3_enter:
	movq $ring3_return, (%rsp)
	mov %rsp, %rax
	push $USER_DS
	push %rax
	push $0
	push $USER_CS
	push %rdi
	iretq
ring3_return:
	hlt
