import inspect
import re
from pathlib import Path

import typer

import streamunits as su
from streamunits.cli.commands import app
from streamunits.training import Recipe

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run(capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert "['a', 'b', 'c', 'd']" in capsys.readouterr().out


def test_every_option_that_the_docs_name_exists():
    commands = typer.main.get_command(app).commands.values()
    options = {
        name for command in commands for option in command.params for name in option.opts + option.secondary_opts
    }
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        named = set(re.findall(r"(?<![\w|-])--[a-z][a-z-]+", page.read_text("utf-8")))
        assert named <= options | {"--help", "--extra", "--group"}, page


def test_the_commands_defaults_are_the_librarys():
    commands = typer.main.get_command(app).commands
    renamed = {"units": "n_units", "buffer": "buffer_size", "copies": "augmented_copies", "mpe": "mpe_iterations"}
    for name, library in (("learn", su.Learner), ("train", Recipe)):
        defaults = {renamed.get(option.name, option.name): option.default for option in commands[name].params}
        for setting in inspect.signature(library).parameters.values():
            assert setting.name in ("front_end", "temperature") or defaults[setting.name] == setting.default
