"""A value from LangChain is taken for something that it is not.

Most often a message is taken for its text or for a dict, or the reverse, or a result is awaited
that is no coroutine. The value is followed from where it is made, through names, loops, attributes
and helpers, whatever they are annotated as. Nothing is said of one whose type the program tests.

Bad:

    from langchain_core.language_models import FakeListChatModel

    model = FakeListChatModel(responses=["YES"])

    def agrees(question):
        return model.invoke(question).lower() == "yes"

    agrees("Is the sea salty?")

Good:

    from langchain_core.language_models import FakeListChatModel

    model = FakeListChatModel(responses=["YES"])

    def agrees(question):
        return model.invoke(question).text.lower() == "yes"

    agrees("Is the sea salty?")
"""

from lcel.mypy.values.operations import misuses as check_code

__all__ = ["check_code"]
RAISES = ("AttributeError", "TypeError")
