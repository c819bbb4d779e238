import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One cache for every run with the plugin, so that the libraries are checked once."""
    return tmp_path_factory.mktemp("cache")
