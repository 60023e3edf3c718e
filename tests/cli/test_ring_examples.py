"""The examples with ring kernels, against NetworkX. The real graphs are those that it ships: Zachary's karate club,
and the characters of Les Miserables (D. E. Knuth, The Stanford GraphBase)."""

import gzip
import os
import random
import unittest
from pathlib import Path

import networkx as nx
import numpy as np
from support import BIN, ProgramTest

DEVICES = ["cpu", "opencl", "metal"]
DOUBLE = {"DOTCOMPUTE_PLUGIN_PATH": str(BIN.parent / "lib/dotcompute/test-plugins/metal")}
CLEAN = "10\t2\n2\t7000000000\n7000000000\t10\n10\t5\n-3\t10\n2\t2\n"


def sparse_graph():
    """With hubs, loops, nodes without a way out, and ids far apart."""
    rng = random.Random(5)
    ids = rng.sample(range(10**12), 600)
    graph = nx.DiGraph()
    for _ in range(3000):
        graph.add_edge(ids[rng.randrange(450)], ids[int(600 * rng.random() ** 3)], weight=rng.randrange(4000) / 100)
    return graph


def graphs():
    real = [nx.karate_club_graph(), nx.convert_node_labels_to_integers(nx.les_miserables_graph())]
    return [nx.DiGraph(graph) for graph in real] + [sparse_graph()]


def table(text):
    return {int(node): float(value) for node, value in (line.split("\t") for line in text.splitlines())}


