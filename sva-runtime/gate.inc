/*
 * The only runtime code that the core can call. A gate leaves the core's stack, so that the core can neither overflow
 * the runtime's frames nor read them afterwards, and clears every register that the intrinsic may have written.
 */
#include "layout.h"

.macro ENTER name
	.globl sva_\name
	.type sva_\name, @function
	.balign 16
sva_\name:
	mov %rsp, core_stack_pointer(%rip)
	mov $RUNTIME_STACK_TOP, %rsp
.endm

.macro CLEAR registers:vararg
	.irp register, \registers
	xor %\register, %\register
	.endr
.endm

.macro LEAVE name
	mov core_stack_pointer(%rip), %rsp
	CLEAR ecx, edx, esi, edi, r8d, r9d, r10d, r11d
	ret
	.size sva_\name, . - sva_\name
.endm

/* For a function with a 32-bit result. */
.macro GATE name, function
	ENTER \name
	call \function
	mov %eax, %eax
	LEAVE \name
.endm

.macro VOID_GATE name, function
	ENTER \name
	call \function
	CLEAR eax
	LEAVE \name
.endm
