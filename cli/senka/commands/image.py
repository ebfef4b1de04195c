import os
import re
import shlex
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from ..bundle_format import Power
from ..errors import InputError
from .options import AllowUnhardened, Baud, HiddenFeatures, HypervisorFile, SystemFile, parse_features

UART_REGISTERS = 8
MAX_DIVISOR = 255


class WhenDone(StrEnum):
    POWEROFF = "poweroff"
    REBOOT = "reboot"
    STAY = "stay"


POWER = {WhenDone.POWEROFF: Power.OFF, WhenDone.REBOOT: Power.RESET, WhenDone.STAY: Power.STAY}


def _parse_pci(text: str) -> str:
    if not (match := re.fullmatch(r"(?:0000:)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])", text.lower())):
        raise ValueError(text)
    return match[1]


def _parse_port(text: str) -> int:
    port = int(text, 16)
    if not 0 < port <= 0x10000 - UART_REGISTERS:
        raise ValueError(text)
    return port


def _check_output(output: Path) -> None:
    """Only an earlier image is replaced, so that a slip cannot destroy a kernel, a system.toml or a disk."""
    from ..boot_image.grub import is_grub_image

    if not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise InputError(f"cannot write in the folder {output.parent}; choose another --output")
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file; write the image to a file, and copy that to a stick with dd")
    if output.exists() and output.stat().st_size and not is_grub_image(output):
        raise InputError(f"{output} exists and is not a boot image of Senka's; remove it, or choose another --output")


def _publish(image: Path, output: Path) -> None:
    """Replace `output` in one step. It holds the initrds, so only this user may read it."""
    partial = output.with_name(f".senka-{os.getpid()}.partial")
    image.chmod(0o600)
    try:
        partial.touch(0o600, exist_ok=False)
        shutil.move(image, partial)
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def image(
    file: SystemFile,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The image to write.")],
    serial_port: Annotated[
        int | None,
        Option(parser=_parse_port, metavar="HEX", help="The I/O port of the machine's 16550.", show_default="3f8"),
    ] = None,
    serial_irq: Annotated[int, Option(min=0, max=15, metavar="IRQ", help="Its ISA interrupt; 0 to poll.")] = 4,
    serial_pci: Annotated[
        str | None,
        Option(parser=_parse_pci, metavar="ADDRESS", help="Its PCI function, such as 00:16.3."),
    ] = None,
    baud: Baud = 115200,
    screen: Annotated[bool, Option(help="Use the machine's screen and PS/2 keyboard too.")] = True,
    when_done: Annotated[
        WhenDone, Option(case_sensitive=False, help="What the machine does when the last domain has ended.")
    ] = WhenDone.POWEROFF,
    with_secrets: Annotated[
        bool, Option("--with-secrets", help="Include domains that have secrets, for anyone who can read the image.")
    ] = False,
    without: HiddenFeatures = None,
    hypervisor: HypervisorFile = None,
    allow_unhardened: AllowUnhardened = False,
) -> None:
    """Write one image that boots from a CD or a USB stick, on BIOS and on UEFI, signed for Secure Boot."""
    from ..boot_image.assemble import write_boot_image
    from ..boot_image.bundle import UART_CLOCK, HostOptions, is_withheld
    from ..boot_image.hypervisor import admit_hypervisor
    from ..cleanup import work_folder
    from ..system import read_system

    if UART_CLOCK % baud or UART_CLOCK // baud > MAX_DIVISOR:
        raise InputError(f"--baud: a 16550 cannot run at {baud}; use 115200, 57600, 38400, 19200 or 9600")
    if serial_pci and not serial_port:
        raise InputError("--serial-pci needs --serial-port too; `senka doctor` on that machine prints both")
    host = HostOptions(
        without=parse_features(without),
        serial_port=serial_port or HostOptions.serial_port,
        serial_irq=0 if serial_pci else serial_irq,
        baud=baud,
        serial_pci=serial_pci,
        screen=screen,
        when_done=POWER[when_done],
        with_secrets=with_secrets,
    )
    system = read_system(file, hosted=False)
    output = output.resolve()
    _check_output(output)
    with work_folder() as folder:
        elf = admit_hypervisor(hypervisor, folder, allow_unhardened=allow_unhardened)
        _publish(write_boot_image(folder, elf, system, host, signed=True).path, output)
    for domain in system.domains:
        if is_withheld(system, domain, host):
            remedy = f"after each boot, run `senka ctl start {domain.name} {shlex.quote(str(file))}`"
            print(f"senka: {domain.name} has secrets, so the image leaves it out; {remedy}", file=sys.stderr)
