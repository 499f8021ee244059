import stat

from eqseek.files import write_atomically


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "model.json"
    path.write_bytes(b"old")
    path.chmod(0o600)
    before = stat.S_IMODE(path.stat().st_mode)
    write_atomically(path, b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", before)
