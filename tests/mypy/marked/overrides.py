"""Methods and hooks that the libraries call: what they are given, and what they must give."""

from langchain.agents.middleware import AgentMiddleware, dynamic_prompt, wrap_model_call
from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from langchain_core.language_models import LLM, BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool, tool
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel


class Both(BaseCallbackHandler, AsyncCallbackHandler):  # error: wrong-subclass
    pass


class Careless(BaseCallbackHandler):
    def on_llm_new_token(self, token):  # error: wrong-override
        print(token)

    def on_llm_start(self, prompts, **kwargs):  # error: wrong-override
        print(prompts)

    def on_chain_start(self, serialized, inputs, **kwargs):
        print(serialized.get("name"))  # error: wrong-override

    def on_llm_end(self, response: AIMessage, **kwargs):
        print(response.content)  # error: misused-value

    def on_chat_model_start(self, serialized, chats, **kwargs):
        print(chats[0].content)  # error: misused-value


class Careful(BaseCallbackHandler):
    async def on_llm_new_token(self, token, **kwargs):
        print(token)

    def on_llm_start(self, *args, **kwargs):
        print(args[1])

    def on_chain_start(self, serialized, inputs, **kwargs):
        print(serialized.get("name") if serialized else kwargs["name"])

    def on_retriever_start(self, serialized, query, **kwargs):
        serialized = serialized or {}
        print(serialized.get("name"))

    def on_llm_end(self, response, **kwargs):
        print(response.generations[0][0].message.usage_metadata, response.llm_output)

    def on_chat_model_start(self, serialized, messages, **kwargs):
        print(messages[0][0].content)

    def on_agent_action(self, action, **kwargs):
        print(action.tool, action.message_log)


class Terse(LLM):
    _llm_type = "terse"

    def _call(self, prompt):  # error: wrong-override
        return prompt

    def _acall(self, prompt, stop=None):  # error: wrong-override
        return "Yes"


class Bare(BaseChatModel):
    _llm_type = "bare"

    def _generate(self, messages, stop=None):
        print(messages[-1]["content"])  # error: misused-value
        return AIMessage("Hi")  # error: wrong-override

    async def _agenerate(self, messages, stop=None):
        messages = [{"content": each.content} for each in messages]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(messages[0]["content"]))])


class Notes(BaseRetriever):
    def _get_relevant_documents(self, query):
        return []

    def _aget_relevant_documents(self):
        raise NotImplementedError


class Fetch(BaseTool):
    name: str = "fetch"
    description: str = "Fetch a page."

    async def _run(self, url):  # error: wrong-override
        return url


class AsyncFetch(BaseTool):
    name: str = "fetch"
    description: str = "Fetch a page."

    async def _run(self, url):
        return url

    async def _arun(self, url):
        return url


class Shop:
    @tool
    def status(self, order: str) -> str:  # error: broken-tool
        """Give an order's status."""
        return order


class Lister(InMemorySaver):
    async def alist(self, config, **kwargs):  # error: wrong-override
        return super().alist(config, **kwargs)


class HandingOn(InMemorySaver):
    def alist(self, config, **kwargs):
        return super().alist(config, **kwargs)


class Logger(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        response = handler(request)
        print(response.content)  # error: misused-value
        print(response.result[-1].content, request.state["user"], request.runtime.context.user)
        return response

    async def awrap_model_call(self, request, handler):
        return handler(request)  # error: wrong-override

    def wrap_tool_call(self, request, handler):  # error: wrong-override
        print(request.tool_call.name)  # error: misused-value
        handler(request)

    async def awrap_tool_call(self, request, handler):
        try:
            return await handler(request)
        except ValueError:
            return ToolMessage("It failed.", tool_call_id=request.tool_call["id"])


@wrap_model_call
def refuse(request, handler):
    if request.messages[-1]["content"] == "":  # error: misused-value
        return "Say something."  # error: wrong-override
    request.override(tools=[])  # error: unused-result
    return handler(request.override(tools=[]))


@dynamic_prompt
def greeting(request):
    return f"Hello, {request.context.user}"  # error: misused-value


class Nudge(AgentMiddleware):
    def before_agent(self, state, _runtime):  # error: not-a-step
        print(state)

    def after_model(self, state, runtime):
        calls_a_tool = bool(state["messages"][-1].tool_calls)
        if state["messages"][-1].text or calls_a_tool:
            return None
        return {"messages": [HumanMessage("Go on.")]}

    async def aafter_model(self, state, runtime):
        if not state["messages"][-1].tool_calls:
            return None
        return {"messages": [HumanMessage("Again?")]}  # error: split-tool-call


def registered(name=None):
    decorate = tool(name_or_callable=name)
    return lambda function: decorate(function)


class Top(BaseRetriever):
    args_schema: type[BaseModel]

    def model_post_init(self, context):
        object.__setattr__(self, "limit", 1)

    def _get_relevant_documents(self, query):
        return [self.limit, self.args_schema(query=query).query]


class Shelf(InMemoryVectorStore):
    def everything(self):
        return []


def load(embeddings):
    return Shelf.load("shelf.json", embeddings).everything()


class Former(BaseChatModel):
    def _generate(self, messages, stop=None):
        from langchain_classic.schema import ChatResult

        return ChatResult(generations=[])
