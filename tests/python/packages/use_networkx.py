# /// script
# dependencies = ["networkx==3.6.1"]
# ///
import networkx as nx

graph = nx.Graph()
graph.add_weighted_edges_from([("a", "b", 1), ("b", "c", 2), ("a", "c", 5), ("c", "d", 1), ("x", "y", 3)])
print(nx.shortest_path(graph, "a", "d", weight="weight"))
print(sorted(sorted(part) for part in nx.connected_components(graph)))
print(nx.minimum_spanning_tree(graph).size(weight="weight"))
print({node: round(value, 3) for node, value in sorted(nx.betweenness_centrality(graph).items())})
steps = nx.DiGraph([("fetch", "build"), ("build", "test"), ("test", "ship")])
print(list(nx.topological_sort(steps)))
