import pytest


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One cache for every run with the plugin, so that the libraries are checked once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def plain_cache(tmp_path_factory):
    """The same for runs without the plugin, each of which would spoil the other cache."""
    return tmp_path_factory.mktemp("plain_cache")
