"""Fuzzes one of our parsers, with atheris (`pip install atheris`) and libFuzzer's options.

python tests/fuzz.py formula|template|units|model|table -max_total_time=60 -timeout=10
"""

import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

# Imported first, since Numba cannot compile a function that is instrumented.
import eqseek.kernels.evaluate
import eqseek.kernels.least_squares  # noqa: F401

with atheris.instrument_imports(include=["eqseek"]):
    import parsers

_TESTS = Path(__file__).parent
SEEDS = {
    "formula": [b"a*x**2 - sin(y)/(1 + 3e-2)", b"max(x, -y)^(3/2) + ln(pi)"],
    "template": [b"y = k*exp(-E/T) + f(x)", b"a*g(x, T)**n + h(x/T)"],
    "units": [b"kg*m^2/s^2", "µm s⁻¹ °C".encode(), b"mol/(L*s)", b"m2 s-1 %", b"sqrt(Hz) dB"],
    "model": [path.read_bytes() for path in (_TESTS / "result").glob("format-1*.json")],
    "table": [
        b",date,x,y\n0,2024-01-02,1.5,2\n1,2024-01-03,NA,3\n2,2024-01-04,4,5\n3,2024-01-05,6,1\n",
        b'Title\n# a\nx;y;n\nm/s;-;\n1,5;1.200,5;"a\nb"\n2;3;c\n4;5;d\n',
        b"```\n# x y\n1.0D+03  2\n3 4\n5 6\n```\n",
        b"| x | y |\n|---|---|\n| 1 | 2 |\n| 3 | TRUE |\n| 5 | 6 |\n",
        "x\ty\r\n1\t2\r\n3\t4\r\n5\t6\r\n".encode("utf-16"),
    ],
}


def main():
    program, name, *options = sys.argv
    logging.disable()
    run = partial(parsers.attempt, getattr(parsers, name))
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[name]):
            run(seed)  # imports and compiles, which would otherwise pass for a hang
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([program, corpus, *options], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
