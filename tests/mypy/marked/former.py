from langchain.chains import RetrievalQA
from langchain_core.language_models import BaseChatModel


def written_for_langchain_0(model: BaseChatModel):
    return model("Hi")  # warning: misused-value
