"""The guests run on each platform. No test judges a speed."""

from dataclasses import dataclass, field, replace

import pytest

from bench import emulator, linux, micro
from bench.job import BUILD, Job
from bench.on_senka import Senka, machine_for
from bench.peers import Kvm, Native, Xen, native
from bench.peers.peer import Peer
from bench.rows import ROWS, TWO_CPUS, jobs_for
from bench.trace import SENKA_HAS_ENDED

EXITING_ROWS = [ROWS["loop"], ROWS["hypercall"], ROWS["self-ipi"]]


@dataclass(frozen=True)
class EchoingPeer(Peer):
    setting: int = 0
    boots: list = field(default_factory=list, repr=False)

    def inputs(self):
        return []

    def boot(self, jobs):
        self.boots.append([job.cmdline for job in jobs])
        return [job.cmdline + job.kernel.read_text() for job in jobs]


def test_a_peer_boots_once_per_cpu_count_and_only_for_what_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.peers.peer.outputs_folder", lambda: tmp_path / "cache")
    kernel = tmp_path / "kernel"
    kernel.write_text("1")
    peer, jobs = EchoingPeer(), [Job(kernel, "a"), Job(kernel, "b", cpus=2), Job(kernel, "c")]
    assert peer.run(jobs) == peer.run(jobs) == ["a1", "b1", "c1"]
    assert peer.boots == [["a", "c"], ["b"]]
    replace(peer, setting=1).run(jobs[:1])
    assert peer.boots[2:] == [["a"]]
    kernel.write_text("2")
    assert peer.run(jobs[:1]) == ["a2"]


def test_the_bare_metal_image_reports():
    output = native.run_image(BUILD / "bench/bare-metal.iso", replace(TWO_CPUS, cpus=1))
    assert "hypervisor=none" in output
    assert micro.read_rows(output, TWO_CPUS, EXITING_ROWS).keys() == {"loop", "self-ipi"}


@pytest.mark.long
def test_the_image_on_senka_reports():
    output = emulator.run(BUILD / "bench/on-senka.iso", machine_for(TWO_CPUS), until=SENKA_HAS_ENDED).serial
    assert "hypervisor=senka cpus=2" in output
    assert "bench shootdown median=" in output


@pytest.mark.long
@pytest.mark.parametrize(("peer", "name"), [(Xen(), "xen"), (Kvm(), "kvm")])
def test_the_guest_runs_on_a_peer(peer, name):
    (job,) = jobs_for(EXITING_ROWS)
    (output,) = peer.boot([job])
    assert f"hypervisor={name}" in output
    assert len(micro.read_rows(output, job, EXITING_ROWS)) == len(EXITING_ROWS)


@pytest.mark.long
@pytest.mark.parametrize("platform", [Native(), Senka()])
def test_every_workload_finishes(platform):
    assert all(linux.measure(platform).ticks[name] > 0 for name in linux.WORKLOADS)
