import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer

import streamunits as su
from streamunits.cli.commands import app
from streamunits.corpora.folders import DIGITS
from streamunits.formats.lexicon import DATA, read_lexicon
from streamunits.training import Recipe
from tests import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def desk(tmp_path, monkeypatch, clips):
    """A folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name, own in {"recordings": clips[:8], "new-recordings": clips[8:11], "my-kaldi-directory": clips[:14]}.items():
        Path(name).mkdir()
        for said, samples in own:
            soundfile.write(f"{name}/{said.id}.wav", samples, 16_000)
    Path("my-kaldi-directory/wav.scp").write_text("".join(f"{said.id} {said.id}.wav\n" for said, _ in clips[:14]))
    shutil.copy(DATA / "demo" / "text", "my-kaldi-directory")
    Path("lexicon.txt").write_text(
        "".join(f"{word} {' '.join(own[0])}\n" for word, own in read_lexicon(words=DIGITS).items())
    )
    for name in ("day.wav", "recording.flac"):
        soundfile.write(name, np.concatenate([np.pad(samples, (0, 8000)) for _, samples in clips[:6]]), 16_000)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(desk, capsys, page):
    exec("\n".join(examples(page, "python")), {})
    assert "[" in capsys.readouterr().out


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "sh")])
def test_the_shell_examples_run(desk, page):
    for file in examples(page, "toml") + [own for own in examples(page, "python") if re.match(r"# \w+\.py\n", own)]:
        Path(file.split()[1]).write_text(file, "utf-8")
    # The README's two commands are the ones that .ci/run calls.
    script = re.sub(r"uv run (streamunits demo|pytest).*|uv run ", "", "\n".join(examples(page, "sh")))
    for program in ("sox", "flite"):
        if f"{program} " in script and not shutil.which(program):
            pytest.skip(f"needs the program {program}")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ended = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], env=os.environ | path, capture_output=True, text=True
    )
    assert ended.returncode == 0 and "skipped" not in ended.stderr, ended.stderr


@pytest.mark.parametrize("page", PAGES)
def test_every_example_is_of_a_kind_that_is_run_and_every_link_leads_somewhere(page):
    text = (ROOT / page).read_text("utf-8")
    assert set(re.findall(r"^```(\w*)", text, re.MULTILINE)[::2]) <= {"sh", "toml", "python", "text"}
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = (ROOT / page).parent / file if file else ROOT / page
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8", "replace"), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
            file
        )


def test_every_option_that_the_docs_name_exists():
    commands = typer.main.get_command(app).commands.values()
    options = {
        name for command in commands for option in command.params for name in option.opts + option.secondary_opts
    }
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        named = set(re.findall(r"(?<![\w|-])--[a-z][a-z-]+", page.read_text("utf-8")))
        of_simulations = {"--only", "--music", "--orders", "--fit"}
        assert named <= options | of_simulations | {"--help", "--extra", "--group", "--all-extras"}, page


def test_the_commands_defaults_are_the_librarys():
    commands = typer.main.get_command(app).commands
    renamed = {"units": "n_units", "buffer": "buffer_size", "copies": "augmented_copies", "mpe": "mpe_iterations"}
    for name, library in (("learn", su.Learner), ("train", Recipe)):
        defaults = {renamed.get(option.name, option.name): option.default for option in commands[name].params}
        for setting in inspect.signature(library).parameters.values():
            for_tests = setting.name in ("temperature", "lapse", "smoothing", "blur")  # `learn` gives no test
            for_tests |= setting.name.startswith("referent_")  # and leaves these to `--human`
            assert for_tests or setting.name == "front_end" or defaults[setting.name] == setting.default
