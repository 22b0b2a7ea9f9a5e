// The outputs' fingerprints, with the command and the files that give them natively.
import { fingerprint, type InferenceSession } from 'twinfer';

import { inputFileNames, runCommand } from './command_line.ts';
import { button, downloadButton, element, figures } from './elements.ts';
import type { Model } from './model.ts';
import { toNpy, type Feeds } from './tensor_files.ts';

export function reproductionView(
  { file, externalData, session }: Model,
  feeds: Feeds,
  outputs: InferenceSession.ReturnType,
): Node[] {
  const fingerprints = figures(
    Object.fromEntries(Object.entries(outputs).map(([name, each]) => [name, fingerprint(each)])),
  );
  fingerprints.classList.add('fingerprints');
  const inputFiles = inputFileNames(Object.keys(feeds));
  const isUnfused = session.arithmetic === 'unfused';
  const command = runCommand(file.name, inputFiles, isUnfused);
  const machines = isUnfused ? 'any machine' : 'any CPU with fused multiply-add';
  return [
    element('div.reproduction', fingerprints, element('pre', command)),
    element(
      'div.row',
      button('Copy the command', () => void navigator.clipboard.writeText(command)),
      ...[file, ...externalData.map(({ data }) => data)].map((each) =>
        downloadButton(each.name, () => each),
      ),
      ...[...inputFiles].map(([input, name]) => downloadButton(name, () => toNpy(feeds[input]!))),
    ),
    element(
      'p.note',
      `A fingerprint is a hash of every bit of an output. Beside these files, the command prints the same one on ${machines}, unless the model draws random numbers.`,
    ),
  ];
}
