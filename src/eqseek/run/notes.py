"""Keeps several targets, or classes, from each giving the same note on their shared inputs."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def each_note_once() -> Iterator[None]:
    logger, seen = logging.getLogger("eqseek"), set[tuple[int | None, str]]()

    def is_new(record: logging.LogRecord) -> bool:
        key, before = (record.thread, record.getMessage()), len(seen)
        seen.add(key)
        return record.levelno < logging.WARNING or len(seen) > before

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)
