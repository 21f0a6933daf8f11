from fiddlehead.cli import main

raise SystemExit(main())
