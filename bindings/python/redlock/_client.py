"""A client: its settings, and what it can ask about other people's locks and about the nodes."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import AsyncGenerator, Generator
from typing import Any

from . import _arguments, _core
from ._arguments import Duration, Nodes, Path, Setting, c_string
from ._core import Connection, Request
from ._election import Election
from ._lock import Lock
from ._loop import Hub
from ._view import Counters, Health, History, View, read_health, read_history, read_views


class Client:
    """Connections to the nodes. Any thread, task or forked child may use it.

    `nodes` is a list such as "db1:6379,db2:6379,db3:6379", or else REDLOCK_NODES. `config` is the
    path of a settings file, or else REDLOCK_CONFIG. The other keywords are the settings of
    redlock.conf(5), such as timeout=0.25. All of these override the file.
    """

    def __init__(
        self, nodes: Nodes | None = None, *, config: Path | None = None, **settings: Setting
    ) -> None:
        if nodes is None:
            nodes = os.environ.get("REDLOCK_NODES") or None
        if config is None:
            config = os.environ.get("REDLOCK_CONFIG") or None
        self.__setstate__({"settings": _arguments.settings(nodes, config, settings)})

    def __getstate__(self) -> dict[str, list[tuple[bytes, bytes]]]:
        """Files are in it by their paths, so no password that was read from one is."""
        return {"settings": self._settings}

    def __setstate__(self, state: dict[str, list[tuple[bytes, bytes]]]) -> None:
        self._settings = state["settings"]
        self._config = _core.config(self._settings)
        self._connections = {_core.forks(): Connection(self._config)}
        self._elections: dict[tuple[str, int], Election] = {}
        self._is_closed = False

    def _connection(self) -> Connection:
        """A forked child connects anew. C counts forks, as uWSGI runs no Python hook after one."""
        forks = _core.forks()
        if forks not in self._connections:
            connection = self._connections.setdefault(forks, Connection(self._config))
            if self._is_closed:
                connection.close()
        return self._connections[forks]

    def close(self) -> None:
        """Ends waits with CancelledError, and releases the locks that are still held."""
        self._is_closed = True
        for connection in list(self._connections.values()):
            connection.close()
        while self._elections:
            self._elections.popitem()[1].resign()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def lock(
        self,
        name: str,
        *more_names: str,
        ttl: Duration = 10,
        wait: Duration | None = None,
        renew: bool = True,
        fence: bool = False,
        shared: bool = False,
        slots: int = 0,
        reentry: int = 0,
        max_hold: Duration = 0,
        cooldown: Duration = 0,
    ) -> Lock:
        """Describes a lock, for `with`, `async with`, Lock.acquire or use as a decorator.

        ttl       how long the lock outlives a holder that dies
        wait      how long to wait for it; 0 is one attempt, and None is for ever
        renew     extend it in the background
        fence     give it a rising token, Lock.fence
        shared    hold it together with other shared holders
        slots     admit this many holders at once
        reentry   join a lock that this client holds under the same non-zero number
        max_hold  lose it this long after it was granted
        cooldown  keep later acquires with a cooldown out for this long
        """
        options = _arguments.options(
            ttl, wait, renew, fence, shared, slots, reentry, max_hold, cooldown
        )
        return Lock(self, (name, *more_names), options)

    def election(self, name: str, *, ttl: Duration = 10) -> Election:
        """Returns this client's part in the election for the lock `name`, the same on each call."""
        lock = self.lock(name, ttl=ttl, fence=True)
        return self._elections.setdefault((name, lock._options.ttl_ms), Election(lock))

    def inspect(self, name: str) -> View:
        """Asks the nodes who holds `name`. It blocks until each has answered or timed out."""
        return read_views(self._call("inspect", c_string("the name", name)))[0]

    def locks(self, prefix: str = "") -> list[View]:
        """Lists the locks that are or may be held, by name and slot. It scans the nodes' keys."""
        return self._list("list", prefix)

    def cooldowns(self, prefix: str = "") -> list[View]:
        """As locks, for the names whose cooldown is running, whether they are held or not."""
        return self._list("list_cooldowns", prefix)

    def _list(self, call: str, prefix: str) -> list[View]:
        views = read_views(self._call(call, c_string("the prefix", prefix)))
        return [view for _, view in sorted({(v.name, v.slot): v for v in views}.items())]

    def history(self, name: str | None = None) -> History:
        """Reads who held `name`, or any name. A program's holds are in it with history=True."""
        return read_history(self._call("history", *_optional("the name", name)))

    def watch(self, name: str) -> Generator[View, None, None]:
        """Yields who holds `name`, and again on every change, until the client is closed."""
        with Request(self._connection()) as request:
            request.watch(c_string("the name", name))
            while request.wait(math.inf):
                yield from read_views(request.result(), name)

    async def watch_async(self, name: str) -> AsyncGenerator[View, None]:
        hub = Hub.of(self._connection())
        with hub.request() as request:
            request.watch(c_string("the name", name))
            while await hub.wait(request):
                for view in read_views(request.result(), name):
                    yield view

    def break_lock(self, name: str, value: str | None = None) -> None:
        """Deletes a lock from under its holder, or with `value` only from under that holder."""
        self._call("break", c_string("the name", name), *_optional("the value", value))

    def clear_cooldown(self, name: str, value: str | None = None) -> None:
        """Ends a cooldown early, or with `value` only the one that this holder started."""
        self._call("clear_cooldown", c_string("the name", name), *_optional("the value", value))

    def trust(self, force: bool = False) -> None:
        """Declares that no lock is held on these nodes, so that they vote at once.

        Without `force` it raises BusyError if there is a sign that they are in use.
        """
        self._call("trust", *[b"force"] * _arguments.flag("force", force))

    def health(self) -> Health:
        """Examines every node, as `redlock doctor` does."""
        return read_health(self._call("probe"))

    def check_ready(self) -> None:
        """Returns if a node may be restarted now, as `redlock ready` decides.

        Raises NoQuorumError if a node is silent or young, or BusyError if one lacks a lock.
        """
        self._call("ready")

    def counters(self) -> Counters:
        count, fields = self._connection().count, enumerate(dataclasses.fields(Counters))
        counts: dict[str, Any] = {field.name: count(number) for number, field in fields}
        return Counters(**counts | {name: counts[name] / 1000 for name in ("waited", "held")})

    def reconfigure(
        self, nodes: Nodes | None = None, *, config: Path | None = None, **settings: Setting
    ) -> None:
        """Adds or removes one node, or changes credentials, while locks stay held.

        What is not given stays as it is, except that files are read again.
        """
        given = _arguments.settings(nodes, config, settings)
        merged = [each for each in self._settings if each[0] not in dict(given)] + given
        merged.sort(key=lambda each: each[0] != b"config")  # a file stays the weakest
        c_config = _core.config(merged)
        self._call("reconfigure", merged)
        self._settings, self._config = merged, c_config

    def _call(self, *call: object) -> bytes:
        with Request(self._connection()) as request:
            request.start(call)
            request.wait(math.inf)
            return request.result()


def _optional(what: str, text: str | None) -> list[bytes]:
    return [] if text is None else [c_string(what, text)]
