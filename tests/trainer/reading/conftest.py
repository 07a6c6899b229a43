import pytest

from rbfedge.trainer import read_record


@pytest.fixture
def read(tmp_path):
    """Save text, lines or bytes as a file, and read that."""

    def save_and_read(content, *roles, **options):
        if isinstance(content, list):
            content = "\n".join([*content, ""])
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_record(path, *roles, **options)

    return save_and_read
