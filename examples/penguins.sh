#!/bin/sh
# One law of body mass for three species of penguin. It writes its files to the present folder.
set -e
here=$(dirname "$0")
# First find a form that serves every species. Then free the exponent, to get its error.
eqseek fit "$here/penguins.csv" --groups species --inputs flipper_length_mm --seed 0 --max-evaluations 10000
eqseek fit "$here/penguins.csv" --groups species --inputs flipper_length_mm --template "M*(flipper_length_mm/200)**b" --shared b --out penguins.json
eqseek export penguins.json --to latex
eqseek report penguins.json "$here/penguins.csv" --out penguins.html
