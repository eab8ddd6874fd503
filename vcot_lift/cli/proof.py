"""The command `proof`."""

from pathlib import Path
from typing import Annotated

import typer

from vcot_lift.cli.common import JsonOption, TimeoutOption, print_json, progress
from vcot_lift.errors import BadInput


def proof(
    file: Annotated[
        Path, typer.Argument(help="A Z3 proof, or an unsatisfiable SMT-LIB script.", show_default=False)
    ],
    dag: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the dependency graph to a .json or .dot file.")
    ] = None,
    z3: Annotated[Path | None, typer.Option(metavar="PATH", help="The Z3 to run on a script.")] = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count the rules of a Z3 proof, and write its graph."""
    from dataclasses import asdict

    from vcot_lift.outputs import Inputs
    from vcot_lift.solve import dag as graph
    from vcot_lift.solve.load import read_proof_file
    from vcot_lift.solve.rules import CATEGORIES, tier

    writers = {".json": graph.to_json, ".dot": graph.to_dot, ".gv": graph.to_dot}
    if dag and dag.suffix not in writers:
        raise BadInput("--dag must name a file that ends in .json or .dot")
    inputs = Inputs([file] if dag else [])
    inputs.check(dag)
    with progress(f"Reading {file}"):
        inferences = read_proof_file(file, z3=z3, timeout=timeout)
        statistics = graph.statistics(inferences)
        if dag:
            inputs.write(dag, map(str.encode, writers[dag.suffix](inferences)))
    if as_json:
        print_json(asdict(statistics))
        return
    print(f"{statistics.inferences} inferences, {statistics.dependencies} edges, depth {statistics.depth}\n")
    print(f"{'rule':<16} {'count':>8}  {'tier':<8} category")
    for rule, count in statistics.rules.items():
        print(f"{rule:<16} {count:>8}  {tier(rule):<8} {CATEGORIES.get(rule, '')}".rstrip())
