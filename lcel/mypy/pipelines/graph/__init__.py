"""The rules for state graphs, lcel's and LangGraph's."""
