import pytest


@pytest.fixture(autouse=True)
def vector_folder(tmp_path, monkeypatch):
    """Keep the tests' vectors out of the user's cache."""
    folder = tmp_path / "vectors"
    monkeypatch.setenv("RECALLPLAN_CACHE", str(folder))
    return folder
