"""Lambdas treat a row as the plain dict that it is."""

from operator import itemgetter

from lcel import RunnableParallel


def shout(text: str) -> str:
    return text.upper()


fan = RunnableParallel(loud=shout, quiet=str.lower)
print((fan | (lambda row: row.pop("loud")) | shout).invoke("a"))
print((fan | (lambda row: row | {"n": 1}) | (lambda row: row["n"] + 1)).invoke("a"))
print((fan | (lambda row: {"n": 1} | row) | (lambda row: row["n"] + 1)).invoke("a"))
print((fan | (lambda row: dict(row, n=1)) | (lambda row: row["n"] + 1)).invoke("a"))
print((fan | (lambda row: {key: text.strip() for key, text in row.items()}) | itemgetter("loud")).invoke("a"))
print((fan | (lambda row: [row[key].strip() for key in row])).invoke("a"))
print((fan | (lambda row: row.update(n=1) or row) | itemgetter("n")).invoke("a"))
print((fan | (lambda row: row.setdefault("n", 1) and row) | itemgetter("n")).invoke("a"))
print((fan | (lambda row: max(row, key=row.get))).invoke("a"))
print((fan | (lambda row: row.get("missing", "none").upper())).invoke("a"))
print((fan | (lambda row: row.get("loud").upper())).invoke("a"))
print((fan | (lambda row: print(row) or row) | itemgetter("loud", "quiet") | " ".join).invoke("a"))
