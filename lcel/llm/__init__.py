"""Messages, prompts, parsers, tools, chat history and a model: `prompt | model | parser`.

>>> prompt = ChatPromptTemplate.from_template("Translate: {text}")
>>> model = lambda messages: AIMessage(messages[-1].content.upper())
>>> (prompt | model | StrOutputParser()).invoke({"text": "hej"})
'TRANSLATE: HEJ'
"""

from lcel.llm.chunks import AIMessageChunk
from lcel.llm.conversions import (
    convert_to_messages,
    convert_to_openai_messages,
    get_buffer_string,
    messages_from_dict,
    messages_to_dict,
)
from lcel.llm.history import BaseChatMessageHistory, InMemoryChatMessageHistory
from lcel.llm.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)
from lcel.llm.models import ChatOpenAI
from lcel.llm.parsers import (
    BaseOutputParser,
    JsonOutputParser,
    OutputParserException,
    PydanticOutputParser,
    StrOutputParser,
)
from lcel.llm.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from lcel.llm.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from lcel.llm.tools import StructuredTool, tool
from lcel.llm.turns import RunnableWithMessageHistory

__all__ = [
    "AIMessage",
    "AIMessageChunk",
    "AnyMessage",
    "BaseChatMessageHistory",
    "BaseMessage",
    "BaseOutputParser",
    "ChatOpenAI",
    "ChatPromptTemplate",
    "ChatPromptValue",
    "HumanMessage",
    "InMemoryChatMessageHistory",
    "JsonOutputParser",
    "MessagesPlaceholder",
    "OutputParserException",
    "PromptTemplate",
    "PromptValue",
    "PydanticOutputParser",
    "RemoveMessage",
    "RunnableWithMessageHistory",
    "StrOutputParser",
    "StringPromptValue",
    "StructuredTool",
    "SystemMessage",
    "ToolCall",
    "ToolMessage",
    "convert_to_messages",
    "convert_to_openai_messages",
    "get_buffer_string",
    "messages_from_dict",
    "messages_to_dict",
    "tool",
]
