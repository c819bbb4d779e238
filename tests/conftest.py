import pytest
from hypothesis import settings

from lcel.llm import ChatOpenAI
from tests.llm.server import serving

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

KEY = "sk-very-secret-123"


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def model(server):
    return ChatOpenAI(model="tiny", base_url=server.url, api_key=KEY, max_retries=0)
