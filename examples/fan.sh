#!/bin/sh
# A fan curve for a simulator. It writes its files to the present folder.
set -e
here=$(dirname "$0")
eqseek fit "$here/fan.csv" --holdout 0.2 --seed 0 --max-evaluations 8000 --out fan.json
eqseek check fan.json "$here/fan.csv" --range speed=0:200,flow=0:1
eqseek export fan.json --to c --name fan_pressure --out fan.c
eqseek refit fan.json "$here/fan_new.csv" --out fan_new.json
eqseek export fan_new.json --to fortran --name fan_pressure
