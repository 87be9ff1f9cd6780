from hypothesis import given
from hypothesis import strategies as st

from scenekb.scene.graph import Edge
from scenekb.scene.working_graph import WorkingGraph

ids = st.sampled_from("abcd")
steps = st.tuples(st.sampled_from(["put", "put", "drop", "link", "link", "unlink", "take"]), ids, ids)


@given(st.lists(steps, max_size=40))
def test_the_deltas_add_up_to_the_graph(history):
    graph, nodes, edges = WorkingGraph(), {}, {}
    for step, a, b in [*history, ("take", "", "")]:
        if step == "put":
            graph.put_node("Object", a, {"label": b})
        elif step == "drop":
            graph.drop_node(a)
        elif step == "link" and {a, b} <= graph.nodes.keys():
            graph.put_edge(Edge(a, "ON", b))
        elif step == "unlink":
            graph.drop_edge(Edge(a, "ON", b))
        elif step == "take":
            delta = graph.take_delta()
            nodes, edges = nodes | delta.nodes, edges | delta.edges
    assert {key: node for key, node in nodes.items() if node} == graph.nodes
    assert {edge for edge, value in edges.items() if value is not None} == set(graph.edges)
    assert all({edge.source, edge.target} <= graph.nodes.keys() for edge in graph.edges)
