"""A node reads a field that its settings class does not have."""

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from pydantic import BaseModel


class Settings(BaseModel):
    draft_model: str = "small"

    @classmethod
    def of(cls, config: RunnableConfig) -> "Settings":
        given = config.get("configurable", {})
        return cls(**{k: v for k, v in given.items() if k in cls.model_fields})


class Job(TypedDict, total=False):
    model: str


def review(state: Job, config: RunnableConfig):
    settings = Settings.of(config)
    return {"model": state.get("model") or settings.review_model}  # E


print(StateGraph(Job).add_node(review).add_edge(START, "review").compile().invoke({}))
