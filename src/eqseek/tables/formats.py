"""Tells a file's format by its first bytes, since a pipe has no name and a name may be wrong."""

from __future__ import annotations

import re

PARQUET = b"PAR1\x15"
NUMPY = b"\x93NUMPY"
ZIP = b"PK\x03\x04"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
PACKERS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "lzma"}
PACKERS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
# Neither `[Header]` nor `[s],[m]` starts so.
JSON_START = r'\s*(\{\s*["}]|\[\s*[-\d"\[\]{])'

_EXPORT = "export its table as CSV, Excel or Parquet"
_UNPACK = "unpack its table"
# What is not read: its signature, what to call it, and the way out.
_FOREIGN = (
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "save its table with writetable or writematrix"),
    (rb"\x89HDF\r\n", "an HDF5 or NetCDF-4 file", _EXPORT),
    (rb"\x0e\x03\x13\x01", "an HDF4 file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"SIMPLE  = {20}[TF]", "a FITS file", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle, which can run code when opened", _EXPORT),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _EXPORT),
    (rb"ARROW1\x00|FEA1.{,8}\x00", "an Arrow or Feather file", _EXPORT),
    (rb"(RD[XA][23]\n)?X\n\x00\x00\x00", "an R data file", "save its table with write.csv"),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"<stata_dta>", "a Stata file", _EXPORT),
    (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _EXPORT),
    (rb"TDSm.\x00", "a LabVIEW TDMS file", _EXPORT),
    (rb"root\x00", "a ROOT file", _EXPORT),
    (rb"CPYU?A \d", "an Origin project", _EXPORT),
    (rb"%PDF-\d", "a PDF document", "copy its table into a spreadsheet"),
    (rb"\{\\rtf", "an RTF document", "save it as plain text"),
    (rb"(\xef\xbb\xbf)?\s*<(?i:!doctype html|html|table)\b", "an HTML page", _EXPORT),
    (rb"(\xef\xbb\xbf)?<\?xml", "an XML file", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*", "an image", "give a table of numbers"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(\x00|  \x00)", "a 7z, RAR or tar archive", _UNPACK),
)


def describe_foreign(start: bytes) -> str | None:
    """What a file that cannot be read is, and the way out."""
    for signature, what, remedy in _FOREIGN:
        if re.match(signature, start, re.DOTALL):
            return f"{what}; {remedy}"
    return None


def has_lines(start: bytes) -> bool:
    """Whether the file gives a line to each row."""
    is_json = re.match(JSON_START.encode(), start.removeprefix(b"\xef\xbb\xbf"))
    return not (is_json or start.startswith((PARQUET, NUMPY, *WORKBOOKS, *PACKERS)))
