"""Keeping private links and platform ids out of logs, and an outage to a line a request."""

import logging
import re
from typing import Any

lazy from annotate.hosting.errors import is_database_failure

_PRIVATE = re.compile(r"(/(?:join|crowd)/)[^\s'\"]+")


class WithoutLinks(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PRIVATE.sub(r"\1[hidden]", super().format(record))

    def formatException(self, exc_info: Any) -> str:
        if is_database_failure(exc_info[1]):
            return f"The database could not be used: {exc_info[1]}"
        return super().formatException(exc_info)
