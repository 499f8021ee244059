"""Options that several commands take."""

from __future__ import annotations

from typing import Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


TARGET = option("COLUMN", "The column to explain. Default: the last with no other role.")
TARGETS = option(
    "COLUMN", "The column to explain, or several with commas. Default: the last with no other role."
)
WHICH_TARGET = option("NAME", "Which of a model's several targets to use.")
IGNORE = option("COLUMN", "A column to leave out. Repeat it, or separate names by commas.")
INPUTS = option("COLUMN", "An input to use, leaving out all others. Repeat it, or use commas.")
SHEET = option("NAME", "A workbook's sheet, or its number. Default: the first with a table.")
SIGMA = option("COLUMN", "The column with the target's error bars.")
X_SIGMA = option("INPUT=COLUMN", "The column with an input's error bars.")
DROP_MISSING = typer.Option("--drop-missing", help="Leave out rows with missing values.")
MISSING = option(
    "NUMBER", "A code for a missing value, or none. Default: -9999 and its kin, if they lie apart."
)
DATE_ORDER = option("ORDER", "dmy, mdy or ymd, for dates such as 01/02/2024.")
SEED = option("N", "Default: a fresh one, shown with the result.")
OPERATORS = option(
    "NAMES", 'What formulas may use, such as "+ - * / exp", "default erf -trig" or "sq(x) = x**2".'
)
OUT = option("MODEL", "Save the model in this JSON file.")
JSON = typer.Option("--json", help="Print the result as one JSON object.")
NETWORK = option("FOLDER", "A saved network, hf://owner/name, large, or small (the default).")
MODEL = typer.Argument(metavar="MODEL", help="A file from `fit` or `dynamics`.")
TABLE = typer.Argument(metavar="TABLE", help="A CSV, Excel or Parquet file, or - for stdin.")
FORMULA = typer.Argument(metavar="FORMULA", help="A formula in Python syntax, or a model file.")
SIZE = option("N", "Use the front's formula of this size, not the pick.")
RIVAL = option("N", "Use the rival with this number, not the pick.")
BAND = option("KIND", "Add the edges of the confidence or the prediction band.")
LEVEL = option("FRACTION", "The band's coverage. Default: 0.95.")
SAVED_TARGET = option("COLUMN", "The measured column. Default: the model's own.")
WEIGHTS = option("COLUMN", "The column with each row's weight, in proportion to 1/sigma².")
SAMPLE_WEIGHT = option("COLUMN", "The column that counts repeats of each row.")
GROUPS = option("COLUMN", "The column that says which experiment each row is from.")
TRIALS = option("COLUMN", "The column with each row's trials, if the target counts its successes.")
EXPOSURE = option("COLUMN", "The column with the time, area or number at risk behind each count.")
UNITS = option("COLUMN=UNIT", "Such as v=m/s. Repeat it, or separate by commas.")
RANGE = typer.Option(
    "--range", metavar="NAME=LOW:HIGH", help="An input's range. Default: that of the data."
)
TIME_LIMIT = option("SECONDS", "Default: 10, or no limit if --max-evaluations is given.")
MAX_EVALUATIONS = option("N", "Candidates to fit. With --seed, a repeatable budget.")
JOBS = option("N", "Cores to use. Default: all.")
