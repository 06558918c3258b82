"""Builds the shared library and the command into the wheel, and takes its version from git."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

PACKAGE = Path(__file__).resolve().parent
REPOSITORY = PACKAGE.parent
NATIVE = PACKAGE / "native"
COMMAND = REPOSITORY / "cmd" / "lacuna"


class Version(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["version"] = described_version()


def described_version() -> str:
    """Returns 1.2.3 at the tag v1.2.3, 1.2.3.post4+gabcdef0 four commits later, and else 0."""
    if not (REPOSITORY / ".git").exists():
        return "0"
    describe = ["git", "describe", "--tags", "--long", "--always", "--match", "v*"]
    described = subprocess.check_output(describe, cwd=REPOSITORY, text=True).strip()
    if not (parts := re.fullmatch(r"v(.+)-(\d+)-(g\w+)", described)):
        return f"0+g{described}"
    tag, commits, commit = parts.groups()
    return tag if commits == "0" else f"{tag}.post{commits}+{commit}"


class Binaries(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go") or not COMMAND.is_dir():
            raise RuntimeError("Building lacuna-sparse needs Go, a C compiler and the whole repository.")
        self.scratch = tempfile.TemporaryDirectory()
        scratch = Path(self.scratch.name)

        library = scratch / "liblacuna.so"
        go(NATIVE, "build", "-trimpath", "-ldflags=-s -w", "-buildmode=c-shared", "-o", str(library))
        if version == "editable":
            shutil.move(library, PACKAGE / "src" / "lacuna" / library.name)
        else:
            build_data["force_include"][str(library)] = f"lacuna/{library.name}"

        command = scratch / ("lacuna" + go(COMMAND, "env", "GOEXE"))
        go(COMMAND, "build", "-trimpath", "-ldflags=-s -w", "-o", str(command))
        build_data["shared_scripts"][str(command)] = command.name

        licences = scratch / "THIRD-PARTY-LICENSES.txt"
        licences.write_text(linked_licences(), encoding="utf-8")
        for file in (REPOSITORY / "LICENSE", licences):
            build_data["extra_metadata"][str(file)] = file.name

        # The library needs no Python, but a C library as new as this machine's.
        platforms = sorted(platform_tags(), key=lambda tag: tag.startswith("linux_"))
        build_data.update(pure_python=False, tag=f"py3-none-{platforms[0]}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def go(folder: Path, *arguments: str) -> str:
    environment = {**os.environ, "CGO_ENABLED": "1" if folder == NATIVE else "0"}
    return subprocess.check_output(["go", *arguments], cwd=folder, env=environment, text=True).strip()


def linked_licences() -> str:
    """Returns the licences of all that the binaries link, which ask to travel with them."""
    template = "{{with .Module}}{{if .Sum}}{{.Path}} {{.Dir}}{{end}}{{end}}"
    modules = {"Go " + go(NATIVE, "env", "GOROOT")}
    for folder in (NATIVE, COMMAND):
        modules.update(go(folder, "list", "-deps", "-f", template).splitlines())
    return "".join(
        f"==== {name}\n\n{file.read_text(encoding='utf-8')}\n\n"
        for name, root in sorted(module.split(" ", 1) for module in modules if module)
        for pattern in ("LICENSE*", "COPYING*")
        for file in sorted(Path(root).glob(pattern))
    )
