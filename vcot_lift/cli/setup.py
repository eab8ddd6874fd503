"""The commands that look after the tools: `doctor` and `install-verus`."""

import typer

from vcot_lift.cli.common import JsonOption, VerusOption, print_json
from vcot_lift.errors import ToolFailure


def doctor(verus: VerusOption = None, as_json: JsonOption = False) -> None:
    """Show which Verus and Z3 are found, and try them."""
    from dataclasses import asdict

    from vcot_lift.verus.doctor import examine

    findings = examine(verus)
    if as_json:
        print_json(asdict(findings))
    else:
        print(f"vcot-lift  {findings.version}")
        for name, tool in (("Verus", findings.verus), ("Z3", findings.z3)):
            print(f"{name:<9}  {tool.problem or f'{tool.version}  {tool.path}'}")
        print(f"cache      {findings.cache}")
    if not findings.usable:
        raise typer.Exit(ToolFailure.exit_code)
