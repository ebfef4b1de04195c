"""Inspection under a faulty core. The guest judges, in the cases of guest/inspection.c."""

import pytest
from faulty_systems import HARDENED, guest

GUEST_FATAL = 99


def protected():
    return guest("inspection", keys={"name": "protected", "page_size": "4K"})


def inspectable(cases, name="open"):
    return guest(cases, open=1, keys={"name": name, "page_size": "4K", "inspectable": True})


def test_inspection_needs_consent_and_harms_only_that_guest(run):
    domains = inspectable("wrecked", "wrecked"), protected(), inspectable("inspection,inspected")
    system = run(*domains, hypervisor=HARDENED, status=GUEST_FATAL)
    assert "[wrecked] fatal: vector 13" in system.output
    assert (system.output.count(": ok"), system.output.count(": failed")) == (4, 0), system


@pytest.mark.long
@pytest.mark.parametrize(
    ("domain", "file", "old", "new"),
    [
        (protected(), "inspect/watch.c", "MODES;\n\n\tif (!inspect_may_use_vcpu())", "MODES;\n\n\tif (!vcpu.started)"),
        (inspectable("inspected"), "memory/ram.c", "&& !ept_page_allows(address, EPT_WRITE))", "&& false)"),
        (inspectable("inspected"), "memory/ram.c", "(binding->pinned || ", "("),
    ],
    ids=["watch a protected domain", "a device writes", "the balloon takes"],
)
def test_case_notices_a_weakened_runtime(start, weaken, domain, file, old, new):
    start(domain, hypervisor=weaken(f"sva-runtime/{file}", old, new)).expect(r"inspection\.c:\d+: got \w+, expected")
