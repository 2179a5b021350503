import pytest

from torklet.errors import InputError
from torklet.outputs import make_way, plain_text


def test_existing_files_move_to_the_first_free_name(tmp_path):
    path = tmp_path / "new" / "folder" / "run.mcap"
    assert make_way(path) is None
    for number in (1, 2):
        path.write_text(f"run {number}")
        assert make_way(path) == path.with_name(f"run.{number}.mcap")
    kept = {it.name: it.read_text() for it in path.parent.iterdir()}
    assert kept == {"run.1.mcap": "run 1", "run.2.mcap": "run 2"}


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "is a folder"), ("file/x.csv", "a file stands"), ("x" * 300, "long")]
)
def test_a_place_that_cannot_be_written_is_refused(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        make_way(tmp_path / name)


def test_control_characters_are_spelled_out():
    assert plain_text("a\x1b[2J\x07\r\x9b\u202e") == r"a\x1b[2J\x07\r\x9b\u202e"
    assert plain_text("θ\t5 µs\r\n") == "θ\t5 µs\n"
