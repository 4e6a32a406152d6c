## The Python package.

TESTS += bindings/python/tests/run.sh
EXTRA_DIST += tests/packaging/python.sh \
	bindings/python/LICENSE bindings/python/bench.py bindings/python/pyproject.toml \
	bindings/python/redlock/__init__.py bindings/python/redlock/_arguments.py \
	bindings/python/redlock/_c.py bindings/python/redlock/_client.py \
	bindings/python/redlock/_dispatch.py bindings/python/redlock/_errors.py \
	bindings/python/redlock/_handle.py bindings/python/redlock/_lock.py \
	bindings/python/redlock/_threads.py bindings/python/redlock/_view.py \
	bindings/python/redlock/py.typed \
	bindings/python/tests/conftest.py bindings/python/tests/run.sh \
	bindings/python/tests/test_asyncio.py bindings/python/tests/test_declarations.py \
	bindings/python/tests/test_locks.py bindings/python/tests/test_manual.py \
	bindings/python/tests/test_process.py
