"""Dialogs, distortions and models. Nothing here needs Django."""

import os

# torch reads this once. Without huge pages, a third of a CPU run goes into page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
