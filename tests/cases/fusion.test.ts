// The cases that stand for a fusion do reach it. Otherwise they would pass without testing it.
import path from 'node:path';

import { expect, test } from 'vitest';

import { CASES_FOLDER, readCase } from '../../harness/case_folder.ts';
import { cliTarget, NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import { runSamples, type Backend } from '../targets/equality/runners/target.ts';

const target = cliTarget({ name: 'native', cli: NATIVE_CLI });

async function operatorsRun(name: string, backend: Backend): Promise<string[]> {
  const testCase = readCase(path.join(CASES_FOLDER, 'single', name));
  const run = {
    target,
    testCase,
    backend,
    arithmetic: 'unfused',
    threads: 1,
    traced: true,
  } as const;
  return (await runSamples(run)).flatMap(({ steps }) => steps.map(({ op }) => op));
}

test.for([
  ['activations.longhand_gelu', ['Div', 'Erf', 'Add']],
  ['activations.gelu_in_other_orders', ['Erf']],
  ['activations.longhand_hard_swish', ['Clip', 'Div', 'Add']],
  ['activations.hard_swish_from_hard_sigmoid', ['HardSigmoid']],
  ['activations.silu', ['Sigmoid']],
  ['attention.encoder', ['Softmax', 'Transpose', 'ReduceMean', 'Erf']],
  ['attention.across_two_lengths', ['Softmax', 'Transpose']],
  ['attention.guarded_against_rows_that_see_nothing', ['Softmax', 'IsNaN']],
  ['attention.heads_folded_into_the_batch', ['Softmax', 'Concat']],
  ['attention.scores_hidden_by_where', ['Softmax']],
  ['attention.one_projection_split_in_three', ['Softmax']],
  ['graph_structure.nodes_out_of_order', ['Relu', 'Erf', 'ReduceMean']],
  ['graph_structure.initializers_listed_as_inputs', ['Relu', 'Erf', 'ReduceMean']],
  ['half_floats.attention_with_loud_scores', ['Softmax']],
  ['half_floats.convolutions', ['Relu', 'Add']],
  ['half_floats.embeddings_and_dense_layers', ['Tanh']],
  ['half_floats.longhand_gelus', ['Erf', 'Tanh', 'Pow']],
  ['half_floats.layer_norm_with_an_outlier', ['ReduceMean']],
  ['half_floats.rms_norm_between_idle_casts', ['ReduceMean']],
  ['large.attention', ['Softmax']],
  ['large.winograd', ['Add', 'Relu']],
  ['microsoft.attention_of_an_encoder', ['Softmax', 'Transpose']],
  ['microsoft.fused_conv', ['Add', 'Relu', 'Clip']],
  ['network_blocks.channels_last_edges', ['Transpose']],
  ['network_blocks.inverted_residual', ['Clip', 'Add']],
  ['network_blocks.resnet', ['Relu', 'Add']],
  ['old_opsets.paddle_recognizer', ['Clip', 'Add', 'Relu', 'HardSigmoid', 'ReduceMean']],
  ['old_opsets.pytorch_encoder', ['Softmax', 'Transpose', 'ReduceMean', 'Erf']],
  ['transformers.grouped_decoder_step', ['Softmax']],
  ['transformers.self_attention', ['Softmax', 'Transpose']],
  ['transformers.windows_and_counts_of_keys', ['Softmax']],
] as const)('%s runs no %j of its own', async ([name, absorbed]) => {
  const among = (operators: string[]) => absorbed.filter((op) => operators.includes(op));
  expect(among(await operatorsRun(name, 'reference'))).toEqual(absorbed);
  expect(among(await operatorsRun(name, 'cpu'))).toEqual([]);
});
