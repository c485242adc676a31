import re
import shlex

import pytest
from typer.main import get_command

from figbench.cli.app import app


def walk(command, path=()):
    yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from walk(each, (*path, name))


COMMANDS = dict(walk(get_command(app)))


@pytest.mark.parametrize("path", COMMANDS, ids=lambda path: " ".join(("figbench", *path)))
def test_help_ends_with_an_example_that_parses(cli, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    text = cli(*path, "--help")
    example = re.search(r"Example: figbench (.*)\n\Z", text)
    words = shlex.split(example[1].partition(" > ")[0])
    called = max((each for each in COMMANDS if [*each] == words[: len(each)]), key=len)
    assert called[: len(path)] == path
    assert not hasattr(COMMANDS[called], "commands")
    COMMANDS[called].make_context(called[-1], words[len(called) :])
    assert "..." not in text.partition("Commands:")[2], "a command's summary is cut short"
