from pydantic import BaseModel


def make_router(model):
    class Route(BaseModel):
        next: str

    return model.with_structured_output(Route)


def make_node():
    def tidy(text: str) -> str:
        return text.strip()

    def node(state):
        return {"messages": [tidy(state["messages"][-1].text)]}

    return node
