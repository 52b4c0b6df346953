"""Loaded before Django's settings, so that tests never touch a real data folder."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

home = tempfile.mkdtemp(prefix="misheard-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
for name in ("DATABASE_URL", "MISHEARD_URL", "MISHEARD_SECRET_KEY"):
    os.environ.pop(name, None)
os.environ.update(MISHEARD_HOME=home, DJANGO_SETTINGS_MODULE="annotate.settings")
if (piper := Path(__file__).parents[1] / ".piper/bin/piper").exists():
    os.environ.setdefault("MISHEARD_PIPER", str(piper))
os.environ["OMP_NUM_THREADS"] = "1"  # tests run two at a time
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright leaves an event loop running
if url := os.environ.get("TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = url
