"""`python -m affetto`."""

from .cli import main

raise SystemExit(main())
