import os

import pytest

from profrepair.engine.system import disk


@pytest.fixture(autouse=True)
def _quick_repairs(monkeypatch):
    """These tests repair thousands of small files. The engine's own tests cover these two safeguards."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(disk, "writers_on_this_machine", dict)
