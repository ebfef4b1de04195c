"""The owner's keys, which are made on first use and never replaced. docs/launch.md says what each is for."""

import os
import secrets
import shlex
import stat
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from nacl.signing import SigningKey

from .errors import InputError

KEYS_VERSION = 1
KEY_SIZE = 32
KEY_NAMES = ("signing", "snapshot")


def key_folder() -> Path:
    if chosen := os.environ.get("SENKA_KEYS"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "senka"


def key_file() -> Path:
    return key_folder() / "owner.toml"


def write_secret_once(path: Path, content: bytes) -> None:
    """Make a file that only this user can read. It appears whole, and of two makers at once the first wins."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".new-") as partial:
            partial.write(content)
            partial.flush()
            os.fsync(partial.fileno())
            with suppress(FileExistsError):
                path.hardlink_to(partial.name)
    except OSError as error:
        raise InputError(f"cannot make {path}: {error.strerror}; set SENKA_KEYS to a folder for your keys") from None


def read_secret(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        shared = path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    except OSError as error:
        raise InputError(f"cannot read your keys in {path}: {error.strerror}") from None
    if shared:
        raise InputError(f"other users have access to your keys; run `chmod 600 {shlex.quote(str(path))}`")
    return content


def _new_keys() -> bytes:
    lines = ["# Senka's keys. Keep this file secret, and keep a copy: no snapshot opens without it."]
    lines += [f"version = {KEYS_VERSION}", *(f'{name} = "{secrets.token_hex(KEY_SIZE)}"' for name in KEY_NAMES)]
    return "".join(f"{line}\n" for line in lines).encode()


def _parse_keys(path: Path, content: bytes) -> list[bytes]:
    with suppress(ValueError, KeyError, TypeError):
        table = tomllib.loads(content.decode("utf-8-sig"))
        if table["version"] != KEYS_VERSION:
            raise InputError(f"{path} is for another version of Senka")
        keys = [bytes.fromhex(table[name]) for name in KEY_NAMES]
        if all(len(key) == KEY_SIZE for key in keys):
            return keys
    raise InputError(f"{path} is damaged; put your copy back, or move it away to start with new keys")


@dataclass(frozen=True)
class Owner:
    signing_seed: bytes = field(repr=False)
    snapshot_key: bytes = field(repr=False)

    @classmethod
    def load(cls) -> "Owner":
        path = key_file()
        if not os.path.lexists(path):
            write_secret_once(path, _new_keys())
        return cls(*_parse_keys(path, read_secret(path)))

    @property
    def public_key(self) -> bytes:
        return bytes(SigningKey(self.signing_seed).verify_key)

    def sign(self, message: bytes) -> bytes:
        """Return the 64 bytes of an Ed25519 signature."""
        return SigningKey(self.signing_seed).sign(message).signature

    def derive(self, purpose: str, subject: bytes = b"") -> bytes:
        """Return 32 bytes that say nothing about those of another purpose (16 characters at most) or subject."""
        return blake2b(subject, digest_size=KEY_SIZE, key=self.snapshot_key, person=purpose.encode()).digest()

    @property
    def boot_image_mark(self) -> str:
        """By which the driver domain knows one. No guest has it, so none can write it to a disk to stop that domain."""
        return self.derive("boot image mark").hex()

    def machine_key(self, machine_id: bytes) -> bytes:
        return self.derive("machine key", machine_id)
