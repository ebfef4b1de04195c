"""The Python copies of C layouts, checked by the C compiler against the headers."""

import pytest
from c_facts import CORE, RUNTIME, check, constants, layout_of, members

from senka import bundle_format, sizes
from senka.console import wire
from senka.devices import channel, disk_layout, layout, net, vsock
from senka.lab import LabError
from senka.launch import bzimage, pvh


def test_the_bundle_is_as_its_header_says(tmp_path):
    facts = constants(bundle_format, "SVA_", "BUNDLE_", "LAUNCH_") | {"SVA_UNIT_SIZE": sizes.UNIT_SIZE}
    facts |= members("WITHOUT_", bundle_format.Without) | members("SVA_POWER_", bundle_format.Power)
    facts |= members("LAUNCH_", bundle_format.LaunchFlag)
    for name in ("BUNDLE_MAGIC", "LAUNCH_MAGIC"):
        facts[f'__builtin_strcmp({name}, "{getattr(bundle_format, name).decode()}")'] = 0
    layouts = [value for value in vars(bundle_format).values() if hasattr(value, "_fields_")]
    assert len(layouts) >= 9
    for each in layouts:
        facts |= layout_of(each)
    check(tmp_path, RUNTIME, ["bundle_format.h"], facts)


def test_the_wire_is_as_its_header_says(tmp_path):
    check(tmp_path, RUNTIME, ["senka/wire.h"], constants(wire, "WIRE_"))


def test_the_devices_are_as_their_headers_say(tmp_path):
    facts = constants(layout, "DEVICE_") | members("KIND_", layout.Kind) | constants(disk_layout, "BLOCK_")
    structures = [value for module in (layout, disk_layout) for value in vars(module).values()]
    for each in (*structures, channel.Channel, net.SwitchPeer, net.SwitchPort):
        facts |= layout_of(each) if hasattr(each, "_fields_") else {}
    facts |= {
        "OWN_THREAD_SLOT": channel.OWN_THREAD_SLOT,
        "sizeof(struct channel_ring)": channel.RING_HEADER_SIZE,
        "sizeof(struct channel_record) + CHANNEL_MAX_RECORD": channel.LONGEST_RECORD,
        "NET_STATE_SIZE": net.STATE_SIZE,
        "VSOCK_STATE_SIZE": vsock.STATE_SIZE,
        "VSOCK_LINK_SIZE": vsock.LINK_SIZE,
        "GATEWAY_CID": vsock.GATEWAY_CID,
    }
    headers = ["virtio/block/settings.h", "virtio/net/state.h", "virtio/vsock/state.h", "outside/gateway.h"]
    check(tmp_path, CORE, headers, facts)


def test_the_zero_page_is_as_linux_says(tmp_path):
    facts = {"offsetof(struct boot_params, e820_table)": bzimage.E820_TABLE}
    facts["sizeof(struct boot_e820_entry)"] = bzimage.E820_ENTRY.size
    for field in set(bzimage._Field) - {bzimage._Field.JUMP_DISTANCE}:
        offset, _ = field.value
        member = ("hdr." if offset >= bzimage.SETUP_HEADER else "") + field.name.lower()
        facts[f"offsetof(struct boot_params, {member})"] = offset
    check(tmp_path, RUNTIME, ["asm/bootparam.h"], facts)


def test_the_start_info_is_as_xen_says(tmp_path):
    facts = {
        "XEN_HVM_START_MAGIC_VALUE": pvh.START_INFO_MAGIC,
        "sizeof(struct hvm_start_info)": pvh.START_INFO.size,
        "sizeof(struct hvm_modlist_entry)": pvh.MODULE.size,
        "sizeof(struct hvm_memmap_table_entry)": pvh.MAP_ENTRY.size,
    }
    check(tmp_path, RUNTIME, ["xen/arch-x86/hvm/start_info.h"], facts)


def test_a_wrong_fact_is_noticed(tmp_path):
    with pytest.raises(LabError, match="static assertion failed"):
        check(tmp_path, RUNTIME, ["bundle_format.h"], {"sizeof(struct bundle)": 1})
