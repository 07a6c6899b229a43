import pytest

from rbfedge.trainer import read_record
from rbfedge.trainer.reading import delimited


@pytest.fixture(params=["as small", "as large"])
def read(tmp_path, request, monkeypatch):
    """Save text, lines or bytes as a file, and read that."""
    if request.param == "as large":
        monkeypatch.setattr(delimited, "SMALL_BYTES", 0)

    def save_and_read(content, *roles, **options):
        if isinstance(content, list):
            content = "\n".join([*content, ""])
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_record(path, *roles, **options)

    return save_and_read