class Examples(ProgramTest):
    def solve(self, name, *words, device="cpu"):
        result = self.program(name, *words, "--device", device, environment=DOUBLE if device == "metal" else None)
        return table(result.stdout.decode())

    def ranks_of(self, contents):
        Path("edges").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return self.solve("pagerank", "edges")

    def refused(self, contents, says, name="pagerank", words=()):
        Path("edges").write_text(contents)
        Path("old.tsv").write_text("kept")
        self.program(name, "edges", *words, "--out", "old.tsv", status=1, says=says)
        self.assertEqual(Path("old.tsv").read_text(), "kept")

    def assert_ranks(self, found, graph):
        expected = nx.pagerank(graph, weight=None, tol=1e-15, max_iter=1000)
        self.assertEqual(list(found), sorted(expected))
        self.assertLess(sum(abs(found[node] - rank) for node, rank in expected.items()), 1e-7)

    def test_pagerank_is_that_of_networkx_and_the_same_on_every_device(self):
        for graph in graphs():
            nx.write_edgelist(graph, "edges")
            found = [self.solve("pagerank", "edges", device=device) for device in DEVICES]
            self.assert_ranks(found[0], graph)
            self.assertEqual(found, [found[0]] * len(DEVICES))

    def test_pagerank_of_the_smallest_graphs(self):
        self.assert_ranks(self.ranks_of("4 4"), nx.DiGraph([(4, 4)]))
        self.assert_ranks(self.ranks_of("4 3"), nx.DiGraph([(4, 3)]))

    def test_reads_edge_lists_as_people_have_them(self):
        expected = self.ranks_of(CLEAN)
        edges = [tuple(map(int, line.split())) for line in CLEAN.splitlines()]
        self.assert_ranks(expected, nx.DiGraph(edges))
        np.savetxt("numpy", edges)
        forms = [
            "# Directed graph\n# FromNodeId\tToNodeId\n" + CLEAN.replace("\n", " # why\n\n"),
            "% asym\n" + CLEAN.replace("\t", "   ").replace("\n", " 1 1325376000\n"),
            "\ufeffSource,Target\r\n" + CLEAN.replace("\t", ", ").replace("\n", "\r\n") + ",\r\n",
            CLEAN.replace("\t", ";").replace("\n", ";0,5\r"),
            CLEAN + CLEAN.rstrip(),
            "".join(f'"{a}","{b}"\n' for a, b in edges),
            ",a,b\n" + "".join(f"{i},{a}.0,{b}.0\n" for i, (a, b) in enumerate(edges)),
            "\ta\tb\n" + "".join(f"{i}\t{a}\t{b}\n" for i, (a, b) in enumerate(edges)),
            "Links of 2026\nid,target,source\n" + "".join(f"e{i},{b},{a}\n" for i, (a, b) in enumerate(edges)),
            "edge id,source,target\n" + "".join(f"{i},{a},{b}\n" for i, (a, b) in enumerate(edges)),
            "Unnamed: 0,a,b\n" + "".join(f"{i},{a},{b}\n" for i, (a, b) in enumerate(edges)),
            "home town\tsource\ttarget\n" + "".join(f"New York\t{a}\t{b}\n" for a, b in edges),
            "name,source,target\n" + "".join(f'"x, #9",{a},{b}\n' for a, b in edges),
            '"from" "to"\n' + "".join(f'"{i}" {a} {b}\n' for i, (a, b) in enumerate(edges)),
            "Links from A to B\n" + CLEAN.replace("\n", " 7 8\n"),
            "Edges from 2004 to 2005\n" + CLEAN,
            Path("numpy").read_text(),
            CLEAN.encode("utf-16"),
            gzip.compress(CLEAN.encode()),
        ]
        for form in forms:
            with self.subTest(form):
                self.assertEqual(self.ranks_of(form), expected)

    def test_names_the_line_that_it_cannot_read(self):
        self.refused("1 2\r\n\r\n3\r\n", ["'edges': line 3", "two ids"])
        self.refused("1 2\n2 x\n", "line 2: 'x' is not a whole number")
        self.refused("x 2\n", "line 1: 'x' is not a whole number")
        self.refused("1,2\n#N/A,3\n", "line 2: '#N/A' is not")
        self.refused('1,2\n"4,000",3\n', "line 2: '4,000' is not")
        self.refused("1,,2\n", "line 1: '' is not")
        for damaged in ["1.5", "1,000", "1.000", "1.23457E+11", "99999999999999999999"]:
            self.refused(f"{damaged}\t2\n", f"'{damaged}' is not")
        self.refused("ann bob\nbob cy\n", "must be a whole number")
        self.refused("# nothing\n", "no edges")
        self.refused("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n", "Matrix Market")
        self.program("pagerank", "absent", status=1, says=["'absent'", os.strerror(2)])
        self.program("pagerank", "edges", "--out", "edges", status=1, says="the edge list itself")
        self.program("pagerank", status=2)

    def test_writes_a_file(self):
        expected = self.ranks_of(CLEAN)
        self.program("pagerank", "edges", "--out", "ranks.tsv", says="5 nodes and 6 edges")
        self.assertEqual(table(Path("ranks.tsv").read_text()), expected)

    def test_shortest_paths_are_those_of_networkx(self):
        for graph in graphs():
            start = next(iter(graph))
            nx.write_weighted_edgelist(graph, "edges")
            reached = nx.single_source_dijkstra_path_length(graph, start)
            for device in DEVICES:
                found = self.solve("shortest_paths", "edges", "--from", str(start), device=device)
                np.testing.assert_allclose(
                    list(found.values()), [reached.get(node, np.inf) for node in sorted(graph)], 1e-12
                )

    def test_shortest_paths_count_hops_or_take_the_lightest_of_repeated_edges(self):
        Path("hops").write_text("1 2\n2 3\n4 1\n")
        self.assertEqual(self.solve("shortest_paths", "hops", "--from", "1"), {1: 0, 2: 1, 3: 2, 4: np.inf})
        Path("twice").write_text("1 2 5\n1 2 0.25\n1 2 3\n")
        self.assertEqual(self.solve("shortest_paths", "twice", "--from", "1"), {1: 0, 2: 0.25})
        for contents, says in [
            ("1 2 -1\n", "line 1: the weight '-1'"),
            ("1 2 1\n2 3\n", "line 2: either every edge"),
            ("1 2 1e-9\n2 3 1e12\n", "too small"),
            ("2 3\n", "at node 1"),
        ]:
            self.refused(contents, says, "shortest_paths", ["--from", "1"])

    def test_the_command_line_says_that_it_runs_no_ring_kernel(self):
        Path("k.cpp").write_text("#include <dotcompute/ring_kernel.hpp>\nDC_KERNEL void f(dc::Message<int> in) {}")
        self.dotcompute("run", "k.cpp", "--grid", "1", status=2, says="'f' is a ring kernel")

    def test_heat_equals_the_hosts(self):
        for device in DEVICES:
            words = ["--size", "48", "--steps", "41", "--device", device]
            output = self.program("heat", *words, environment=DOUBLE if device == "metal" else None).stdout.decode()
            self.assertIn(f"{41 * 24} halos", output)
            self.assertIn("the plate equals the host's", output)
        self.program("heat", "--size", "40", status=2, says="multiple of 16")


if __name__ == "__main__":
    unittest.main()
