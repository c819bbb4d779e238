"""Messages, prompts, parsers, tools, chat history and a model: `prompt | model | parser`.

>>> prompt = ChatPromptTemplate.from_template("Translate: {text}")
>>> model = lambda messages: AIMessage(messages[-1].content.upper())
>>> (prompt | model | StrOutputParser()).invoke({"text": "hej"})
'TRANSLATE: HEJ'
"""

from lcel.llm.chat_model import ChatModel, ModelInput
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
    InvalidToolCall,
    RemoveMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UsageMetadata,
)
from lcel.llm.models import ChatOpenAI
from lcel.llm.outputs import ChatGeneration, Generation, LLMResult
from lcel.llm.parsers import (
    BaseOutputParser,
    JsonOutputParser,
    OutputParserException,
    PydanticOutputParser,
    StrOutputParser,
)
from lcel.llm.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from lcel.llm.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from lcel.llm.scripted import ScriptedChatModel
from lcel.llm.tools import StructuredTool, tool
from lcel.llm.turns import RunnableWithMessageHistory

__all__ = [
    "AIMessage",
    "AIMessageChunk",
    "AnyMessage",
    "BaseChatMessageHistory",
    "BaseMessage",
    "BaseOutputParser",
    "ChatGeneration",
    "ChatModel",
    "ChatOpenAI",
    "ChatPromptTemplate",
    "ChatPromptValue",
    "Generation",
    "HumanMessage",
    "InMemoryChatMessageHistory",
    "InvalidToolCall",
    "JsonOutputParser",
    "LLMResult",
    "MessagesPlaceholder",
    "ModelInput",
    "OutputParserException",
    "PromptTemplate",
    "PromptValue",
    "PydanticOutputParser",
    "RemoveMessage",
    "RunnableWithMessageHistory",
    "ScriptedChatModel",
    "StrOutputParser",
    "StringPromptValue",
    "StructuredTool",
    "SystemMessage",
    "ToolCall",
    "ToolMessage",
    "UsageMetadata",
    "convert_to_messages",
    "convert_to_openai_messages",
    "get_buffer_string",
    "messages_from_dict",
    "messages_to_dict",
    "tool",
]
