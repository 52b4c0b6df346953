"""Keeping private links and platform ids out of logs."""

import logging
import re

_PRIVATE = re.compile(r"(/(?:join|crowd)/)[^\s'\"]+")


class WithoutLinks(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PRIVATE.sub(r"\1[hidden]", super().format(record))
