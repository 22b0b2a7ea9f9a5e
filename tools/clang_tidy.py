"""Runs clang-tidy on source files, and skips each one that passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Compilation:
    source: Path
    directory: str
    compiler: str
    flags: list[str]


def output_of(command: list[str], directory: str = ".") -> str:
    return subprocess.run(
        command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def sources_in(file: Path) -> list[Path]:
    """Files that are compiled together are checked apart, which shows a missing include."""
    if file.parent.name != "Unity":
        return [file.resolve()]
    return [Path(name).resolve() for name in re.findall('#include "(.+)"', file.read_text())]


def read_compilations(build_folders: list[Path]) -> dict[Path, Compilation]:
    """How each file is compiled, by the first build that has it."""
    compilations: dict[Path, Compilation] = {}
    for folder in build_folders:
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            compiler, *arguments = shlex.split(entry["command"])
            flags = arguments[: arguments.index("-o")]
            if "-Winvalid-pch" in flags:  # Clang cannot read GCC's precompiled headers.
                flags = flags[: flags.index("-Winvalid-pch")]
            for source in sources_in(Path(entry["file"])):
                compilations.setdefault(
                    source, Compilation(source, entry["directory"], compiler, flags)
                )
    return compilations


@functools.cache
def target_flags(compiler: str) -> list[str]:
    """What makes clang see the machine and the system headers that `compiler` sees."""
    if Path(compiler).name == "em++":
        return shlex.split(output_of([compiler, "-fwasm-exceptions", "--cflags"]))
    libgcc = Path(output_of([compiler, "-print-libgcc-file-name"]).strip())
    target = output_of([compiler, "-dumpmachine"]).strip()
    return ["--no-default-config", f"--target={target}", f"--gcc-install-dir={libgcc.parent}"]


@functools.cache
def file_digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_digest(compilation: Compilation, tidy_version: str) -> str:
    """Stands for all that a verdict depends on, apart from where the checkout is."""
    rule = output_of(
        [compilation.compiler, *compilation.flags, "-M", str(compilation.source)],
        compilation.directory,
    )
    included = shlex.split(rule.replace("\\\n", " "))[1:]
    digest = hashlib.sha256(tidy_version.encode())
    digest.update(shlex.join(compilation.flags).replace(str(ROOT), "").encode())
    for path in [ROOT / ".clang-tidy", Path(__file__), *map(Path, included)]:
        digest.update(file_digest(compilation.directory / path))
    return digest.hexdigest()


def check(compilation: Compilation, tidy: str, tidy_version: str, cache: Path) -> bool:
    try:
        passed_before = cache / inputs_digest(compilation, tidy_version)
    except subprocess.CalledProcessError:
        return False  # The compiler has said why.
    if passed_before.exists():
        return True
    # Warnings are the compilers' job, and clang does not know all of GCC's flags.
    flags = [*target_flags(compilation.compiler), *compilation.flags, "-w"]
    gcc_passes = ("-fno-tree-", "-fno-schedule-", "-fsched", "-fno-peephole")
    flags = [flag for flag in flags if flag != "-Werror" and not flag.startswith(gcc_passes)]
    result = subprocess.run(
        [tidy, "--quiet", str(compilation.source), "--", *flags],
        cwd=compilation.directory,
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    passed_before.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", required=True, help="the program")
    parser.add_argument("--cache", required=True, type=Path, help="a folder for past verdicts")
    parser.add_argument("--build", required=True, type=Path, action="append", help="a build folder")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()

    compilations = read_compilations(options.build)
    sources = [source.resolve() for source in options.sources]
    unbuilt = [source for source in sources if source not in compilations]
    for source in unbuilt:
        print(f"{source}: no build compiles this file")

    options.cache.mkdir(parents=True, exist_ok=True)
    run = functools.partial(
        check,
        tidy=options.clang_tidy,
        tidy_version=output_of([options.clang_tidy, "--version"]),
        cache=options.cache,
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(run, [compilations[s] for s in sources if s in compilations]))
    return 0 if all(verdicts) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
