"""The default CPU model does not deny the iTLB multihit erratum, so Senka splits the units that code runs from."""

import pytest
from booting import bare_metal


@pytest.mark.parametrize("cpus", [1, 2])
def test_code_runs_from_more_units_than_there_are_tables(run, cpus):
    system = run(bare_metal("code_pages", memory="96M", vcpus=cpus), cpus=cpus)
    assert system.reports("code_pages.every_unit_runs_its_own_code") == ["ok"]
