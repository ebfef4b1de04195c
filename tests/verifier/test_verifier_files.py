"""Reports, the command, and files that are damaged or that lie."""

import os
import random
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from senka_verifier import ImageError, Rule, verify

PRIVILEGED = "function probe; nop; mov %rax,%cr3; ret; end_function probe"


def run_command(path):
    return subprocess.run([sys.executable, "-m", "senka_verifier", path], capture_output=True, text=True, check=False)


def replace_bytes(path, old, new):
    contents = path.read_bytes()
    assert old in contents
    path.write_bytes(contents.replace(old, new))


def rewrite_header(path, table, index, **fields):
    """Changes fields of a program header (table "ph") or a section header ("sh")."""
    with path.open("r+b") as stream:
        elf = ELFFile(stream)
        layout = elf.structs.Elf_Phdr if table == "ph" else elf.structs.Elf_Shdr
        offset = elf[f"e_{table}off"] + index * elf[f"e_{table}entsize"]
        stream.seek(offset)
        header = layout.parse_stream(stream)
        header.update(fields)
        stream.seek(offset)
        stream.write(layout.build(header))


def rules(path):
    return {violation.rule for violation in verify(path).violations}


CODE_SEGMENT, CODE_SECTION = 2, 4  # their indices, by image.ld


def test_baseline_is_accepted_and_counted(link):
    report = verify(link())
    assert (report.accepted, report.functions, report.instructions) == (True, 3, 27)


def test_violation_says_where_and_what(link):
    path = link(PRIVILEGED)
    with path.open("rb") as stream:
        (probe,) = ELFFile(stream).get_section_by_name(".symtab").get_symbol_by_name("probe")
    (violation,) = verify(path).violations
    address = probe["st_value"] + 1
    assert (violation.rule, violation.address, violation.function) == ("register", address, "probe")
    assert str(violation) == f"{address:#x} in probe: mov %rax,%cr3: only general registers are allowed [register]"


def test_names_cannot_drive_the_terminal(link):
    path = link(PRIVILEGED)
    replace_bytes(path, b"probe", b"\x1b[2J\n")
    (violation,) = verify(path).violations
    assert str(violation).isprintable()


def test_missing_core_main(link):
    path = link()
    replace_bytes(path, b"core_main", b"core_mane")
    assert rules(path) == {Rule.CORE_ENTRY}


def test_code_is_read_where_the_loader_reads_it(link):
    """The section header points to a harmless copy of the code."""
    path = link(PRIVILEGED)
    with path.open("rb") as stream:
        harmless = ELFFile(stream).get_section(CODE_SECTION).data().replace(b"\x0f\x22\xd8", b"\x90" * 3)
    contents = path.read_bytes()
    path.write_bytes(contents + harmless)
    rewrite_header(path, "sh", CODE_SECTION, sh_offset=len(contents))
    assert rules(path) == {Rule.REGISTER, Rule.SECTION}


def test_code_that_the_file_does_not_hold(link):
    path = link()
    rewrite_header(path, "ph", CODE_SEGMENT, p_filesz=2048)
    assert rules(path) == {Rule.CODE_SEGMENT}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "cannot be read: No such file"),
        (lambda path: (path.unlink(), path.mkdir()), "not a regular file"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
        (lambda path: path.write_bytes(b""), "not a valid ELF file"),
        (lambda path: path.write_text("[[domain]]\n" * 20), "not a valid ELF file"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "past the end of the file"),
        (lambda path: path.write_bytes(path.with_suffix(".o").read_bytes()), "not a statically linked x86-64"),
        (lambda path: replace_bytes(path, b"\2\0\x3e\0", b"\2\0\xb7\0"), "not a statically linked x86-64"),
        (lambda path: replace_bytes(path, b".core.text", b".more.text"), "loads no .core.text"),
        (lambda path: replace_bytes(path, b".symtab", b".simtab"), "no symbol table"),
        (lambda path: rewrite_header(path, "ph", CODE_SEGMENT, p_offset=1 << 40), "past the end of the file"),
        (lambda path: rewrite_header(path, "ph", CODE_SEGMENT, p_memsz=16), "impossible size"),
        (lambda path: rewrite_header(path, "ph", 1, p_memsz=1 << 31), "impossible size"),
    ],
)
def test_bad_file_names_the_cause(link, damage, cause):
    path = link()
    damage(path)
    with pytest.raises(ImageError, match=cause) as error:
        verify(path)
    assert str(error.value).startswith(str(path))


def test_random_damage_gives_a_verdict_or_an_image_error(link):
    path = link()
    original = path.read_bytes()
    significant = [offset for offset, byte in enumerate(original) if byte not in (0, 0xCC)]
    generator = random.Random(1)
    outcomes = set()
    for _ in range(600):
        damaged = bytearray(original)
        for offset in generator.sample(significant, generator.randint(1, 4)):
            damaged[min(offset + generator.randrange(8), len(damaged) - 1)] = generator.randrange(256)
        path.write_bytes(damaged)
        try:
            outcomes.add(verify(path).accepted)
        except ImageError:
            outcomes.add(ImageError)
    assert outcomes == {True, False, ImageError}


def test_command_accepts(link):
    result = run_command(link())
    assert (result.returncode, result.stderr) == (0, "")
    assert "accepted (functions: 3, instructions: 27)" in result.stdout


def test_command_rejects(link):
    result = run_command(link(PRIVILEGED))
    assert (result.returncode, result.stderr) == (1, "")
    assert "mov %rax,%cr3" in result.stdout


def test_command_refuses_another_file():
    result = run_command(__file__)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
