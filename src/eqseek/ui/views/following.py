"""Keeps one tab in step with the session, which other tabs and threads change too."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from nicegui import ui

from eqseek.ui.state.advice import advise, sentence
from eqseek.ui.state.session import Session
from eqseek.ui.views.elements import notice, tag

T = TypeVar("T")
E = TypeVar("E", bound=ui.element)

TICK_SECONDS = 0.05
REST = 8  # times as long as the looking took, which matters with thousands of columns


@dataclass
class _Watch:
    owner: ui.element
    read: Callable[[], Any]
    apply: Callable[[Any], object]
    seen: Any


class Tab:
    def __init__(self, session: Session) -> None:
        self.session, self.view, self._watches = session, session.view, list[_Watch]()
        self._due = 0.0
        ui.timer(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        """A watch comes before those that it built, so those are gone before they go stale."""
        if time.monotonic() < self._due:
            return
        began, is_still = time.thread_time(), True
        for watch in list(self._watches):
            if not watch.owner.is_deleted and (now := watch.read()) != watch.seen:
                watch.seen, is_still = now, False
                watch.apply(now)
        self._due = time.monotonic() + REST * (time.thread_time() - began) * is_still
        self._watches = [watch for watch in self._watches if not watch.owner.is_deleted]

    def follow(self, owner: E, read: Callable[[], T], apply: Callable[[T], object]) -> E:
        """Apply what is read, now and whenever it changes, for as long as `owner` exists."""
        self._watches.append(watch := _Watch(owner, read, apply, read()))
        apply(watch.seen)
        return owner

    def section(
        self, read: Callable[[], T], build: Callable[[T], object], classes: str = "contents"
    ) -> ui.element:
        """It is built anew on each change, which takes the keyboard's focus from anything in it."""
        box = tag("div", classes=classes)

        def rebuild(now: T) -> None:
            with box.clear():
                build(now)

        return self.follow(box, read, rebuild)

    def finished(self, ask: Callable[[], Future[T]]) -> Callable[[], Future[T] | None]:
        """Reads the latest of the futures that has ended, so the old is shown until the new is."""
        latest: Future[T] | None = None

        def read() -> Future[T] | None:
            nonlocal latest
            future = ask()
            latest = future if future.done() and not future.cancelled() else latest
            return latest

        return read

    def awaited(
        self, ask: Callable[[], Future[T]], build: Callable[[T], object], waiting: str = ""
    ) -> ui.element:
        """A section on the result of slow work. `waiting` is the style of its placeholder."""

        def show(future: Future[T] | None) -> None:
            if future is None:
                tag("div", classes="skeleton", aria_busy="true").style(waiting or "display: none")
            elif error := future.exception():
                notice("warning", sentence(advise(str(error)).text))
            else:
                build(future.result())

        return self.section(self.finished(ask), show)

    def bind(self, control: E, read: Callable[[], Any], write: Callable[[Any], object]) -> E:
        """`write` hears only what the user does."""
        field: Any = control

        def changed(event: Any) -> None:
            if event.value is not None and event.value != read():
                write(event.value)
            if event.value is not None and field.value != (now := read()):  # it was not taken
                field.set_value(now)

        self.follow(control, read, field.set_value)
        field.on_value_change(changed)
        return control

    def kept(self, control: E, key: Hashable, usual: Any) -> E:
        """A control whose value matters to the page alone."""
        kept = self.view.kept
        return self.bind(control, lambda: kept.get(key, usual), lambda v: kept.update({key: v}))
