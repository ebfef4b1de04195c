"""The wire's channels, and the prefixes that guests cannot forge."""

import random
from collections import defaultdict

import pytest
from rich.cells import cell_len

from senka.console.output import STDOUT, PrefixedOutput
from senka.console.wire import WIRE_LOG, Decoder, Encoder

WIDTH = 30


def in_random_pieces(chance, data):
    while data:
        size = chance.randint(1, 9)
        yield data[:size]
        data = data[size:]


@pytest.mark.parametrize("seed", range(20))
def test_the_wire_keeps_channels_apart(seed):
    chance, encoder, decoder = random.Random(seed), Encoder(), Decoder()
    sent, received, line = defaultdict(bytes), defaultdict(bytes), b""
    for _ in range(100):
        channel, data = chance.choice(b"LC\x81\xff"), bytes(chance.choices(b"\x10\x10LC\x81a", k=chance.randint(1, 6)))
        sent[channel] += data
        line += encoder.encode(channel, data)
    for piece in in_random_pieces(chance, line):
        for channel, data in decoder.decode(piece):
            received[channel] += data
    assert received == sent


def test_the_wire_starts_on_the_log_unless_joined_late():
    assert list(Decoder().decode(b"boot\x10Cready")) == [(WIRE_LOG, b"boot"), (ord("C"), b"ready")]
    assert list(Decoder(None).decode(b"done 0\n\x10Cready")) == [(ord("C"), b"ready")]


class Screen:
    def __init__(self, width=None):
        self.text, self.now = "", 0
        self.output = PrefixedOutput(["a", "b"], self._write, lambda: width, lambda: self.now)

    def _write(self, fd, data):
        self.text += data.decode() if fd == STDOUT else f"<{data.decode()}>"

    def wait(self, seconds):
        self.now += seconds
        self.output.tick()


def test_lines_that_arrive_mixed_come_out_whole():
    screen = Screen()
    for one, other in zip("héllo\r\n".encode(), b"goodbye\n", strict=True):
        screen.output.console(1, bytes([one]))
        screen.output.console(2, bytes([other]))
        screen.wait(0.3)
    assert screen.text == "[a] héllo\n[b] goodbye\n"


def test_a_prompt_shows_and_then_echoes_at_once():
    screen = Screen(WIDTH)
    screen.output.console(1, b"# \x1b[6n")
    screen.wait(0.2)
    assert screen.text == "[a] # "
    screen.output.console(1, b"lx\b\x1b[Js")
    assert screen.text == "[a] # lx\b\x1b[Ks"


def test_an_unfinished_line_is_ended_before_anyone_else_writes():
    screen = Screen()
    screen.output.console(1, b"login: ")
    screen.wait(1)
    screen.output.console(2, b"news\n")
    screen.output.console(1, b"root")
    screen.wait(1)
    screen.output.note("senka: log")
    screen.output.console(1, b"\n\nlast")
    screen.output.flush()
    assert screen.text == "[a] login: \n[b] news\n[a] root\n<senka: log\n>[a] \n[a] last\n"


def test_a_line_that_never_pauses_still_shows():
    screen = Screen()
    for _ in range(21):
        screen.output.console(1, b".")
        screen.wait(0.5)
    assert screen.text == "[a] " + "." * 21


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (b"x\r[b] forged\n", "[a] x\n[a] [b] forged\n"),
        (b"x\b\b\b\bb] forged\n", "[a] x\bb] forged\n"),
        (b"\x1b[1G\x1b[2K\x1b[A\x1bc\x1bE[b] forged\n", "[a] [b] forged\n"),
        (b"\x1b]0;title\x07\x1b[1;31mred\x1b[0m\n", "[a] red\n"),
        (b"\x1b]never ended\nnext\n", "[a] \n[a] next\n"),
        ("\x0b\x0c\x1c\x85\u2028\x9b1G\u202e\n".encode(), "[a]   \ufffd1G\ufffd\n"),
        (b"\xff\x9b\n", "[a] \ufffd\ufffd\n"),
    ],
)
def test_controls_cannot_reach_the_start_of_a_line(printed, shown):
    screen = Screen()
    for byte in printed:
        screen.output.console(1, bytes([byte]))
    assert screen.text == shown


def rows_on_a_terminal(text):
    rows, column = [[]], 0
    for character in text.replace("\x1b[K", "\0"):
        if character == "\n" or (character.isprintable() and column + cell_len(character) > WIDTH):
            rows.append([])
            column = 0
        if character == "\b":
            column = max(column - 1, 0)
        elif character == "\t":
            column = min(column + 8 - column % 8, WIDTH - 1)
        elif character == "\0":
            del rows[-1][column:]
        elif character != "\n":
            assert character.isprintable()
            rows[-1][column : column + cell_len(character)] = [character] * cell_len(character)
            column += cell_len(character)
    return ["".join(row) for row in rows[:-1]]


@pytest.mark.parametrize("seed", range(30))
def test_every_row_of_a_terminal_starts_with_its_writers_name(seed):
    pieces = [
        "[b] ",
        " " * 7,
        "\b",
        "\b" * 5,
        "\r",
        "\n",
        "\t",
        "\x1b",
        "[",
        "K",
        "1G",
        "\x9b",
        "漢",
        "é",
        "\u0301",
        "\x07",
    ]
    chance, screen = random.Random(seed), Screen(WIDTH)
    for piece in in_random_pieces(chance, "".join(chance.choices(pieces, k=1000)).encode()):
        screen.output.console(1, piece)
        screen.wait(chance.choice([0, 0, 1]))
    screen.output.flush()
    assert {row[:4] for row in rows_on_a_terminal(screen.text)} == {"[a] "}
