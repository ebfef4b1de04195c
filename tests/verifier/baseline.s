# A small runtime, and a core that uses each shape that the verifier accepts.

	.set	TYPE, 0x1badcafe

	.macro	function name
	.type	\name, @function
\name:
	.endm

	.macro	end_function name
	.size	\name, . - \name
	.endm

	.macro	label value
	.fill	11, 1, 0x90
	mov	$\value, %eax
	.endm

	.macro	hook whitelist=callback
	mov	$\whitelist, %r10d
	call	sva_hook_call
	.endm

	.macro	checked_call half, whole
	mov	%\half, %\half
	mov	$-TYPE, %r10d
	add	-4(%\whole), %r10d
	je	2f
	ud2
2:	call	*%\whole
	.endm

	.section .sva.gates, "ax"
function sva_hook_call
	ret
function sva_yield
	nop
	ret
function sva_halt
	hlt
function gate_helper
	ret

	.section .sva.text, "ax"
	.globl	boot
function boot
	call	core_main
function sva_internal
	ud2

	.section .sva.data, "aw"
secret:	.quad	0

	.data
counter: .quad	0

	.section .bss.thread, "aw", @nobits
	.skip	64

	.text
function core_main
	push	%rbx
	sub	$32, %rsp
	mov	%rdi, 24(%rsp)
	mov	%rsi, 8(%esp)
1:	call	sva_yield
	call	copy
	mov	$callback, %r11d
	hook
	checked_call r11d, r11
	test	%eax, %eax
	jne	1b
	call	sva_halt
	ud2
end_function core_main

	.p2align 4
function copy
	addr32 rep movsq
	addr32 rep stosb
	mov	0x88(%edi,%ecx,8), %rcx
	lock btsl $3, (%edi)
	ret
end_function copy

	.p2align 4, 0xcc
function __cfi_callback
	label	TYPE
end_function __cfi_callback
function callback
	lock incq counter(%rip)
	mov	counter, %rax
	ret
end_function callback
