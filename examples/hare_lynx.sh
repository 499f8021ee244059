#!/bin/sh
# The equations of a predator and its prey. It writes its files to the present folder.
set -e
here=$(dirname "$0")
eqseek dynamics "$here/hare_lynx.csv" --time year --seed 0 --max-evaluations 3000 --out hare_lynx.json
eqseek simulate hare_lynx.json --until 1930 --points 31 --band confidence > hare_lynx_forecast.csv
eqseek export hare_lynx.json --to python --out hare_lynx_rates.py
eqseek report hare_lynx.json "$here/hare_lynx.csv" --out hare_lynx.html
