import pytest

from tests.check.project import Project


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def project(tmp_path, caches):
    return Project(tmp_path, caches)
