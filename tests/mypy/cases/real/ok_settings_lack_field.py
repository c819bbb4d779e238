"""A node reads settings that come from a base class and a property."""

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from pydantic import BaseModel


class Common(BaseModel):
    retries: int = 1


class Settings(Common):
    draft_model: str = "small"

    @classmethod
    def of(cls, config: RunnableConfig) -> "Settings":
        given = config.get("configurable", {})
        return cls(**{k: v for k, v in given.items() if k in cls.model_fields})

    @property
    def review_model(self) -> str:
        return self.draft_model * self.retries


class Job(TypedDict, total=False):
    model: str


def review(state: Job, config: RunnableConfig):
    settings = Settings.of(config)
    return {"model": state.get("model") or settings.review_model}


print(StateGraph(Job).add_node(review).add_edge(START, "review").compile().invoke({}))
