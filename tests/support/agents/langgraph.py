from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from tests.support.agents import langchain


class Built(langchain.Built):
    def __init__(self, supervisor, model, tools, **options):
        fake, graph = langchain.Fake(answer=model), StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [fake.invoke(state["messages"])]})
        graph.add_node("tools", supervisor.tool_node([*map(langchain.reporting, tools)]))
        graph.add_edge(START, "model").add_edge("tools", "model")
        self.agent = graph.add_conditional_edges("model", tools_condition).compile(**options)
