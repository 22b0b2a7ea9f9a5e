"""Prints as JSON the SNR of a quantized model's output in twinfer, and in onnxruntime.

Usage: both_engines.py FLOAT_MODEL QUANTIZED_MODEL INPUT TWINFER_OUTPUT
"""

import json
import sys

import numpy as np
import onnxruntime

if __name__ == "__main__":
    *models, inputs, twinfer_output = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [onnxruntime.InferenceSession(model, options) for model in models]
    feeds = {sessions[0].get_inputs()[0].name: np.load(inputs)}
    expected, in_onnxruntime = (session.run(None, feeds)[0] for session in sessions)
    noises = [np.sum((each - expected) ** 2) for each in (np.load(twinfer_output), in_onnxruntime)]
    print(json.dumps([float(10 * np.log10(np.sum(expected**2) / noise)) for noise in noises]))
