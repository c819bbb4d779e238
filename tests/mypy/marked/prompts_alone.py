from langchain_core.prompts import PromptTemplate

BARE = PromptTemplate.from_template('Grade {answer} as {"grade": 9}')  # error: bad-template
DOUBLED = PromptTemplate.from_template('Grade {answer} as {{"grade": 9}}')
