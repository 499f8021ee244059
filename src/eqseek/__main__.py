"""`python -m eqseek`."""

import sys

from eqseek.cli import main

sys.exit(main())
