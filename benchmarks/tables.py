"""CPU time and peak memory to read each kind of file, and to write it back with predictions.

python benchmarks/tables.py [ROWS ...]
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

LONGEST_SHEET = 100_000  # rows; writing the workbook takes far longer than reading it

# In a process of its own, so that the peak is this file's. Memory is Linux's figure.
MEASURE = """
import re, sys, time
from pathlib import Path
from eqseek.tables.reader import read_table
from eqseek.tables.source import Source
from eqseek.tables.writer import csv_pages

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

before, start = peak(), time.process_time()
table = read_table(Source(Path(sys.argv[1])))
columns = [table.numbers(k) for k in range(len(table.names)) if not table.wording(k)]
read, memory = time.process_time(), peak() - before
for page in csv_pages(table, {"predicted": columns[-1] / 3}):
    pass
print(f"{read - start:.2f} s | {memory:.0f} MB | {time.process_time() - read:.2f} s")
"""


def write_files(folder: Path, rows: int) -> dict[str, Path]:
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.uniform(1, 5, (rows, 4)).round(5), columns=[*"abcy"])
    mixed = frame.assign(a=frame["a"].mask(generator.random(rows) < 0.01))
    mixed.insert(0, "site", generator.choice(["north", "south east"], rows))
    text = frame.to_csv(index=False)
    contents = {
        "CSV": text.encode(),
        "Semicolons, decimal commas": text.replace(",", ";").replace(".", ",").encode(),
        "With labels and gaps": mixed.to_csv(index=False).encode(),
        "gzip": gzip.compress(text.encode(), 1),
        "Parquet": frame.to_parquet(),
    }
    files = {kind: folder / f"{number}" for number, kind in enumerate(contents)}
    for kind, content in contents.items():
        files[kind].write_bytes(content)
    if rows <= LONGEST_SHEET:
        files["Excel"] = folder / "book.xlsx"
        frame.to_excel(files["Excel"], index=False, engine="xlsxwriter")
    return files


def main() -> None:
    print("| File | Rows | Read | Memory | Write |\n|---|---|---|---|---|")
    for rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            for kind, path in write_files(Path(folder), rows).items():
                figures = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True)
                print(f"| {kind} | {rows:,} | {figures.strip()} |", flush=True)


if __name__ == "__main__":
    main()
