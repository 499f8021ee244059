import pytest

from eqseek.tables.reader import read_table
from eqseek.tables.source import Source


@pytest.fixture
def read(tmp_path):
    def read(content, sheet=None, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(Source(path, sheet))

    return read
