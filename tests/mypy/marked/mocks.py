from unittest.mock import Mock

from langchain_core.messages import AIMessage


def test_a_mock_stands_in():
    reply = AIMessage("Hi")
    reply.__class__ = Mock
    assert reply.call_count == 0
