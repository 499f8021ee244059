"""Code to lie beside a saved network, so that it runs and trains itself with PyTorch alone.

The code is gathered from eqseek's own source, with `stand_ins` for what needs other libraries.
eqseek only ever writes it: it loads such a folder as any other, from the data files.
"""
