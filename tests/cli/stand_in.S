/* Stands in for Senka: shows the first 8 bytes of its Multiboot 2 module on console 1, and says "done 7". */

#define HEADER_MAGIC 0xe85250d6
#define HEADER_SIZE 24
#define TAG_MODULE 3
#define UART 0x3f8
#define UART_LINE_CONTROL (UART + 3)
#define UART_LINE_STATUS (UART + 5)

	.text
	.code32
	.balign 8
	.long HEADER_MAGIC, 0, HEADER_SIZE, 0x100000000 - HEADER_MAGIC - HEADER_SIZE
	.long 0, 8

	.globl _start
	.type _start, @function
_start:
	mov $stack_end, %esp
	mov $UART_LINE_CONTROL, %dx
	mov $3, %al
	out %al, %dx
	add $8, %ebx
1:	cmpl $TAG_MODULE, (%ebx)
	je 2f
	add 4(%ebx), %ebx
	add $7, %ebx
	and $-8, %ebx
	jmp 1b
2:	mov $ready, %esi
	mov $done - ready, %ecx
	call send
	mov 8(%ebx), %esi
	mov $8, %ecx
	call send
	mov $done, %esi
	mov $end - done, %ecx
	call send
after_call:
	hlt
not_after_call:
	jmp after_call
	.size _start, . - _start

	.type send, @function
send:
	mov $UART_LINE_STATUS, %dx
	in %dx, %al
	test $0x20, %al
	jz send
	lodsb
	mov $UART, %dx
	out %al, %dx
	loop send
	ret
	.size send, . - send

ready:	.ascii "\020Cready 1\n\020\201"
done:	.ascii "\020Cdone 7\n"
end:

	.bss
	.skip 64
stack_end:
