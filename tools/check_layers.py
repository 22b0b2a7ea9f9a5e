"""Checks that every include and import points one way. docs/architecture.md explains the layers."""

import os
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

PUBLIC_API = [
    "engine/api/twinfer.h",
    "engine/api/c/twinfer.h",
    "engine/api/experimental",
]

# What each folder may use besides itself. It may also use all that those folders may.
USES = {
    "engine/core": [],
    "engine/math": ["engine/core"],
    "engine/graph": ["engine/core"],
    "engine/ops": ["engine/graph", "engine/math"],
    "engine/onnx": ["engine/ops"],
    "engine/passes": ["engine/ops"],
    "engine/memory": ["engine/graph"],
    "engine/backends": ["engine/ops", "engine/memory"],
    "engine/backends/reference": ["engine/backends"],
    "engine/backends/external": ["engine/backends"],
    "engine/backends/cpu": ["engine/backends", "engine/passes"],
    "engine/compile": ["engine/backends", "engine/onnx", "engine/passes"],
    "engine/execute": ["engine/compile"],
    "engine/serve": ["engine/execute"],
    "engine/quantize": ["engine/execute"],
    "engine/api": [
        "engine/serve",
        "engine/quantize",
        "engine/backends/reference",
        "engine/backends/external",
        "engine/backends/cpu",
    ],
    "targets": ["engine/api"],
    "media": PUBLIC_API,
    "native/io": ["media"],
    "native/cli": ["native/io"],
    "native/python": PUBLIC_API,
    "web/bridge": PUBLIC_API,
    "web/embind": ["web/bridge", "media"],
    "native/node": ["web/bridge"],
    "web/src/core": [],
    "web/src/host": ["web/src/core"],
    "web/src/env": ["web/src/host", "package.json"],
    "web/src/worker": ["web/src/host"],
    "web/src/engine": ["web/src/worker"],
    "web/src/wasm": ["web/src/engine"],
    "web/src/addon": ["web/src/engine"],
    "web/src/client": ["web/src/wasm", "web/src/addon", "web/src/env"],
    "web/src/api": ["web/src/client"],
    "web/src/quantizer": ["web/src/api"],
    "web/src/media": ["web/src/api"],
    "web/src": ["web/src/quantizer", "web/src/media"],
    "web": ["web/src", "harness"],
    "harness": [],
    "bench": ["harness", "native/io"],
    "examples": [],
}

REFERENCE = re.compile(r"""^#include "(.+)"|(?:from|import) '(\.[^']+)';""", re.MULTILINE)


def is_within(file: str, place: str) -> bool:
    return file == place or file.startswith(place + "/")


def layer_of(file: str) -> str | None:
    return max((layer for layer in USES if is_within(file, layer)), key=len, default=None)


def may_use(layer: str, file: str) -> bool:
    return layer_of(file) == layer or any(
        may_use(other, file) if other in USES else is_within(file, other) for other in USES[layer]
    )


def references_of(file: str) -> list[str]:
    return [
        included or os.path.normpath(Path(file).parent / imported)
        for included, imported in REFERENCE.findall(Path(file).read_text())
    ]


def find_faults(files: set[str]) -> list[str]:
    graph = {
        file: [used for used in references_of(file) if used in files]
        for file in sorted(files)
        if file.endswith((".cc", ".h", ".ts"))
    }
    faults = [
        f"{file} may not use {used}"
        for file, references in graph.items()
        for used in references
        if (layer := layer_of(file)) and not may_use(layer, used)
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        faults.append("a cycle: " + " < ".join(error.args[1]))
    return faults


def main() -> int:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    faults = find_faults({file for file in listed.splitlines() if Path(file).is_file()})
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
