"""What becomes of a test whose tool is not installed."""

import os

import pytest


def missing(what):
    """Skips the test. Where all tools should have been installed, as in .ci/run, it fails it."""
    __tracebackhide__ = True
    (pytest.fail if os.environ.get("STRATA_TEST_STRICT") else pytest.skip)(f"needs {what}")
