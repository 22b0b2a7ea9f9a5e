import { InferenceSession } from 'twinfer';

import { photoTensor } from './photo_tensor.ts';

const SIDE = 224;
const ANSWERS = 5;

async function classify(model: File, classes: File, photo: File): Promise<string[]> {
  const names = JSON.parse(await classes.text()) as string[];
  const image = await photoTensor(photo, SIDE, SIDE);
  const session = await InferenceSession.create(model);
  try {
    const outputs = await session.run({ [session.inputNames[0]!]: image });
    const logits = Array.from(outputs[session.outputNames[0]!]!.data as Float32Array);
    const largest = Math.max(...logits);
    const odds = logits.map((logit) => Math.exp(logit - largest));
    const total = odds.reduce((sum, each) => sum + each);
    return odds
      .map((each, index) => ({ name: names[index] ?? `class ${index}`, chance: each / total }))
      .sort((a, b) => b.chance - a.chance)
      .slice(0, ANSWERS)
      .map(({ name, chance }) => `${name}: ${(100 * chance).toFixed(1)}%`);
  } finally {
    await session.release();
  }
}

const form = document.querySelector('form')!;
const preview = document.querySelector('img')!;
const answer = document.querySelector('output')!;

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const file = (name: string) => new FormData(form).get(name) as File;
  URL.revokeObjectURL(preview.src);
  preview.src = URL.createObjectURL(file('photo'));
  answer.value = 'Working…';
  try {
    answer.value = (await classify(file('model'), file('classes'), file('photo'))).join('\n');
  } catch (error) {
    answer.value = String(error);
  }
});
