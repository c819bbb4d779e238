"""Each stage's output is a named input of the next."""


from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import PromptTemplate, StrOutputParser

llm = FakeListChatModel(responses=["words"]) | StrOutputParser()
synopsis = PromptTemplate.from_template("A play called {title}, set in {era}") | llm
review = PromptTemplate.from_template("Review {synopsis}") | llm
advert = PromptTemplate.from_template("Sell {title} with {review}") | llm
overall = {"synopsis": synopsis} | RunnablePassthrough.assign(review=review) | advert  # E
print(overall.invoke({"title": "Tides", "era": "1900"}))  # E
