from langchain_core.language_models import BaseChatModel
from local_class import make_router


def route(model: BaseChatModel):
    make_router(model).invoke("Who is next?")
    model.invoke("Hi").strip()  # error: misused-value
