from langgraph.graph import START, MessagesState, StateGraph

builder = StateGraph(MessagesState).add_node("greet", lambda state: {"messages": ["Hello"]})
graph = builder.add_edge(START, "greet").compile()
graph.stream_mode = "values"
for chunk in graph.stream({"messages": []}):
    print(chunk["messages"])
