"""The child process of python.ts. Each line is a job, and is answered with its outputs' files."""

import json
import sys
from pathlib import Path

import numpy as np
import twinfer


def answer(job):
    options = twinfer.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    options.reproducible = job["arithmetic"] == "unfused"
    options.half = job["arithmetic"] == "half"
    options.seed = job["seed"]
    session = twinfer.InferenceSession(job["model"], options)
    assert session.arithmetic == job["arithmetic"], session.arithmetic
    names = [output.name for output in session.get_outputs()]
    results = []
    for sample, inputs in enumerate(job["samples"]):
        outputs = session.run(None, {name: np.load(file) for name, file in inputs})
        files = [str(Path(job["folder"], f"{sample}-{index}.npy")) for index in range(len(names))]
        for file, output in zip(files, outputs, strict=True):
            np.save(file, output)
        results.append(list(zip(names, files, strict=True)))
    return results


for line in sys.stdin:
    try:
        print(json.dumps(answer(json.loads(line))), flush=True)
    except Exception as error:
        print(json.dumps(repr(error)), flush=True)
