"""Each case adds one fault to an accepted image, and must be rejected by exactly the rule that it is listed under."""

import pytest

from senka_verifier import Rule, verify


def function(body):
    return {"assembly": f"function probe; {body}; end_function probe"}


def leaf(body):
    return function(f"{body}; ret")


def framed(body):
    return leaf(f"sub $16,%rsp; {body}; add $16,%rsp")


def checked_call(before="", after="", **replaced):
    steps = {
        "truncate": "mov %edx,%edx",
        "expect": "mov $-TYPE,%r10d",
        "load": "add -4(%edx),%r10d",
        "branch": "je .Lcall",
        "trap": "ud2",
        "call": "call *%rdx",
    } | replaced
    return leaf(";".join([before, *(f".L{name}: {step}" for name, step in steps.items()), after]))


def assembly(text):
    return {"assembly": text}


def script(*edits, text=""):
    return {"script_edits": edits, "assembly": text}


def data_at(virtual, physical=0x700000):
    return script(("0x800000 : AT(0x700000)", f"{virtual:#x} : AT({physical:#x})"))


def thread_data_at(address):
    return script(("0x30000000", f"{address:#x}"))


def hooked(event, body):
    gates = "; ".join(f"function sva_{name}; ret" for name in ("kick", "watched_kick"))
    data = '.section .core.guarded,"aw"; guarded: .quad 0'
    text = f'.set monitor_hooks_{event},1; .section .sva.gates,"ax"; {gates}; {data}; .text'
    guarded = ("\t.core.thread", "\t.core.guarded : { *(.core.guarded) } :data\n\t.core.thread")
    return script(guarded, text=f"{text}; {function(body)['assembly']}")


def each(wrap, *bodies):
    return {body: wrap(body) for body in bodies}


# Table 1 of the ED-monitor paper, in its order.
PRIVILEGED = """
    0f22d8 0f20d8 0f22c0 0f20c0 0f22e0 0f20e0 0f20d0 0f0118 0f30 0f32 0f23c0
    0f21c0 f30fc730 0f01c4 0fc730 0fc738 660fc730 0f01c2 0f01c3 0f78 0f79
"""

ACCEPTED = {
    "hooked call": hooked("call", "hook; checked_call r11d, r11; ret"),
    "guarded load where only stores are events": hooked("write", "mov guarded,%rax; ret"),
    "rewritten hook": hooked(
        "call", "mov $callback-1,%r10d; lea 1(%r10),%r10d; nop; call sva_hook_call; checked_call r11d, r11; ret"
    ),
    "watched gate": hooked("refusal", "call sva_watched_kick; ret"),
    "unwatched gate where refusals are no events": hooked("read", "call sva_kick; ret"),
    "harmless escapes": leaf("mov $0x10f,%eax; mov $0xc70f,%eax; mov $0x310f,%eax"),
    **each(
        leaf,
        "mov (%eax),%rax",
        "mov %rax,-8(%esp,%ecx,8)",
        "mov counter(%eip),%rax",
        "movabs 0xfffffff8,%rax",
        "lea 8(%rax,%rbx),%rax",
        "mov %esp,%eax; cmp %rsp,%rax",
        "nopw %cs:(%rax,%rax)",
        "bt %rax,%rbx",
        "rep bsf %eax,%eax; pause; mfence; rdtsc",
        "lock cmpxchg %rax,(%edi)",
        "sub $4104,%rsp; add $4104,%rsp",
        "add $-128,%rsp; sub $-128,%rsp",
        "lea -8(%rsp),%rsp; lea 8(%rsp),%rsp",
        "push $1; pop %rax",
        "je 1f; push %rax; call probe; pop %rcx; 1:",
        "jmp 1f; .p2align 4; 1:",
    ),
    **each(framed, "mov %rax,(%rsp)", "mov 8(%rsp),%rax", "movb $0,15(%rsp)", "btsq $63,8(%rsp)"),
    "endless loop": function("1: jmp 1b"),
    "check": checked_call(),
    "check with a 64-bit load": checked_call(load="add -4(%rdx),%r10d"),
    "check entered at its start": checked_call(before="je .Ltruncate"),
    "check of r10": checked_call(
        truncate="mov %eax,%r10d", expect="mov $-TYPE,%r11d", load="add -4(%r10),%r11d", call="call *%r10"
    ),
    "two names for a function": assembly("function one; function two; ret; end_function one; end_function two"),
    "label bytes in data": assembly(".data; .long TYPE; hlt"),
    "bytes of a label that no check demands": assembly(f"label 0x1234567; {leaf('mov $0x1234567,%eax')['assembly']}"),
}

