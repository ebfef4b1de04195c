"""Standard input: a pipe, or a raw terminal with a key chord."""

import os
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from ..cleanup import if_killed
from ..sizes import KIB
from .link import Link
from .loop import Loop, Stream

STDIN = 0
CHORD = 0x1D  # Ctrl-]
MAX_BACKLOG = 64 * KIB

# Only if the modes are still ours: an interactive shell sets its own as soon as we are gone.
_RESTORE_MODES = 'exec 3<&1; [ "$(stty -g <&3)" = "$2" ] && stty "$1" <&3'


def _in_background() -> bool:
    """Touching its terminal would stop such a process."""
    try:
        return os.tcgetpgrp(STDIN) != os.getpgrp()
    except OSError:
        return False


def _modes() -> str:
    return subprocess.run(["stty", "-g"], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@contextmanager
def _raw_terminal() -> Iterator[None]:
    """Output processing stays on, so that a line feed alone still starts a new line."""
    saved, saved_modes = termios.tcgetattr(STDIN), _modes()
    input_flags, output_flags, control_flags, local_flags, *speeds, characters = termios.tcgetattr(STDIN)
    input_flags &= ~(termios.ICRNL | termios.INLCR | termios.IGNCR | termios.IXON | termios.ISTRIP)
    local_flags &= ~(termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN)
    characters[termios.VMIN], characters[termios.VTIME] = 1, 0
    try:
        raw = [input_flags, output_flags, control_flags, local_flags, *speeds, characters]
        termios.tcsetattr(STDIN, termios.TCSANOW, raw)
        with if_killed(_RESTORE_MODES, saved_modes, _modes(), output=STDIN):
            yield
    finally:
        with suppress(termios.error):  # it may have hung up
            termios.tcsetattr(STDIN, termios.TCSANOW, saved)


class Keyboard:
    def __init__(self, link: Link, names: Mapping[int, str], note: Callable[[str], None]) -> None:
        """Input goes to the first of `names` until the user picks another."""
        self.quit = False
        self._link = link
        self._names = names
        self._note = note
        self._domain = next(iter(names))
        self._in_chord = False

    @contextmanager
    def attached(self, loop: Loop) -> Iterator[None]:
        # If standard input was closed at the start, its descriptor now belongs to some other file.
        if sys.stdin is None or _in_background():
            yield
        elif not os.isatty(STDIN):
            loop.streams.append(Stream(STDIN, self._type, wants_data=self._has_room))
            yield
        else:
            with _raw_terminal():
                self._explain()
                loop.streams.append(Stream(STDIN, self._on_keys))
                yield

    def _has_room(self) -> bool:
        return self._link.backlog(self._domain) < MAX_BACKLOG

    def _type(self, data: bytes) -> None:
        self._link.type(self._domain, data)

    def _explain(self) -> None:
        switch = ", n or 1-9 picks a domain" if len(self._names) > 1 else ""
        self._note(f"senka: keys go to {self._names[self._domain]}; after Ctrl-], q quits{switch}")

    def _on_keys(self, keys: bytes) -> None:
        while keys:
            if self._in_chord:
                self._in_chord = False
                self._on_chord(keys[0])
                keys = keys[1:]
            else:
                plain, chord, keys = keys.partition(bytes([CHORD]))
                self._type(plain)
                self._in_chord = bool(chord)

    def _on_chord(self, key: int) -> None:
        if key == CHORD:
            self._type(bytes([CHORD]))
        elif key in b"qQ":
            self.quit = True
        else:
            if key in b"nN":
                numbers = list(self._names)
                self._domain = numbers[(numbers.index(self._domain) + 1) % len(numbers)]
            elif key in b"123456789" and key - ord("0") in self._names:
                self._domain = key - ord("0")
            self._explain()
