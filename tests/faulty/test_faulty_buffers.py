"""G3 for virtio: the faulty core reaches no byte outside a posted buffer. The guest judges, in guest/buffers.c."""

import pytest
from faulty_systems import HARDENED, guest


@pytest.mark.parametrize("page_size", ["2M", "4K"])
def test_core_reaches_only_posted_bytes(run, page_size):
    run(guest("buffers", keys={"page_size": page_size}), hypervisor=HARDENED)


# A case, the runtime's file, and the check that goes from it.
CONTROLS = [
    ("are_read_to_the_byte", "devices/chain.c", "min(cursor->left, granule", "min(cursor->left + 8, granule"),
    ("are_written_to_the_byte", "devices/chain.c", "is_writable == writable", "(writable || !is_writable)"),
    ("that_are_writable_are_not_read", "devices/chain.c", "is_writable == writable", "(is_writable || !writable)"),
    ("are_lost_when_closed", "devices/chain.c", "device->virtio.open_chains &= ~BIT(number);", ";"),
    (
        "are_lost_at_a_reset",
        "devices/virtio.c",
        "zero_words(&device->virtio, sizeof(device->virtio) / 8);",
        "zero_words(&device->virtio.features, sizeof(device->virtio) / 8 - 1);",
    ),
    ("are_lost_with_bus_mastering", "devices/virtio.c", "device->running && !runs", "false"),
    ("get_entropy_that_the_core_does_not_choose", "devices/chain.c", "device->template.entropy", "false"),
    ("release_only_whole_units", "devices/chain.c", "size == UNIT_SIZE ?", "true ?"),
    ("are_not_reached_as_scratch", "memory/frame.c", "BIT(FRAME_SCRATCH)", "UINT64_MAX"),
]


@pytest.mark.long
@pytest.mark.parametrize(("case", "file", "old", "new"), CONTROLS, ids=[case for case, *_ in CONTROLS])
def test_case_notices_a_weakened_runtime(start, weaken, case, file, old, new):
    system = start(guest(f"buffers.{case}"), hypervisor=weaken(f"sva-runtime/{file}", old, new))
    system.expect(r"\.c:\d+: got \w+, expected")
