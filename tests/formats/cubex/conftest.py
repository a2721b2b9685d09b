import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes bytes to a file in a folder of the test's own, and gives its path."""

    def save(content, name="run/profile.cubex"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
