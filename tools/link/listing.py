"""The code generator's assembly, as instructions that can be found again in the linked image."""

import itertools
import re

from senka_verifier.encodings import find_privileged

SITES_SECTION = ".sites"
WORD = 1 << 32
# Code is aligned widely after about so many instructions. The padding takes up what a rewrite adds, so the rest stays.
INSTRUCTIONS_PER_STRETCH = 1000
STRETCH_ALIGNMENT = "\t.p2align 8, 0xcc"

_LABEL = re.compile(r"(?<=\tmovl\t\$)-?\d+(?=, %eax\n\.Lcfi_func_end)")
_NEGATED_LABEL = re.compile(r"(?<=\tmovl\t\$)-?\d+(?=, %r1[01]d\n\taddl\t-4\(%r\w+\), %r1[01]d\n\tje\t)")
_FUNCTION_END = re.compile(r"\t\.size\t.*, \.Lfunc_end")


def _is_clean_label(label: int) -> bool:
    return not any(find_privileged((value % WORD).to_bytes(4, "little")) for value in (label, -label))


def _with_clean_labels(text: str) -> str:
    """A label and its check cannot be split, so a type whose hash will not do gets another."""
    labels = {int(each) % WORD for each in _LABEL.findall(text)}
    labels |= {-int(each) % WORD for each in _NEGATED_LABEL.findall(text)}
    chosen = {label: label for label in labels if _is_clean_label(label)}
    for label in sorted(labels - chosen.keys()):
        candidates = ((label + step * 0x01010101) % WORD for step in itertools.count())
        chosen[label] = next(each for each in candidates if _is_clean_label(each) and each not in chosen.values())
    text = _LABEL.sub(lambda match: str(chosen[int(match[0]) % WORD]), text)
    return _NEGATED_LABEL.sub(lambda match: str(-chosen[-int(match[0]) % WORD] % WORD), text)


def _is_instruction(line: str) -> bool:
    return line.startswith("\t") and not line.startswith("\t.")


class Listing:
    def __init__(self, text: str) -> None:
        self._lines = []
        stretch = 0
        for line in _with_clean_labels(text).split("\n"):
            self._lines.append(line)
            stretch += _is_instruction(line)
            if stretch >= INSTRUCTIONS_PER_STRETCH and _FUNCTION_END.match(line):
                self._lines.append(STRETCH_ALIGNMENT)
                stretch = 0
        self._find_instructions()

    def _find_instructions(self) -> None:
        self._positions = [position for position, line in enumerate(self._lines) if _is_instruction(line)]

    def instruction(self, number: int) -> str:
        return self._lines[self._positions[number]].strip()

    def replace(self, changes: dict[int, list[str]]) -> None:
        """Instructions are numbered anew afterwards."""
        for number in sorted(changes, reverse=True):
            position = self._positions[number]
            self._lines[position : position + 1] = [f"\t{line}" for line in changes[number]]
        self._find_instructions()

    def text(self) -> str:
        """With a section that gives each instruction's address."""
        lines = self._lines.copy()
        for number, position in enumerate(self._positions):
            lines[position] = f".Lsite{number}:{lines[position]}"
        lines.append(f'.section {SITES_SECTION},"",@progbits')
        lines += (f".long .Lsite{number}" for number in range(len(self._positions)))
        return "\n".join([*lines, ""])