REJECTED = {
    Rule.WRITABLE_CODE: {
        "core": script(("code PT_LOAD FLAGS(5)", "code PT_LOAD FLAGS(7)")),
        "runtime": script(("gates PT_LOAD FLAGS(5)", "gates PT_LOAD FLAGS(7)")),
    },
    Rule.CODE_SEGMENT: {
        "executable data": script(("data PT_LOAD FLAGS(6)", "data PT_LOAD FLAGS(5)")),
        "code not executable": script(("code PT_LOAD FLAGS(5)", "code PT_LOAD FLAGS(4)")),
        "last page not filled": script((". = ALIGN(4096);", "")),
        "first page not filled": script(("0x400000 : AT(0x300000)", "0x400010 : AT(0x300010)")),
    },
    Rule.RESERVED_ADDRESS: {
        "page 0": data_at(0),
        "below the code": data_at(0x3FF000),
        "across the window's end": script(("*(.data)", "*(.data) *(.bss)"), text=".bss; .skip 0xff800000"),
        "behind the window": script(("0xffffffffc0001000", "0x100000000")),
        "private data below the code": thread_data_at(0x3FF000),
        "private data across the window's end": thread_data_at(0xFFFFFFF0),
    },
    Rule.SHARED_PAGE: {
        "data is the code's frame": data_at(0x800000, 0x300000),
        "data is in the runtime's frame": data_at(0x800800, 0x201800),
        "page offsets differ": data_at(0x800000, 0x700800),
    },
    Rule.SECTION: {
        "runtime data in the window": script(("0xffffffffc0001000", "0x900000")),
        "writable code section": script(("*(.text)", "*(.text) *(.w)"), text='.section .w,"aw"; int3'),
        "executable data section": script(("*(.data)", "*(.data) *(.x)"), text='.section .x,"ax"; hlt'),
        "private data over the code": thread_data_at(0x400000),
        "section in no segment": script((".core.thread", ".core.bss")),
        "code segment longer than its section": script(
            ("=0xcccccccc", "=0xcccccccc .more : { BYTE(0xcc) . = ALIGN(4096); } :code =0xcccccccc")
        ),
    },
    Rule.BOOT_ENTRY: {
        "entry in the core": script(("ENTRY(boot)", "ENTRY(core_main)"), text=".globl core_main"),
        "forged header": assembly(".data; .long 0xe85250d6, 0, 24, 0x100000000 - (0xe85250d6 + 24), 0, 8"),
    },
    Rule.CORE_ENTRY: {
        "inside a function, beside a decoy": script(("ENTRY(boot)", "ENTRY(boot) core_main = 0x400001;")),
        "in data": script(("*(.data)", "core_main = .; *(.data)")),
    },
    Rule.FUNCTION_BOUNDS: {
        "inside an instruction": leaf(".byte 0xb8; function hidden; hlt; ret; nop; nop; end_function hidden"),
        "past the code": assembly("function probe; int3; .size probe, 8192"),
    },
    Rule.STRAY_CODE: each(
        assembly,
        "wrmsr",
        "function no_size; ret",
        "function __cfi_fake; hlt; end_function __cfi_fake",
        "label 0x1234567; nop; function probe; ret; end_function probe",
        ".byte 0x0f, 0x1f; function probe; ret; end_function probe",
    ),
    Rule.OPCODE: {
        **each(
            leaf,
            *[
                "hlt",
                "cli",
                "sti",
                "wrmsr",
                "rdmsr",
                "vmcall",
                "vmlaunch",
                "syscall",
                "sysretq",
                "iretq",
                "swapgs",
                "wbinvd",
                "int3",
                "cpuid",
            ],
            *["std", "popfq", "pushfq", "stac", "leave", "xlatb", "fld1", "wrpkru", "xsetbv", "lretq"],
            "int $0x80",
            "out %al,$0x80",
            "addr32 insb",
            "lidt (%rax)",
            "xsave (%eax)",
            "clflush (%eax)",
            "prefetcht0 (%rax)",
            "wrgsbase %rax",
            "enter $8,$0",
            "ret $8",
            "pushw %ax",
            "push (%eax)",
            "pop (%eax)",
            "pop %fs",
            "jmp *%rax",
            "jmp *(%eax)",
            "lcall *(%eax)",
            "1: loop 1b",
            "1: xbegin 1b",
            "rdsspq %rsp",
            "pxor %xmm0,%xmm0",
            ".byte 0xf0, 0x90",
        ),
        "cut by the function's end": function(".byte 0xb8, 0"),
    },
    Rule.REGISTER: each(
        leaf,
        "mov %rax,%cr3",
        "mov %cr0,%rax",
        "mov %rax,%dr7",
        "mov %eax,%ss",
        "mov (%eax),%gs",
        "movsd (%eax),%xmm0",
    ),
    Rule.PREFIX: {
        **each(
            leaf,
            "mov %fs:(%eax),%rax",
            "mov %rax,%gs:0",
            ".byte 0x65, 0x3e, 0x67, 0x8b, 0x00",
            ".byte 0x65, 0x67, 0xa4",
            ".byte 0x66; call copy",
            ".byte 0x48, 0x66; call copy",
            ".byte 0x66; jmp 1f; 1:",
            ".byte 0x66; je 1f; 1:",
            "retw",
            ".byte 0xf3; add %eax,%eax",
            ".byte 0xf2, 0x67, 0xa4",
        ),
        "label read through GS": checked_call(load="add %gs:-4(%rdx),%r10d"),
        "16-bit indirect call": checked_call(call=".byte 0x66, 0xff, 0xd2"),
    },
    Rule.MEMORY: {
        **each(
            leaf,
            "mov (%rax),%rax",
            "mov %rax,(%rbp)",
            "mov %eax,%eax; mov (%rax),%rax",
            "mov counter(,%rax,8),%rax",
            "cmpxchg %rbx,(%rdi)",
            "rolq (%rdi)",
            "cmove (%rdi),%rax",
            "shlq $0,(%rdi)",
            "divq (%rdi)",
            "rep movsb",
            "stosq",
            "mov secret,%rax",
            "mov %rax,secret(%rip)",
            "movabs %rax,0x200000000",
            "movabs 0xfffffff9,%rax",
            "add -4(%rdx),%r10d",
        ),
        **each(framed, "mov %rax,(%rsp,%rcx)", "mov %rax,(%r12)"),
    },
    Rule.BIT_OFFSET: {
        **each(leaf, "bt %rax,(%edi)", "lock bts %rax,(%edi)", "btr %eax,counter", "btc %ax,counter(%rip)"),
        **each(framed, "bts %rax,(%rsp)"),
    },
    Rule.STACK_POINTER: {
        **each(
            leaf,
            "mov %rax,%rsp",
            "mov %esp,%esp",
            "mov %al,%spl",
            "add $0,%esp",
            "add $0,%sp",
            "sub %rax,%rsp",
            "and $-16,%rsp",
            "adc $0,%rsp",
            "xor %esp,%esp",
            "xchg %rax,%rsp",
            "xadd %rsp,(%eax)",
            "cmpxchg %rax,%rsp",
            "cmove %rax,%rsp",
            "bsf %rax,%rsp",
            "mulx %rax,%rsp,%rbx",
            "lea (%esp),%rsp",
            "lea (%rsp),%esp",
            "lea (%rsp,%rax),%rsp",
            "lea (%rbp),%rsp",
            "push %rax; pop %rsp",
        ),
        "as a check's scratch register": checked_call(expect="mov $-TYPE,%esp", load="add -4(%edx),%esp"),
    },
    Rule.STACK_DEPTH: each(
        leaf,
        "push %rax",
        "pop %rax; push %rbx",
        "add $8,%rsp; sub $8,%rsp",
        "sub $-8,%rsp; call copy; add $-8,%rsp",
        "1: push %rax; jmp 1b",
        "je 1f; push %rax; 1: pop %rax",
        "push %rax; jmp probe",
    ),
    Rule.FRAME_SIZE: each(
        leaf,
        "sub $4105,%rsp; add $4105,%rsp",
        "sub $4104,%rsp; push %rax; add $4112,%rsp",
        "sub $4000,%rsp; sub $4000,%rsp; add $8000,%rsp",
        "add $-0x80000000,%rsp; sub $-0x80000000,%rsp",
    ),
    Rule.FRAME_ACCESS: {
        **each(leaf, "mov %rax,(%rsp)", "mov (%rsp),%rax"),
        **each(
            framed, "mov %rax,9(%rsp)", "movb $0,16(%rsp)", "mov 24(%rsp),%rax", "mov %al,-1(%rsp)", "rolq 16(%rsp)"
        ),
    },
    Rule.FALL_THROUGH: each(function, "nop", "call sva_halt", "1: jne 1b", "je 1f; ret; 1: nop"),
    Rule.BRANCH_TARGET: {
        "past a whitelist": hooked(
            "call", "jz 3f; mov $callback,%r10d; 3: call sva_hook_call; checked_call r11d, r11; ret"
        ),
        "past a hook": hooked("call", "jz 3f; hook; 3: checked_call r11d, r11; ret"),
        **each(leaf, "jmp copy", "je copy", "jmp sva_yield", "jmp 1f + 1; 1: mov $0xf4,%eax"),
        "to the function's end": function("jmp 1f; 1:"),
        **{
            f"to a check's {step}": checked_call(before=f"je .L{step}")
            for step in ("expect", "load", "branch", "trap", "call")
        },
        "from a check's end to its call": checked_call(after="je .Lcall"),
    },
    Rule.CALL_TARGET: {
        **each(
            leaf,
            "call copy + 1",
            "call __cfi_callback",
            "call counter",
            "call sva_yield + 1",
            "call sva_internal",
            "call gate_helper",
            "call 1f; 1:",
        ),
        "absolute symbol in a gate": leaf(
            ".globl sva_fake; .type sva_fake,@function; .set sva_fake,0xffffffffc0000001; call sva_yield + 1"
        ),
    },
    Rule.INDIRECT_CALL: {
        **each(leaf, "call *%rdx", "call *(%rdx)"),
        "no truncation": checked_call(truncate="mov %rdx,%rdx"),
        "another register truncated": checked_call(truncate="mov %edx,%eax"),
        "16-bit truncation": checked_call(truncate="mov %dx,%dx"),
        "label from a register": checked_call(expect="mov %eax,%r10d"),
        "another register loaded": checked_call(load="add -4(%eax),%r10d"),
        "another offset": checked_call(load="add -8(%edx),%r10d"),
        "indexed load": checked_call(load="add -4(%edx,%eax),%r10d"),
        "added to another register": checked_call(load="add -4(%edx),%r11d"),
        "16-bit label": checked_call(load="add -4(%edx),%r10w"),
        "target is the scratch register": checked_call(expect="mov $-TYPE,%edx", load="add -4(%edx),%edx"),
        "inverted branch": checked_call(branch="jne .Lcall"),
        "branch elsewhere": checked_call(branch="je .Ltrap"),
        "no trap": checked_call(trap="nop"),
        "target changed": checked_call(call="inc %edx; call *%rdx"),
        "another register called": checked_call(call="call *%rax"),
        "call through memory": checked_call(call="call *(%rdx)"),
    },
    Rule.ENCODING: {
        **{
            f"immediate {encoding}": leaf(f".byte 0xb8, {', '.join(map(hex, bytes.fromhex(encoding).ljust(4)))}")
            for encoding in PRIVILEGED.split()
        },
        **each(leaf, "orl $0x20,(%edi)", "mov 0x300f(%eax),%eax", "and $15,%al; xor %al,%al"),
        "in padding": assembly("nopl 0x300f(%rax); function probe; ret; end_function probe"),
    },
    Rule.HOOK: {
        "call without its hook": hooked("call", "checked_call r11d, r11; ret"),
        "hook before another register's check": hooked("call", "hook; checked_call edx, rdx; ret"),
        "target changed after the hook": hooked("call", "hook; inc %r11d; checked_call r11d, r11; ret"),
        "another gate for a hook": hooked("call", "mov $callback,%r10d; call sva_yield; checked_call r11d, r11; ret"),
        "any whitelist": hooked("call", "mov %eax,%r10d; call sva_hook_call; checked_call r11d, r11; ret"),
        "writable whitelist": hooked("call", "hook counter; checked_call r11d, r11; ret"),
        "guarded load": hooked("read", "mov guarded(%eip),%rax; ret"),
        "guarded store": hooked("write", "incq guarded; ret"),
        "unwatched gate": hooked("refusal", "call sva_kick; ret"),
    },
    Rule.LABEL: {
        **{f"immediate at offset {count}": leaf(f".fill {count},1,0x90; mov $TYPE,%ecx") for count in range(4)},
        "across instructions": checked_call(expect="mov $-0x07b105b0,%r10d", after="mov $5,%al; mov $7,%cl"),
        "in padding": assembly("nopl TYPE(%rax); function probe; ret; end_function probe"),
        "at the end of the function before": assembly(
            "function one; ret; mov $TYPE,%eax; end_function one; function two; ret; end_function two"
        ),
        "padding as a label": checked_call(expect="mov $-0xcccccccc,%r10d"),
    },
}


@pytest.mark.parametrize("case", ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(link, case):
    assert verify(link(**case)).violations == ()


@pytest.mark.parametrize(
    ("rule", "case"),
    [pytest.param(rule, case, id=f"{rule}: {name}") for rule in REJECTED for name, case in REJECTED[rule].items()],
)
def test_rejected(link, rule, case):
    report = verify(link(**case))
    assert {violation.rule for violation in report.violations} == {rule}
    assert not report.accepted


def test_every_rule_has_a_case():
    assert {rule for rule, cases in REJECTED.items() if cases} == set(Rule)
