from pathlib import Path

import pytest

from fiddlehead import FiddleheadError
from fiddlehead.files import check_writable, list_files, replacing, write_atomically


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    write_atomically(path := tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
        raise KeyboardInterrupt
    assert [(one.name, one.read_bytes()) for one in tmp_path.iterdir()] == [("a", b"old")]


def test_a_private_file_stays_private_and_a_link_a_link(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_atomically(link, b"new")
    assert link.is_symlink() and path.read_bytes() == b"new" and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [(".", "it is a folder"), ("no/a", "no folder"), ("a" * 300, "too long")])
def test_a_path_that_cannot_be_written_is_found_beforehand(name, cause, tmp_path):
    with pytest.raises(FiddleheadError, match=cause):
        check_writable(tmp_path / name)
    check_writable(tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_listing_skips_litter_and_loops(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in ("b", "inner/a", ".hidden", "inner/Thumbs.db"):
        (tmp_path / name).touch()
    (tmp_path / "inner" / "loop").symlink_to(tmp_path)
    (tmp_path / "knot").symlink_to(tmp_path / "knot")
    assert list(map(Path, list_files(tmp_path))) == [tmp_path / "b", tmp_path / "inner" / "a"]
