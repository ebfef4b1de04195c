"""Runs each TEST() in host/, and shows that those of the defences fail without them."""

import re
import subprocess
from pathlib import Path

import pytest
from booting import BUILD, CHECKOUT, LAB

FILES = sorted(Path(__file__).parent.glob("host/*.c"))
NAMES = [name for file in FILES for name in re.findall(r"^TEST\((\w+)\)", file.read_text(), re.MULTILINE)]

# The test; and a file of hv/virtio/, a text in it and its replacement.
CONTROLS = {
    "spoofed_frames_are_dropped": ("net/send.c", "!switch_may_send_from(net->port, frame)", "false"),
    "unicast_reaches_only_its_owner": ("net/switch.c", "if (destination & MAC_GROUP)", "if (true)"),
    "no_guest_vouches_for_its_own_checksum": ("net/offload.c", "header->flags &= NET_HDR_F_NEEDS_CSUM;", ""),
    "checksums_outside_the_payload_are_refused": ("net/offload.c", "< ETHERNET_HEADER_SIZE + IPV4_MIN_HEADER", "< 0"),
    "a_receiver_cannot_renew_the_senders_patience": ("link/channel.c", "ring->debt = most;", ""),
    "a_peer_cannot_renew_the_senders_patience": ("link/channel.c", "ring->debt = most;", ""),
    "a_busy_receiver_loses_nothing": ("link/channel.c", "ring->bytes_since += size;", ""),
    "a_spoofed_cid_is_dropped": ("vsock/send.c", "header->src_cid != vsock->settings->cid", "false"),
    "a_stalled_peer_gets_a_prefix_and_a_reset": ("link/channel.c", "channel->out->breaks++;", ""),
}


def run_case(program, name, seed=0):
    command = [LAB, program, name, str(seed)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("name", NAMES)
def test_devices(name):
    for seed in range(3 if name.endswith("_at_random") else 1):
        result = run_case(BUILD / "tests/net/net-tests", name, seed)
        assert result.returncode == 0, f"seed {seed}: {result.stdout}{result.stderr}"


@pytest.mark.parametrize("name", CONTROLS)
def test_fails_with_the_defence_off(name):
    file, text, replacement = CONTROLS[name]
    original = Path("hv/virtio", file)
    source = (CHECKOUT / original).read_text()
    assert source.count(text) == 1
    folder = BUILD / "tests/net/weakened" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / original.name).write_text(source.replace(text, replacement))
    program = folder / "net-tests"
    program.unlink(missing_ok=True)
    settings = [f"B={BUILD}", f"WEAKENED={folder}", f"ORIGINAL={original}"]
    subprocess.run(["make", "-C", CHECKOUT, *settings, program], check=True)
    assert ": failed: " in run_case(program, name).stdout
