import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from senka.lab import LabError, cache, debian, host


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_an_entry_is_keyed_by_its_inputs():
    made = []
    first, again, other = (cache.entry("thing", inputs, made.append) for inputs in (["a", "b"], ["a", "b"], ["ab"]))
    assert first == again != other
    assert len(made) == 2


def test_concurrent_callers_make_an_entry_once_and_all_see_it_whole():
    made = []

    def fill(folder):
        made.append(folder)
        time.sleep(0.2)
        (folder / "file").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: (cache.entry("thing", [], fill) / "file").read_text(), range(4)))
    assert seen == ["whole"] * 4
    assert len(made) == 1


def test_a_killed_maker_leaves_nothing_in_the_next_entry():
    program = """
import os
from senka.lab import cache
cache.entry("thing", [], lambda folder: ((folder / "half").touch(), os.kill(os.getpid(), 9)))
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    folder = cache.entry("thing", [], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_another_user_is_told_in_one_line_what_to_install(tmp_path, monkeypatch):
    for program in ("apt-get", "dpkg-deb"):
        (tmp_path / program).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(LabError, match=r"\A.*sudo apt-get install bubblewrap\Z"):
        debian.extract("thing", ["hostname"])


def test_a_failed_step_shows_its_command_and_output():
    with pytest.raises(LabError, match=r"(?s)sh -c .*\nreason 42"):
        host.run(["sh", "-c", "echo reason $((6 * 7)) >&2; exit 1"])


def test_an_unusable_mirror_is_an_error_and_not_an_empty_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("SENKA_DEBIAN_MIRROR", f"file:{tmp_path}/absent")
    with pytest.raises(LabError, match="absent"):
        debian.extract("thing", ["hostname"])
    assert all(entry.suffix == ".partial" for entry in cache.folder().glob("thing-*"))


@pytest.mark.parametrize("upstream", ["a_1.orig.tar.gz", "a_1.orig.tar.bz2", "a_1+debian.orig.tar.xz", "a_1.tar.xz"])
def test_the_upstream_archive_is_told_from_the_rest_of_a_source_package(upstream):
    others = ["a_1-2.dsc", "a_1-2.debian.tar.xz", "a_1-2.diff.gz", "a_1.orig-docs.tar.xz", f"{upstream}.asc"]
    assert list(filter(debian.UPSTREAM_ARCHIVE.fullmatch, [*others, upstream])) == [upstream]
