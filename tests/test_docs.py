"""Run every example in the manual, and check its links and the options that it names."""

import inspect
import os
import re
import shlex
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

# A block that begins with a file's name is the text of that file.
FILE_NAME = re.compile(r"# (\S+\.(?:py|toml))\n")
# A command with no pipe, redirection, variable or wildcard needs no shell, and so no new Python process either.
PLAIN_COMMAND = re.compile(r"^streamunits ([^\n|&;<>$`*?\\]*)$", re.MULTILINE)


def examples(page):
    """Return the language and the text of each block that can be run."""
    return re.findall(r"```(sh|python|toml)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def write_kaldi_directory(folder, clips):
    folder.mkdir(parents=True)
    for said, samples in clips:
        soundfile.write(folder / f"{said.id}.wav", samples, 16_000)
    (folder / "wav.scp").write_text("".join(f"{said.id} {said.id}.wav\n" for said, _ in clips))
    shutil.copy(DATA / "demo" / "text", folder)


@pytest.fixture
def desk(tmp_path, monkeypatch, clips):
    """A working folder with the files that the examples name, each as short as its examples allow."""
    monkeypatch.chdir(tmp_path)
    for name, own in {"recordings": clips[:5], "new-recordings": clips[5:7]}.items():
        Path(name).mkdir()
        for said, samples in own:
            soundfile.write(f"{name}/{said.id}.wav", samples, 16_000)
    write_kaldi_directory(Path("my-kaldi-directory"), clips[:8])
    write_kaldi_directory(Path("streamunits/data/demo"), clips[:16])
    Path("lexicon.txt").write_text(
        "".join(f"{word} {' '.join(own[0])}\n" for word, own in read_lexicon(words=DIGITS).items())
    )
    for name in ("day.wav", "recording.flac"):
        soundfile.write(name, np.concatenate([np.pad(samples, (0, 8000)) for _, samples in clips[:4]]), 16_000)


def in_bash(script):
    """Return the exit status and standard error of a script, as the `run` fixture does for one command."""
    for program in ("sox", "flite"):
        if f"{program} " in script and not shutil.which(program):
            pytest.skip(f"needs the program {program}")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ended = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=os.environ | path, capture_output=True, text=True
    )
    return ended.returncode, ended.stderr


def run_shell_example(text, run):
    """Run the plain `streamunits` commands in this process, and each stretch between them in a shell of its own."""
    # The README's demo and tests are the commands that .ci/run calls.
    script = re.sub(r"uv run (streamunits demo|pytest).*|uv run ", "", text.replace("\\\n", " "))
    for place, part in enumerate(PLAIN_COMMAND.split(script)):
        if part.strip():
            status, errors = run(*shlex.split(part, comments=True)) if place % 2 else in_bash(part)
            assert status == 0 and "skipped" not in errors, f"{part}\n{errors}"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_run_in_order(desk, run, capsys, page):
    variables = {}
    for _, text in examples(page):
        if name := FILE_NAME.match(text):
            Path(name[1]).write_text(text, "utf-8")
    for language, text in examples(page):
        if language == "sh":
            run_shell_example(text, run)
        elif not FILE_NAME.match(text):
            assert language == "python", f"the first line must name the file:\n{text}"
            capsys.readouterr()
            exec(text, variables)
            assert "print(" not in text or capsys.readouterr().out.strip(), text
    if page == "docs/tutorial.md":
        assert Path("curve.png").exists() and len(variables["errors"]) > 1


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
