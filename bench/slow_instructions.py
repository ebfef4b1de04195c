"""Counts the instructions that take one tick in the emulator and tens or hundreds of cycles on silicon."""

from collections.abc import Iterable

from iced_x86 import Instruction, Mnemonic, OpKind, Register

KINDS = ("VMREAD", "VMWRITE", "MSR", "CR3 write", "INVEPT", "locked", "VMPTRLD", "entry")

_BY_MNEMONIC = {
    Mnemonic.VMREAD: "VMREAD",
    Mnemonic.VMWRITE: "VMWRITE",
    Mnemonic.RDMSR: "MSR",
    Mnemonic.WRMSR: "MSR",
    Mnemonic.INVEPT: "INVEPT",
    Mnemonic.VMPTRLD: "VMPTRLD",
    Mnemonic.VMLAUNCH: "entry",
    Mnemonic.VMRESUME: "entry",
}


def kind_of(instruction: Instruction) -> str | None:
    # XCHG with memory locks without a prefix.
    if instruction.has_lock_prefix or (instruction.mnemonic == Mnemonic.XCHG and instruction.op0_kind == OpKind.MEMORY):
        return "locked"
    if instruction.mnemonic == Mnemonic.MOV and instruction.op0_register == Register.CR3:
        return "CR3 write"
    return _BY_MNEMONIC.get(instruction.mnemonic)


def count(instructions: Iterable[Instruction]) -> dict[str, int]:
    kinds = list(map(kind_of, instructions))
    return {kind: kinds.count(kind) for kind in KINDS}
