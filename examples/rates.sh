#!/bin/sh
# A rate law for seven catalysts, on simulated rates.
# It writes its files to the present folder.
set -e
here=$(dirname "$0")
# First find how the rate depends on temperature. Then fit that form, and see what is shared.
eqseek fit "$here/rates.csv" --groups catalyst --template "k*A**n*f(T)" --shared n --noise relative --seed 0 --max-evaluations 4000
eqseek fit "$here/rates.csv" --groups catalyst --template "k*A**n*exp(-E/T)" --shared auto --noise relative --out rates.json
eqseek export rates.json --to latex
eqseek report rates.json "$here/rates.csv" --out rates.html
