"""Rules that keep the core from getting past the monitor's hooks, for the events that the image says it hooks."""

from collections.abc import Sequence

from iced_x86 import Code, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register, UsedMemory

from .image import GATE_PREFIX, WINDOW_END, Extent, Image

EVENT_PREFIX = "monitor_hooks_"
CALL_HOOK = "sva_hook_call"
WATCHED_PREFIX = "sva_watched_"
GUARDED_SECTION = ".core.guarded"
READS = (OpAccess.READ, OpAccess.COND_READ)

_INFO = InstructionInfoFactory()


class Hooks:
    def __init__(self, image: Image) -> None:
        names = (symbol.name for symbol in image.symbols)
        self.events = {name.removeprefix(EVENT_PREFIX) for name in names if name.startswith(EVENT_PREFIX)}
        gates = {symbol.name: symbol.address for symbol in image.symbols if symbol.address in image.gates}
        self._call_hook = gates.get(CALL_HOOK)
        self._constants = [segment for segment in image.segments if not segment.writable]
        self._unwatched = {
            address
            for name, address in gates.items()
            if "refusal" in self.events and WATCHED_PREFIX + name.removeprefix(GATE_PREFIX) in gates
        }
        self._guarded = next((each for each in image.sections if each.name == GUARDED_SECTION), Extent(0, 0))

    def start_of_call_hook(self, code: Sequence[Instruction], check: int) -> int | None:
        """Where the hook begins that precedes the label check at `check`. None, unless the code is:

        mov  $WHITELIST,%r10d      # a constant of the core; the link may add LEAs to it, and NOPs
        call sva_hook_call
        mov  %r11d,%r11d           # the label check
        """
        if not (
            check >= 2
            and code[check - 1].code == Code.CALL_REL32_64
            and code[check - 1].near_branch_target == self._call_hook
            and code[check].op0_register == code[check].op1_register == Register.R11D
        ):
            return None
        added = 0
        for index in range(check - 2, -1, -1):
            each = code[index]
            if each.mnemonic == Mnemonic.NOP:
                continue
            if each.op0_register != Register.R10D:
                break
            if each.code == Code.MOV_R32_IMM32:
                whitelist = (each.immediate32 + added) % WINDOW_END
                return index if any(segment.contains(whitelist) for segment in self._constants) else None
            if (each.code, each.memory_base, each.memory_index) != (Code.LEA_R32_M, Register.R10, Register.NONE):
                break
            added += each.memory_displacement
        return None

    def bypass_in(self, instruction: Instruction) -> str | None:
        if instruction.code == Code.CALL_REL32_64 and instruction.near_branch_target in self._unwatched:
            return "the intrinsic must be called by its watched gate"
        if self._may_name_guarded(instruction) and any(map(self._is_event, _INFO.info(instruction).used_memory())):
            return "guarded data is accessed without its hook"
        return None

    def _may_name_guarded(self, instruction: Instruction) -> bool:
        """With a register too, a displacement could be a neighbour's address, biased for the index."""
        return (
            instruction.memory_base in (Register.NONE, Register.EIP, Register.RIP)
            and instruction.memory_index == Register.NONE
            and self._guarded.contains(instruction.memory_displacement % WINDOW_END)
        )

    def _is_event(self, access: UsedMemory) -> bool:
        reads = access.access not in (OpAccess.WRITE, OpAccess.COND_WRITE)
        return (reads and "read" in self.events) or (access.access not in READS and "write" in self.events)
