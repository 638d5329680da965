import sys

from saltext.reconcile.client.main import main

sys.exit(main())
