"""Writes every case, and the bundles made of them. Run it through generate.sh."""

import argparse
from dataclasses import replace
from pathlib import Path

import onnx_node_tests
from bundles import bundle
from case import write_case
from families import (
    activations,
    attention,
    block_quantized,
    convolution,
    data_movement,
    dynamic_quantization,
    einsum,
    elementwise,
    graph_structure,
    half_floats,
    indexing,
    large,
    leniency,
    mathematics,
    matrix_products,
    microsoft,
    network_blocks,
    normalization,
    norms,
    old_opsets,
    pooling,
    qdq_layers,
    qdq_networks,
    qoperators,
    quantized,
    random_graphs,
    recurrent,
    reductions,
    resizing,
    sampling,
    spectra,
    transformers,
    transposed_convolution,
    traps,
)
from onnx_suite import write_suite

FAMILIES = {
    "activations": activations.cases,
    "attention": attention.cases,
    "block_quantized": block_quantized.cases,
    "convolution": convolution.cases,
    "data_movement": data_movement.cases,
    "dynamic_quantization": dynamic_quantization.cases,
    "einsum": einsum.cases,
    "elementwise": elementwise.cases,
    "graph_structure": graph_structure.cases,
    "half_floats": half_floats.cases,
    "indexing": indexing.cases,
    "large": large.cases,
    "leniency": leniency.cases,
    "mathematics": mathematics.cases,
    "matrix_products": matrix_products.cases,
    "microsoft": microsoft.cases,
    "network_blocks": network_blocks.cases,
    "normalization": normalization.cases,
    "norms": norms.cases,
    "old_opsets": old_opsets.cases,
    "pooling": pooling.cases,
    "qdq_layers": qdq_layers.cases,
    "qdq_networks": qdq_networks.cases,
    "qoperators": qoperators.cases,
    "quantized": quantized.cases,
    "random_graphs": random_graphs.cases,
    "recurrent": recurrent.cases,
    "reductions": reductions.cases,
    "resizing": resizing.cases,
    "sampling": sampling.cases,
    "spectra": spectra.cases,
    "transformers": transformers.cases,
    "transposed_convolution": transposed_convolution.cases,
    "traps": traps.cases,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    write_suite(folder / "onnx")
    families = {**FAMILIES, "onnx": lambda: onnx_node_tests.cases(folder / "onnx")}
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
