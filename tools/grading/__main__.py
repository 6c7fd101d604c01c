import sys

from .grade import main

try:
    main()
except KeyboardInterrupt:
    print("\nStopped. To go on from here, run the same command again.", file=sys.stderr)
    sys.exit(130)
