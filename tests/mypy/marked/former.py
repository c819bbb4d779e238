from langchain.chains import RetrievalQA, create_retrieval_chain
from langchain_core.language_models import BaseChatModel


def written_for_langchain_0(model: BaseChatModel):
    return model("Hi")  # warning: misused-value


def answer(model, retriever):
    chain = RetrievalQA.from_chain_type(model, retriever=retriever)
    return chain.invoke("Why?").strip()  # error: misused-value


def answer_by_its_key(model, retriever):
    chain = RetrievalQA.from_chain_type(model, retriever=retriever)
    return chain.invoke("Why?")["result"].strip()


def by_the_wrong_keys(model, retriever):
    chain = RetrievalQA.from_chain_type(model, retriever=retriever)
    chain.invoke({"question": "Why?"})  # error: missing-key
    return chain.invoke({"query": "Why?"})["answer"]  # error: unknown-key


def by_keys_of_its_own(model, retriever):
    chain = RetrievalQA.from_chain_type(model, retriever=retriever, input_key="question")
    return chain.invoke({"question": "Why?"})["result"]


def with_either_retrieval(store, search, combine):
    create_retrieval_chain(search, combine).invoke({"question": "Why?"})["answer"]
    create_retrieval_chain(store.as_retriever(), combine).invoke({"q": ""})  # error: missing-key
