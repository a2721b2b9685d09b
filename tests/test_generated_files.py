import pytest

from tests.regenerate import generated_files
from tests.support import ROOT


@pytest.mark.parametrize(("name", "content"), generated_files().items(), ids=generated_files())
def test_it_is_current(name, content):
    assert (ROOT / name).read_text(encoding="utf-8") == content, "run: python -m tests.regenerate"
