"""Reduces what a guest prints to text that cannot move a terminal's cursor out of its line."""

import codecs
import re

ERASE_TO_END = "\x1b[K"
MAX_SEQUENCE = 256

_CSI = r"\x1b\[[0-?]*[ -/]*"
_STRING = r"\x1b[]PX^_][^\x07\x1b\n]*"
_OTHER = r"\x1b[ -/]*"
_TOKEN = re.compile(rf"{_CSI}[@-~]?|{_STRING}\x07?|{_OTHER}[0-~]?|.", re.DOTALL)
_UNFINISHED = re.compile(rf"(?:{_CSI}|{_STRING}|{_OTHER})\Z")
_ERASURES = frozenset(f"\x1b[{code}" for code in ("K", "0K", "J", "0J"))


class PlainText:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished = ""

    def feed(self, data: bytes) -> list[str]:
        """Return printable characters, ERASE_TO_END, and the controls LF, CR, BS and HT."""
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        if unfinished := _UNFINISHED.search(text, max(len(text) - MAX_SEQUENCE, 0)):
            text, self._unfinished = text[: unfinished.start()], unfinished[0]
        return [kept for token in _TOKEN.findall(text) if (kept := _reduce(token))]


def _reduce(token: str) -> str:
    if token.isprintable() or token in "\n\r\b\t":
        return token
    if token.isascii() or token.startswith("\x1b"):
        return ERASE_TO_END if token in _ERASURES else ""
    return " " if token.isspace() else "\N{REPLACEMENT CHARACTER}"


def printable(line: str) -> str:
    return "".join(token for token in map(_reduce, _TOKEN.findall(line)) if token.isprintable() or token == "\t")
