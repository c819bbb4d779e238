from pydantic import BaseModel


def make_router(model):
    class Route(BaseModel):
        next: str

    return model.with_structured_output(Route)
