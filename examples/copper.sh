#!/bin/sh
# Copper's thermal expansion, for a simulator. It writes its files to the present folder.
set -e
here=$(dirname "$0")
eqseek fit "$here/copper.csv" --holdout 0.2 --seed 0 --max-evaluations 15000 --out copper.json
eqseek check copper.json "$here/copper.csv" --range T=10:1000
eqseek export copper.json --to c --name copper_expansion --out copper.c
# The rows that were held back now join the fit, as new measurements would.
eqseek refit copper.json "$here/copper.csv" --out copper_all.json
eqseek export copper_all.json --to fortran --name copper_expansion
