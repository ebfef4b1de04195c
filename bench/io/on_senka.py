"""The I/O benchmark's two domains on Senka, with default settings."""

from dataclasses import replace
from pathlib import Path

from senka.cleanup import work_folder
from senka.sizes import MIB

from ..job import Job
from ..on_senka import Senka, domain_settings, machine_for_system, senka
from ..trace import SENKA_HAS_ENDED
from . import meter
from .rows import CLIENT, DISK_MIB, SERVER


def _write_system(folder: Path, job: Job) -> Path:
    (folder / "disk.img").write_bytes(bytes(DISK_MIB * MIB))
    text = ""
    for name, guest in (("server", SERVER), ("client", CLIENT)):
        text += f'[[domain]]\nname = "{name}"\n{domain_settings(replace(job, cmdline=f"{job.cmdline} host={guest}"))}'
        text += '[[domain.net]]\nswitch = "lan"\n'
    (folder / "system.toml").write_text(text + '[[domain.disk]]\npath = "disk.img"\nephemeral = true\n')
    return folder / "system.toml"


def run(build: Senka, job: Job, *, profile: bool = False) -> str:
    """Return the meter's lines."""
    with work_folder() as folder:
        system, image = _write_system(folder, job), folder / "boot.iso"
        senka("image", system, "--output", image, *build.options())
        return meter.readings(
            meter.run(image, machine_for_system(system, job.cpus), until=SENKA_HAS_ENDED, profile=profile)
        )
