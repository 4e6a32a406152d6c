## The Python package. pip builds it by setup.py, with the library linked in. The tests and the
## Debian package build it here, on the shared library.

PYTHON = /usr/bin/python3
PYTHON_SOURCE = $(top_srcdir)/bindings/python
PYTHON_MODULES = $(wildcard $(PYTHON_SOURCE)/redlock/*.py*) $(PYTHON_SOURCE)/redlock/py.typed
PYTHON_CORE = $(wildcard $(PYTHON_SOURCE)/core/*.[ch])

python/redlock/_core.abi3.so: $(PYTHON_CORE) $(PYTHON_MODULES) include/redlock.h libredlock.la
	$(AM_V_CCLD)rm -rf $(@D) && $(MKDIR_P) $(@D) && cp -f $(PYTHON_MODULES) $(@D) && \
	$(CC) -shared -fPIC -DPy_LIMITED_API=0x03090000 -I$(top_srcdir)/include $(CPPFLAGS) \
	    -isystem "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
	    $(AM_CFLAGS) $(CFLAGS) $(filter %.c,$(PYTHON_CORE)) $(LDFLAGS) -L.libs -lredlock -o $@

CLEANFILES += python/redlock/*
EXTRA_DIST += tests/packaging/python.sh bindings/python/LICENSE bindings/python/MANIFEST.in \
	bindings/python/pyproject.toml bindings/python/setup.py \
	bindings/python/tests/run.sh $(PYTHON_CORE) $(PYTHON_MODULES) \
	$(wildcard $(PYTHON_SOURCE)/tests/*.py $(PYTHON_SOURCE)/tests/slow/*.py)
