#define ARITHMETIC_FLAGS 0x8d5

.macro EACH_REGISTER move, base
	.set slot, 0
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.ifnc \register, rsp
	\move %\register, 8 * slot(\base)
	.endif
	.set slot, slot + 1
	.endr
.endm

.macro LOAD register, memory
	mov \memory, \register
.endm

.macro COPY_REGISTERS
	mov $16, %ecx
	rep movsq
.endm

/* Works on a copy on the stack, since no register is left to point at the original. */
	.text
	.globl run_with
run_with:
	.irp register, rbx, rbp, r12, r13, r14, r15, rdi, rsi
	push %\register
	.endr
	sub $128, %rsp
	mov %rdi, %rsi
	mov %rsp, %rdi
	COPY_REGISTERS
	pushfq
	andq $~ARITHMETIC_FLAGS, (%rsp)
	mov 8 + 32(%rsp), %rax
	or %rax, (%rsp)
	popfq
	EACH_REGISTER LOAD, %rsp
	call *128(%rsp)
	EACH_REGISTER mov, %rsp
	pushfq
	pop %rax
	and $ARITHMETIC_FLAGS, %eax
	mov %rax, 32(%rsp)
	mov %rsp, %rsi
	mov 136(%rsp), %rdi
	COPY_REGISTERS
	add $144, %rsp
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

.macro FORM name, instruction:vararg
	.globl \name
\name:
	\instruction
	ret
.endm

	FORM in_1, in %dx, %al
	FORM in_2, in %dx, %ax
	FORM in_4, in %dx, %eax
	FORM out_1, out %al, %dx
	FORM out_2, out %ax, %dx
	FORM out_4, out %eax, %dx
	FORM load_1, mov (%rdi), %al
	FORM load_2, mov (%rdi), %ax
	FORM load_4, mov (%rdi), %eax
	FORM store_1, mov %al, (%rdi)
	FORM store_2, mov %ax, (%rdi)
	FORM store_4, mov %eax, (%rdi)
	FORM read_msr, rdmsr
	FORM write_msr, wrmsr
	FORM call_hypervisor, vmcall
