"""`python -m prc`."""

import sys

from prc.cli.main import main

sys.exit(main())
