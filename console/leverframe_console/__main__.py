import sys

from leverframe_console.cli import main

sys.exit(main())
