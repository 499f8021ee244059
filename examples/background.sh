#!/bin/sh
# A background shape for a particle search, on simulated counts.
# It writes its files to the present folder.
set -e
here=$(dirname "$0")
eqseek fit "$here/background.csv" --noise poisson --seed 0 --max-evaluations 30000 --out background.json
eqseek export background.json --to latex
eqseek predict background.json "$here/background.csv" --band confidence
eqseek report background.json "$here/background.csv" --out background.html
