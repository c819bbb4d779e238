"""A `Send` that is loaded has the state's own objects again."""

from types import SimpleNamespace

from lcel.graph import START, InMemorySaver, Send, StateGraph
from tests.graph.support import ONE, Box


def paid_after_a_breakpoint(saver, wrap, unwrap):
    def pay(given):
        unwrap(given)["paid"] = True

    graph = StateGraph(Box).add_node(pay)
    graph.add_conditional_edges(START, lambda state: [Send("pay", wrap(state["held"]))])
    app = graph.compile(saver, interrupt_before=["pay"])
    app.invoke({"held": {"paid": False}}, ONE)
    return app.invoke(None, ONE)["held"]["paid"]


def test_a_list_that_a_send_has_twice_leads_to_the_state_both_times(saver):
    def wrap(order):
        orders = [order]
        return {"all": orders, "due": orders}

    assert paid_after_a_breakpoint(saver, wrap, lambda given: given["due"][0])


def test_a_send_may_have_objects_that_all_refer_to_each_other():
    def wrap(order):
        clerks = [SimpleNamespace(order=order) for _ in range(30)]
        for each in clerks:
            each.colleagues = [*clerks]
        return clerks[0]

    assert paid_after_a_breakpoint(InMemorySaver(), wrap, lambda clerk: clerk.order)
