"""Switches and vsock links: their keys, their addresses, and who maps their memory."""

import re

import pytest
from booting import write_system
from cli_kernels import pvh
from cli_processes import senka

from senka.devices import net, vsock
from senka.errors import InputError
from senka.system import read_system

LAN = {"switch": "lan"}


@pytest.fixture
def write(tmp_path):
    (tmp_path / "kernel").write_bytes(pvh())

    def write(**domains):
        tables = [{"name": name, "kernel": "kernel", "memory": "8M"} | keys for name, keys in domains.items()]
        return write_system(tmp_path / "system.toml", tables)

    return write


def addresses(path):
    return {domain.name: (net.macs(domain), vsock.cid(domain)) for domain in read_system(path).domains}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"net": [{}]}, "net 1: switch: missing"),
        ({"net": [LAN | {"mac": "02:00:00:00:00"}]}, "net 1: mac: not valid; write six pairs"),
        ({"net": [LAN | {"mac": 2}]}, "net 1: mac: not valid"),
        ({"net": [LAN | {"mac": "01:00:5e:00:00:01"}]}, "cannot be the address of one device"),
        ({"net": [LAN | {"mac": "00:00:00:00:00:00"}]}, "cannot be the address of one device"),
        ({"net": [LAN, LAN | {"mac": "02-00-00-00-00-0A"}]}, 'net 2: mac: "db" has 02:00:00:00:00:0a on "lan" already'),
        ({"net": [LAN] * 9}, "net: not valid; write up to 8 tables"),
        ({"vsock": "db"}, "vsock: not valid; write a list"),
        ({"vsock": ["dbs"]}, 'vsock: there is no domain "dbs"; did you mean "db"?'),
        ({"vsock": ["web"]}, "vsock: names the domain itself"),
        ({"cid": 2}, "cid: not valid; write a whole number from 3"),
        ({"cid": 7}, 'cid: "db" has 7 already'),
    ],
)
def test_refusals(write, keys, said):
    path = write(db={"cid": 7, "net": [LAN | {"mac": "02:00:00:00:00:0a"}]}, web=keys)
    with pytest.raises(InputError, match=f'domain "web": .*{re.escape(said)}'):
        read_system(path)


def test_a_switch_has_at_most_64_ports(write):
    domains = {f"d{index}": {"net": [LAN] * 8} for index in range(8)}
    assert read_system(write(**domains)).regions.memory_size() < 550 << 20
    with pytest.raises(InputError, match='domain "last": net 1: switch: "lan" has more than 64 ports'):
        read_system(write(**domains, last={"net": [LAN]}))


def test_addresses_outlast_other_changes_to_the_file(write):
    (first, second), cid = addresses(write(web={"net": [LAN, LAN]}))["web"]
    changed = write(db={"net": [LAN]}, web={"net": [{"switch": "other"}, LAN, LAN], "vsock": ["db"]})
    (_, *macs), same_cid = addresses(changed)["web"]
    assert (macs, same_cid) == ([first, second], cid)
    assert first != second
    assert first[0] & 3 == second[0] & 3 == 2


def test_only_domains_that_are_joined_share_memory(write):
    path = write(a={"net": [LAN]}, b={"net": [LAN]}, c={"net": [{"switch": "other"}], "vsock": ["d"]}, d={}, e={})
    system = read_system(path)
    assert {region.domains for region in system.regions.placed if len(set(region.domains)) == 2} == {(1, 2), (3, 4)}
    assert [name for name, bus in system.buses.items() if vsock.VSOCK_SLOT in bus] == ["c", "d"]


def test_check_shows_the_addresses(write):
    path = write(db={"net": [LAN | {"bridge": True}], "cid": 5}, web={"net": [LAN], "vsock": ["db"]})
    output = senka("check", path).stdout
    (mac,), cid = addresses(path)["web"]
    for row in (rf"lan +web +{mac.hex(':')} +own", r"lan +db +\S+ +bridge", rf"web +{cid} +db", "db +5 +web"):
        assert re.search(f"^{row}", output, re.MULTILINE), output
