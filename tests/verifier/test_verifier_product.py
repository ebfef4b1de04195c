"""The images that `make` builds."""

from senka_verifier import Rule, verify


def test_hardened_image_is_accepted(build_folder):
    report = verify(build_folder / "senka.elf")
    assert report.violations == ()
    assert report.functions > 0


def test_plain_image_is_rejected(build_folder):
    report = verify(build_folder / "senka-plain.elf")
    assert Rule.MEMORY in {violation.rule for violation in report.violations}
