"""The commands that look after the tools: `doctor` and `install-verus`."""

from typing import Annotated

import typer

from vcot_lift.cli.common import JsonOption, VerusOption, print_json, progress
from vcot_lift.errors import ToolFailure


def doctor(verus: VerusOption = None, as_json: JsonOption = False) -> None:
    """Show which Verus and Z3 are found, and try them."""
    from dataclasses import asdict

    from vcot_lift.doctor import examine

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


def install_verus(
    release: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="The release to install. By default, the one we test with."),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="A mirror of the official releases.")
    ] = None,
    sha256: Annotated[
        str | None, typer.Option(metavar="HEX", help="Refuse an archive with any other checksum.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Download an official Verus release and try it. Later commands find it."""
    from dataclasses import asdict

    from vcot_lift.toolchain import install

    with progress("Downloading and trying Verus"):
        installed = install.install_verus(release, source=source, sha256=sha256)
    if as_json:
        print_json(asdict(installed))
    else:
        print(f"Installed Verus {installed.version} as {installed.path}")
