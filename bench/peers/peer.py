"""A peer takes minutes to boot, so each boot runs several jobs, and their output is kept in the user's cache."""

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from senka.lab import bochs, cache

from ..job import Job

# Linux and Xen use MSRs that every Intel CPU has and Bochs lacks.
BOCHS_SETTINGS = ("cpu: ignore_bad_msrs=1", "ata0-master: type=disk, path=machine.iso", "boot: disk")


def outputs_folder() -> Path:
    return cache.folder() / "bench"


def _fingerprint(value: object) -> str:
    return hashlib.sha256(value.read_bytes()).hexdigest() if isinstance(value, Path) else repr(value)


class Peer(ABC):
    @abstractmethod
    def boot(self, jobs: Sequence[Job]) -> list[str]:
        """Run jobs that need the same number of CPUs, and return what each printed."""

    @abstractmethod
    def inputs(self) -> list[object]:
        """What decides a result, besides the job, the emulator and the peer's module. A path stands for its bytes."""

    def _output_file(self, job: Job) -> Path:
        inputs = [self, Path(inspect.getfile(type(self))), bochs.build().name, *self.inputs(), *astuple(job)]
        key = hashlib.sha256("\n".join(map(_fingerprint, inputs)).encode()).hexdigest()
        return outputs_folder() / f"{key[:24]}.txt"

    def run(self, jobs: Sequence[Job]) -> list[str]:
        files = {job: self._output_file(job) for job in jobs}
        missing = [job for job, file in files.items() if not file.exists()]
        for cpus in sorted({job.cpus for job in missing}):
            batch = [job for job in missing if job.cpus == cpus]
            for job, output in zip(batch, self.boot(batch), strict=True):
                partial = files[job].with_suffix(".partial")
                partial.parent.mkdir(exist_ok=True)
                partial.write_text(output)
                partial.replace(files[job])
        return [files[job].read_text() for job in jobs]
