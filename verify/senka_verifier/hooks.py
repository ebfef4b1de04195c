"""Rules that keep the core from getting past the monitor's hooks, for the events that the image says it hooks."""

from collections.abc import Sequence

from iced_x86 import Code, Instruction, InstructionInfoFactory, OpAccess, Register, UsedMemory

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
        self._unwatched = {
            address
            for name, address in gates.items()
            if "refusal" in self.events and WATCHED_PREFIX + name.removeprefix(GATE_PREFIX) in gates
        }
        self._guarded = next((each for each in image.sections if each.name == GUARDED_SECTION), Extent(0, 0))

    def is_call_hook(self, sequence: Sequence[Instruction]) -> bool:
        """Whether these two are the hook, which judges R11, and the start of a label check of R11."""
        return (
            len(sequence) == 2
            and sequence[0].code == Code.CALL_REL32_64
            and sequence[0].near_branch_target == self._call_hook
            and sequence[1].op0_register == sequence[1].op1_register == Register.R11D
        )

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
