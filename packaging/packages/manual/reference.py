"""reference.py PROGRAM: prints docs/reference.md, from what the program says of itself."""

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

INTRODUCTION = """# Reference

`./dev reference` makes this page from the program. For the whole text, use `--help` for a command,
`peerproof describe` for a probe, a reporter or `profile`, and `peerproof explain` for a code."""


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) (?=[A-Z0-9`a-z])|: *(?:--set|peerproof run)", text.strip())[0]


class Program:
    def __init__(self, path: Path) -> None:
        self.path = path

    def says(self, *arguments: str) -> str:
        # A site's own plugins are no part of the reference.
        environment = {**os.environ, "PEERPROOF_CONFIG_DIR": "/nonexistent"}
        return subprocess.check_output([self.path, *arguments], env=environment, text=True)

    def commands(self) -> Iterator[str]:
        listing = self.says("--help").partition("Subcommands:")[2]
        for name, summary in re.findall(r"^  ([a-z-]+) +(.*)", listing, re.M):
            text = self.says(name, "--help")
            usage = text.partition("Usage: peerproof ")[2].splitlines()[0].replace(" [OPTIONS]", "")
            flags = re.findall(r"^  (?:-\w,)?(--(?!help|verbose)[a-z-]+)", text, re.M)
            yield f"- `{usage}`: {summary}." + (f" `{' '.join(flags)}`" if flags else "")

    def profiles(self) -> Iterator[str]:
        for file in sorted(self.path.parents[1].glob("share/peerproof/profiles/*.toml")):
            comment = itertools.takewhile(
                lambda line: line[:1] == "#", file.read_text().split("\n")
            )
            summary = first_sentence(" ".join(line[1:].strip() for line in comment))
            yield f"- `{file.stem}`: {summary.rstrip('.')}."

    def settings(self, name: str) -> list[str]:
        found = re.findall(r"^  (\S+)(?: = (.*))?\n      (.*)", self.says("describe", name), re.M)
        # The host gives these to every probe or reporter.
        common = () if name == "profile" else ("required", "timeout", "stall", "path")
        return [
            f"- `{key}{'' if default in ('', '[]', chr(34) * 2) else '=' + compact(default)}`: "
            + first_sentence(meaning)
            for key, default, meaning in found
            if key not in common
        ]

    def codes(self) -> Iterator[str]:
        found = re.findall(r"^(\S+\.\S+) +(\w+)", self.says("explain"), re.M)
        for severity in ("fault", "inconclusive", "warning", "note"):
            codes = sorted(code for code, own in found if own == severity)
            yield f"- **{severity}**: " + ", ".join(f"`{code}`" for code in codes)


def compact(value: str) -> str:
    """As `--set` takes it."""
    return value.strip("[]").replace('", "', ",").replace(", ", ",").strip('"').replace('"', "")


def sections(program: Program) -> Iterator[str]:
    yield INTRODUCTION
    yield "## Commands\n\n" + "\n".join(program.commands())
    yield "## Profiles\n\n" + "\n".join(program.profiles())
    yield "## Settings\n\n" + "\n".join(program.settings("profile"))
    yield "Every probe also has `required`, `timeout` and `stall`, and every reporter `path`."
    for name in re.findall(r"^(?:probe|reporter) +(\S+)", program.says("plugins"), re.M):
        if settings := program.settings(name):
            yield f"### {name}\n\n" + "\n".join(settings)
    yield "## Finding codes\n\nBy their usual severity:\n\n" + "\n".join(program.codes())


if __name__ == "__main__":
    print("\n\n".join(sections(Program(Path(sys.argv[1]).resolve()))))
