/* Instructions with one memory operand, and a table of struct form for them. */

#define ALL_FLAGS   0x8d5
#define LOGIC_FLAGS 0x8c5 /* AF is undefined */
#define BIT_FLAGS   0x041 /* CF and ZF */
#define SHIFT_FLAGS 0x0c5

/* RDI, RBP, R12 and R13 point at the operand, and R10 is 2. */
.macro form size, flags, instruction, optional = 0
	.text
1:	\instruction
	ret
	.section .rodata.str, "a"
2:	.asciz "\instruction"
	.section .rodata.forms, "a"
	.quad 1b, 2b
	.long \flags
	.word \size, \optional
.endm

.macro sized_forms size, suffix, accumulator, register, extended, immediate
	form \size, ALL_FLAGS, "mov (%rdi), \register"
	form \size, ALL_FLAGS, "mov (%rdi), \extended"
	form \size, ALL_FLAGS, "mov \register, (%rdi)"
	form \size, ALL_FLAGS, "mov \extended, (%rdi)"
	form \size, ALL_FLAGS, "mov\suffix $\immediate, (%rdi)"
	form \size, ALL_FLAGS, "xchg \register, (%rdi)"
	form \size, LOGIC_FLAGS, "test \accumulator, (%rdi)"
	form \size, LOGIC_FLAGS, "test\suffix $\immediate, (%rdi)"
	.irp operation, inc\suffix, dec\suffix, not\suffix, neg\suffix
	form \size, ALL_FLAGS, "\operation (%rdi)"
	.endr
	.irp operation, add, adc, sub, sbb, cmp
	binary_forms \size, ALL_FLAGS, \operation, \suffix, \register, \extended, \immediate
	.endr
	.irp operation, and, or, xor
	binary_forms \size, LOGIC_FLAGS, \operation, \suffix, \register, \extended, \immediate
	.endr
	.if \size > 1
	form \size, BIT_FLAGS, "bt\suffix $0, (%rdi)"
	form \size, BIT_FLAGS, "bt\suffix $\size * 8 - 1, (%rdi)"
	form \size, BIT_FLAGS, "bt\suffix $\size * 8 + 3, (%rdi)"
	.endif
.endm

.macro binary_forms size, flags, operation, suffix, register, extended, immediate
	form \size, \flags, "\operation (%rdi), \register"
	form \size, \flags, "\operation \extended, (%rdi)"
	form \size, \flags, "\operation\suffix $\immediate, (%rdi)"
	form \size, \flags, "\operation\suffix $-3, (%rdi)"
.endm

	.section .rodata.forms, "a"
	.balign 8
	.globl forms, forms_end
forms:
	sized_forms 1, b, %al, %ch, %sil, 0x5a
	sized_forms 2, w, %ax, %cx, %r8w, 0x5aa5
	sized_forms 4, l, %eax, %ecx, %r9d, 0x5aa5c33c
	sized_forms 8, q, %rax, %rdx, %r8, -0x5aa5c33c

	.irp extend, movz, movs
	form 1, ALL_FLAGS, "\extend\()bw (%rdi), %cx"
	form 1, ALL_FLAGS, "\extend\()bl (%rdi), %ecx"
	form 1, ALL_FLAGS, "\extend\()bq (%rdi), %r8"
	form 2, ALL_FLAGS, "\extend\()wl (%rdi), %r9d"
	form 2, ALL_FLAGS, "\extend\()wq (%rdi), %rax"
	.endr
	form 4, ALL_FLAGS, "movslq (%rdi), %rdx"
	form 4, LOGIC_FLAGS, "lock orl $0x41000041, (%rdi)"

	form 4, ALL_FLAGS, "mov (%rbp), %eax"
	form 4, ALL_FLAGS, "mov (%r12), %eax"
	form 4, ALL_FLAGS, "mov (%r13), %eax"
	form 4, ALL_FLAGS, "mov (%edi), %eax"
	form 4, ALL_FLAGS, "mov %fs:(%rdi), %eax"
	form 4, ALL_FLAGS, "mov (, %rdi, 1), %eax"
	form 4, ALL_FLAGS, "movl $0x12345678, -16(%r13, %r10, 8)"
	form 4, ALL_FLAGS, "{disp32} addl $0x12345678, -8(%rdi, %r10, 4)"

	.text
	.balign 4096
	.skip 4096 - 3
	form 4, ALL_FLAGS, "movl $0x7e57ab1e, (%rdi)" /* in two pages */

	/* These may be refused with #UD instead. */
	form 4, ALL_FLAGS, "lock cmpxchg %ecx, (%rdi)", 1
	form 4, ALL_FLAGS, "lock xadd %ecx, (%rdi)", 1
	form 4, BIT_FLAGS, "btsl $30, (%rdi)", 1
	form 4, BIT_FLAGS, "btrl $30, (%rdi)", 1
	form 4, SHIFT_FLAGS, "shll $3, (%rdi)", 1
	form 4, 0, "imul (%rdi), %ecx", 1
	form 4, ALL_FLAGS, "cmovz (%rdi), %ecx", 1
	form 1, ALL_FLAGS, "setc (%rdi)", 1
	form 4, ALL_FLAGS, "movnti %ecx, (%rdi)", 1
	form 4, ALL_FLAGS, "stosl", 1
	form 4, ALL_FLAGS, "movd (%rdi), %mm0; movd %mm0, %eax; emms", 1
	form 8, ALL_FLAGS, "pushq (%rdi); popq %rax", 1
forms_end:

/* void form_run(code, address, struct form_state *state) */
	.text
	.globl form_run
form_run:
	.irp register, rbx, rbp, r12, r13
	push %\register
	.endr
	mov %rdi, %r11
	mov %rdx, %rbx
	.irp register, rdi, rbp, r12, r13
	mov %rsi, %\register
	.endr
	mov $2, %r10d
	.set offset, 0
	.irp register, rax, rcx, rdx, rsi, r8, r9
	mov offset(%rbx), %\register
	.set offset, offset + 8
	.endr
	pushq offset(%rbx)
	popfq
	call *%r11
	pushfq
	popq offset(%rbx)
	.set offset, 0
	.irp register, rax, rcx, rdx, rsi, r8, r9
	mov %\register, offset(%rbx)
	.set offset, offset + 8
	.endr
	.irp register, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
