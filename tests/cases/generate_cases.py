"""Writes every case, and the bundles made of them. Run it through generate.sh."""

import argparse
import importlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import onnx_node_tests
from bundles import bundle
from case import Case, write_case
from onnx_suite import write_suite

ENGINE_TESTS = Path(__file__).parent.parent / "engine"


def _families() -> dict[str, Callable[[], Iterable[Case]]]:
    """The function `cases` of each module in tests/engine that has one, by the module's name."""
    families = {}
    for file in sorted(ENGINE_TESTS.rglob("*.py"), key=lambda file: file.stem):
        if "\ndef cases(" in file.read_text():
            module = ".".join(file.relative_to(ENGINE_TESTS.parent).with_suffix("").parts)
            families[file.stem] = importlib.import_module(module).cases
    return families


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    write_suite(folder / "onnx")
    families = {**_families(), "onnx": lambda: onnx_node_tests.cases(folder / "onnx")}
    cases = [
        replace(case, name=f"{family}.{case.name}")
        for family, make_cases in families.items()
        for case in make_cases()
    ]
    for case in cases:
        write_case(folder / "single" / case.name, case)
    for case in bundle(cases):
        write_case(folder / "bundled" / case.name, case)


if __name__ == "__main__":
    main()
