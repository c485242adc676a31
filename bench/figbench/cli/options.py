"""Options that commands in more than one file share."""

from typing import Annotated

import typer

Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
