"""A proof as a dependency DAG, its statistics, and its JSON and DOT forms."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from vcot_lift.smt.terms import show, subterms
from vcot_lift.solve.proof import Proof
from vcot_lift.solve.rules import CATEGORIES, Category, Tier, tier

DAG_FORMAT = 1
_LABEL_PIECES = 40


def dependency_graph(proof: Proof) -> "nx.DiGraph[int]":
    """The id of each inference, and an edge from each premise to what it proves."""
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(proof)))
    graph.add_edges_from((premise, inference.id) for inference in proof for premise in inference.premises)
    return graph


@dataclass(frozen=True)
class Statistics:
    inferences: int
    dependencies: int
    depth: int
    rules: dict[str, int]  # commonest first
    tiers: dict[str, int]
    categories: dict[str, int]
    unknown_rules: list[str]


def statistics(proof: Proof) -> Statistics:
    graph = dependency_graph(proof)
    rules = Counter(inference.rule for inference in proof)
    return Statistics(
        inferences=len(graph),
        dependencies=graph.number_of_edges(),
        depth=sum(1 for _ in nx.topological_generations(graph)),
        rules=dict(rules.most_common()),
        tiers={str(t): sum(n for rule, n in rules.items() if tier(rule) is t) for t in Tier},
        categories={
            str(c): sum(n for rule, n in rules.items() if CATEGORIES.get(rule) is c) for c in Category
        },
        unknown_rules=sorted(rule for rule in rules if tier(rule) is Tier.UNKNOWN),
    )


def to_json(proof: Proof) -> Iterator[str]:
    """Formulas go in one table and refer to each other by position, which keeps their sharing."""
    roots = [term for inference in proof for term in (inference.conclusion, *inference.indices) if term]
    position = {term: index for index, term in enumerate(subterms(*roots))}
    terms = (
        {"op": term.op, "args": [position[arg] for arg in term.args]}
        | (term.binder._asdict() if term.binder else {})
        for term in position
    )
    nodes = (
        {
            "id": inference.id,
            "rule": inference.rule,
            "tier": tier(inference.rule),
            "category": CATEGORIES.get(inference.rule),
            "premises": inference.premises,
            "indices": [position[index] for index in inference.indices],
            "conclusion": inference.conclusion and position[inference.conclusion],
        }
        for inference in proof
    )
    yield f'{{"format": {DAG_FORMAT}'
    for key, rows in (("nodes", nodes), ("terms", terms)):  # row by row: there may be millions
        yield f', "{key}": ['
        yield from (", " * bool(number) + json.dumps(row) for number, row in enumerate(rows))
        yield "]"
    yield "}\n"


def to_dot(proof: Proof) -> Iterator[str]:
    yield "digraph proof {\n  node [shape=box];\n"
    for inference in proof:
        formula = show(inference.conclusion, _LABEL_PIECES) if inference.conclusion else ""
        label = json.dumps(f"{inference.rule}\n{formula}", ensure_ascii=False)
        yield f"  {inference.id} [label={label}];\n"
        yield from (f"  {premise} -> {inference.id};\n" for premise in dict.fromkeys(inference.premises))
    yield "}\n"
