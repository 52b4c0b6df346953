"""What the settings take from the environment and keep in the data folder."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url

from userfiles import InputError


def private_home() -> Path:
    home = Path(os.environ.get("MISHEARD_HOME") or "~/.misheard").expanduser().absolute()
    try:
        home.mkdir(parents=True, exist_ok=True)
        # A folder that holds other things keeps its mode. Our own files are private either way.
        if not any(home.iterdir()):
            home.chmod(0o700)
        if not (home / "secret_key").exists():
            _create_secret(home / "secret_key")
    except OSError as error:
        raise InputError(f"MISHEARD_HOME: cannot use {home}: {error.strerror}") from error
    return home


def public_url() -> SplitResult | None:
    if not (text := os.environ.get("MISHEARD_URL", "").strip().rstrip("/")):
        return None
    try:
        url = urlsplit(text)
        is_usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:  # a port that is no number up to 65535, or an unclosed bracket
        is_usable = False
    if not is_usable or url.query or url.fragment or url.username or not text.isprintable():
        raise InputError("MISHEARD_URL must look like https://example.org or http://host:8000/path")
    default_port = ":443" if url.scheme == "https" else ":80"  # browsers leave it out of Origin
    return url._replace(netloc=url.netloc.lower().removesuffix(default_port))


def database(home: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    if not url:
        return sqlite(home / "misheard.sqlite3")
    try:
        found: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError as error:
        raise InputError(
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST/NAME"
        ) from error
    if found["ENGINE"].endswith("sqlite3"):
        return sqlite(Path(found["NAME"]))
    if not found["ENGINE"].endswith("postgresql"):
        raise InputError("DATABASE_URL must name a PostgreSQL or an SQLite database")
    found["OPTIONS"] = {"connect_timeout": 10} | found.get("OPTIONS", {})
    return found | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def lock_folder(home: Path, database: dict[str, Any]) -> Path:
    """Beside an SQLite file, so that all who use it take the same locks."""
    file = database["NAME"]
    return (file.absolute().parent if isinstance(file, Path) else home) / "locks"


def sqlite(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # Not WAL: SQLite up to 3.51.2 can lose committed writes in that mode.
            "init_command": "PRAGMA journal_mode=PERSIST; PRAGMA journal_size_limit=1000000; "
            "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; "
            "PRAGMA secure_delete=ON; PRAGMA cache_size=-16000",
        },
    }


def _create_secret(path: Path) -> None:
    draft = path.with_name(f".secret_key.{os.getpid()}")
    draft.touch(0o600)
    draft.write_text(secrets.token_urlsafe(48))
    try:
        os.link(draft, path)  # never replaces the key of a process that got there first
    except FileExistsError:
        pass
    finally:
        draft.unlink()
