"""The programs in docs/recipes.md do what that page says."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from conftest import frozen, wait_until

PAGE = (Path(__file__).parents[3] / "docs/recipes.md").read_text()


def block(language, text):
    return next(b for b in re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGE) if text in b)


@pytest.fixture
def recipe():
    """Runs the block that defines a function, and returns that function."""
    defined = {}

    def run(function):
        exec(block("python", f"def {function}("), defined)
        return defined[function]

    yield run
    defined["client"].close()


def test_a_web_request_tells_busy_from_an_outage(client, recipe):
    pay = recipe("pay")
    with client.lock("order-1"):
        assert (pay(1), pay(2)) == (409, 200)
    with frozen(1, 2):
        assert pay(3) == 503


def test_a_queue_worker_puts_back_what_it_cannot_finish(client, recipe, capsys):
    def broken_halfway():
        yield "first"
        client.break_lock("customer-3")
        wait_until(lambda: handle.__globals__["client"].counters().lost > 0)
        yield "second"

    handle = recipe("handle")
    with client.lock("customer-1"):
        assert (handle(1, ["early"]), handle(2, ["mail"])) == ("requeue", "acknowledge")
    assert handle(3, broken_halfway()) == "requeue"
    assert capsys.readouterr().out.endswith("acknowledge\ndoing mail\ndoing first\n")


def test_a_late_write_is_refused_once_the_next_holder_has_read(client, name):
    def next_token():
        with client.lock(name, fence=True) as lock:
            return {"id": 1, "token": lock.fence}

    read, write = block("sql", "fence").splitlines()
    late, current = next_token(), next_token()
    with closing(sqlite3.connect(":memory:")) as store:
        store.execute("CREATE TABLE account (id, balance, fence BIGINT NOT NULL DEFAULT 0)")
        store.execute("INSERT INTO account (id, balance) VALUES (1, 100)")
        assert store.execute(read, late).fetchall() == [(100,)]
        assert store.execute(read, current).fetchall() == [(100,)]
        assert store.execute(write, {**late, "balance": 110}).rowcount == 0
        assert store.execute(read, late).fetchall() == []
        assert store.execute(write, {**current, "balance": 120}).rowcount == 1
