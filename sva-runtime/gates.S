/* The gates of threads, RAM and vCPUs, with the world switch and the thread switch. */
#include "gate.inc"

	.section .gates, "ax"

	WATCHED_GATE thread_switch, thread_switch
	WATCHED_GATE thread_move, thread_move
	GATE idle, event_idle
	GATE poll, event_poll
	VOID_GATE timer_set, event_timer_set
	WATCHED_GATE cpu_kick, event_kick
	GATE serial_read, ports_serial_read
	VOID_GATE serial_write, alert_line_write
	WATCHED_GATE domain_launch, image_launch
	GATE image_grow, image_grow
	GATE image_shrink, image_shrink
	WATCHED_GATE ram_bind, ram_bind
	GATE ram_release, ram_release
	WATCHED_GATE ram_reclaim, ram_reclaim
	GATE ram_scrub, ram_scrub
	WATCHED_GATE vcpu_start, vcpu_start
	WATCHED_GATE vcpu_retire, vcpu_retire
	GATE vcpu_fault, msr_fault
	GATE vcpu_interrupt, apic_interrupt
	GATE vcpu_post, ipi_post
	GATE vcpu_forward_ipi, ipi_forward
	GATE vcpu_request_ack, delivery_request_ack
	GATE vcpu_watch_spinning, vmcs_watch_spinning

/* The guest's registers lie at the start of `vcpu`, in the order of their encoding, and `settled` follows them. */
.macro GUEST_REGISTERS move
	.set slot, 0
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.ifnc \register, rsp
	\move %\register, vcpu + 8 * slot(%rip)
	.endif
	.set slot, slot + 1
	.endr
.endm

.macro LOAD register, memory
	mov \memory, \register
.endm

/* The world switch. Under preserve_none the argument is in R12, and only RBP must survive. */
	ENTER vcpu_run
	mov %rbp, core_frame_register(%rip)
	mov %r12, %rdi
	call exit_complete
	test %eax, %eax
	jnz .Lto_core
.Lto_guest:
	cmpb $0, vcpu + 8 * 16(%rip)
	je .Lprepare
.Lenter:
	GUEST_REGISTERS LOAD
	vmresume
	/* It fails on a VMCS that has just been cleared, which spares every other entry a test. */
	call vmcs_check_entry_error
	GUEST_REGISTERS LOAD
	vmlaunch
	call vmcs_check_entry_error /* which panics */
.Lprepare:
	call delivery_prepare_entry
	test %eax, %eax
	jz .Lenter
	jmp .Lto_core

	.globl world_exit
world_exit:
	GUEST_REGISTERS mov
	call exit_decode
	test %eax, %eax
	jz .Lto_guest
.Lto_core:
	mov %eax, %eax
	mov core_frame_register(%rip), %rbp
	CLEAR ebx, r12d, r13d, r14d, r15d
	LEAVE vcpu_run

	.text

/* space_switch(root, thread): every thread keeps its stack pointer at the same private address. */
	.globl space_switch
space_switch:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, suspended_stack_pointer(%rip)
	.globl space_enter
space_enter:
	mov %rdi, %cr3
	mov suspended_stack_pointer(%rip), %rsp
	test %rsp, %rsp
	jz .Lfirst_run
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
.Lfirst_run:
	mov $RUNTIME_STACK_TOP, %rsp
	mov %rsi, %rdi
	call thread_begin
	mov %eax, %edi
	shr $32, %rax
	mov %eax, %esi
	mov core_stack_top(%rip), %rsp
	CLEAR eax, ebx, ecx, edx, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
	call core_main
	ud2
