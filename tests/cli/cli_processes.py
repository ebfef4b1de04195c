"""Runs `senka` as a user does, and plays the hypervisor at the other end of its serial line."""

import os
import select
import subprocess
import sys
import time
from collections import defaultdict

from senka.console.wire import WIRE_CONSOLE, WIRE_CONTROL, WIRE_LOG, Decoder, Encoder

SENKA = [sys.executable, "-P", "-m", "senka"]
PATIENCE = 120


def senka(*arguments, **options):
    options.setdefault("input", "")
    command = [*SENKA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options)


def read_until(fd, wanted):
    data = b""
    while wanted not in data:
        assert select.select([fd], [], [], PATIENCE)[0], f"no {wanted!r} in {data!r}"
        chunk = os.read(fd, 1 << 16)
        assert chunk, f"ended without {wanted!r}: {data!r}"
        data += chunk
    return data


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def finish(process):
    """Return the status, standard output and standard error."""
    output, errors = process.communicate(timeout=PATIENCE)
    return process.returncode, output, errors


class MockHypervisor:
    def __init__(self, fd):
        self.fd = fd
        self.received = defaultdict(bytes)
        self._encoder = Encoder()
        self._decoder = Decoder()

    def send(self, channel, data):
        os.write(self.fd, self._encoder.encode(channel, data))

    def control(self, *lines):
        self.send(WIRE_CONTROL, "".join(f"{line}\n" for line in lines).encode())

    def log(self, line):
        self.send(WIRE_LOG, f"{line}\n".encode())

    def console(self, domain, data):
        self.send(WIRE_CONSOLE + domain, data)

    def receive(self, seconds=PATIENCE):
        if not select.select([self.fd], [], [], seconds)[0]:
            return False
        data = os.read(self.fd, 1 << 16)
        for channel, piece in self._decoder.decode(data):
            self.received[channel] += piece
        return bool(data)

    def typed(self, domain, size):
        while len(self.received[WIRE_CONSOLE + domain]) < size:
            assert self.receive()
        return self.received.pop(WIRE_CONSOLE + domain)

    def answer(self, expected, reply):
        while b"\n" not in self.received[WIRE_CONTROL].lstrip():
            assert self.receive()
        line, self.received[WIRE_CONTROL] = self.received[WIRE_CONTROL].lstrip().split(b"\n", 1)
        tag, words = line.decode().split(" ", 1)
        assert words == expected
        self.control(f"reply {tag} {reply}")
