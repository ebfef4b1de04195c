"""Rules on the paths through one function: where control goes, and how deep the control stack is."""

from collections.abc import Container

from .functions import decode
from .hooks import Hooks
from .image import Extent, Image, Symbol
from .instructions import Effect, examine
from .labels import CHECK_BRANCH, CHECK_LENGTH, CHECK_LOAD, checked_label
from .opcodes import Kind
from .report import Rule, Violation

MAX_FRAME = 4104  # the largest that the code generator makes, and two registers that tools/link may save
PATH_ENDS = (Kind.JUMP, Kind.RETURN, Kind.TRAP, None)


class FunctionCheck:
    """Checks a function when constructed. Instructions are named by their index."""

    def __init__(self, image: Image, function: Symbol, callees: Container[int], hooks: Hooks) -> None:
        self.instructions = decode(image, function)
        self.violations: list[Violation] = []
        self.demanded_labels: set[int] = set()
        self._function = function
        self._effects = self._examine(image.code_at(function))
        self._targets: dict[int, int] = {}  # of each valid branch
        self._inside_checks: set[int] = set()  # instructions that rely on the one before them
        self._check_calls(callees)
        self._check_hooks(hooks)
        self._check_branches()
        self._check_paths()

    def _reject(self, index: int, rule: Rule, reason: str) -> None:
        self.violations.append(Violation.at(self._function, self.instructions[index], rule, reason))

    def _examine(self, code: bytes) -> list[Effect]:
        start = self._function.address
        return [examine(each, code[each.ip - start : each.next_ip - start]) for each in self.instructions]

    def _check_calls(self, callees: Container[int]) -> None:
        label_loads = set()
        for index, effect in enumerate(self._effects):
            if effect.kind is Kind.CALL and self.instructions[index].near_branch_target not in callees:
                self._reject(index, Rule.CALL_TARGET, "the target is neither a function's entry nor an intrinsic")
            elif effect.kind is Kind.INDIRECT_CALL:
                first = max(index + 1 - CHECK_LENGTH, 0)
                label = checked_label(self.instructions[first : index + 1])
                if label is None:
                    self._reject(index, Rule.INDIRECT_CALL, "no label check precedes the call")
                    continue
                self.demanded_labels.add(label)
                self._inside_checks.update(range(first + 1, index + 1))
                self._targets[first + CHECK_BRANCH] = index
                label_loads.add(first + CHECK_LOAD)
        for index, effect in enumerate(self._effects):
            for rule, reason in effect.faults.items():
                # The check itself confines the address of its load.
                if not (rule is Rule.MEMORY and index in label_loads):
                    self._reject(index, rule, reason)

    def _check_hooks(self, hooks: Hooks) -> None:
        for index, effect in enumerate(self._effects):
            if reason := hooks.bypass_in(self.instructions[index]):
                self._reject(index, Rule.HOOK, reason)
            if effect.kind is Kind.INDIRECT_CALL and "call" in hooks.events:
                first = index + 1 - CHECK_LENGTH
                start = hooks.start_of_call_hook(self.instructions, first)
                if start is None:
                    self._reject(index, Rule.HOOK, "no hook with a constant whitelist precedes the label check")
                else:
                    self._inside_checks.update(range(start + 1, first + 1))

    def _check_branches(self) -> None:
        starts = {instruction.ip: index for index, instruction in enumerate(self.instructions)}
        for index, effect in enumerate(self._effects):
            if effect.kind in (Kind.BRANCH, Kind.JUMP) and index not in self._targets:
                target = starts.get(self.instructions[index].near_branch_target)
                if target is None:
                    self._reject(index, Rule.BRANCH_TARGET, "the target is no instruction of this function")
                elif target in self._inside_checks:
                    self._reject(index, Rule.BRANCH_TARGET, "the target lies inside a label check")
                else:
                    self._targets[index] = target

    def _check_paths(self) -> None:
        """Gives each reachable instruction its depth: how far RSP is below the return address."""
        depths = {0: 0}
        pending = [0]
        while pending:
            index = pending.pop()
            depth = self._depth_after(index, depths[index])
            if depth is None:
                continue
            for successor in self._successors(index):
                if successor not in depths:
                    depths[successor] = depth
                    pending.append(successor)
                elif depths[successor] != depth:
                    reason = f"one path arrives at depth {depths[successor]}, another at {depth}"
                    self._reject(successor, Rule.STACK_DEPTH, reason)

    def _depth_after(self, index: int, depth: int) -> int | None:
        """None when RSP is lost; what follows would only repeat the violation."""
        effect = self._effects[index]
        for access in effect.frame_accesses:
            if not Extent(0, depth).covers(access):
                self._reject(index, Rule.FRAME_ACCESS, f"the access leaves the frame of {depth} bytes")
        if effect.kind is Kind.RETURN and depth:
            self._reject(index, Rule.STACK_DEPTH, f"the function returns at depth {depth}")
        depth += effect.growth
        if depth < 0:
            self._reject(index, Rule.STACK_DEPTH, "RSP rises above the return address")
        elif depth > MAX_FRAME:
            self._reject(index, Rule.FRAME_SIZE, f"the frame has {depth} bytes, more than {MAX_FRAME}")
        elif Rule.STACK_POINTER not in effect.faults:
            return depth
        return None

    def _successors(self, index: int) -> list[int]:
        successors = [self._targets[index]] if index in self._targets else []
        if self._effects[index].kind not in PATH_ENDS:
            if index + 1 < len(self.instructions):
                successors.append(index + 1)
            else:
                self._reject(index, Rule.FALL_THROUGH, "control runs off the end of the function")
        return successors
