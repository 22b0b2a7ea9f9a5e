// The CLI command that repeats a run, for bash or zsh.

function quoted(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  const escaped = word
    .replaceAll("'", "'\\''")
    // Pasted as they are, these would be keys for the terminal.
    .replace(/\p{Cc}/gu, (control) => {
      const bytes = Array.from(new TextEncoder().encode(control), (byte) => byte.toString(8));
      return `'$'\\${bytes.join('\\')}''`;
    });
  return `'${escaped}'`;
}

/** A name that browsers and file systems leave as it is. */
export function plainFileName(name: string): string {
  return name.replace(/[^\w-]|^-/g, '_').slice(0, 100) || '_';
}

/** A .npy file's name for each input. They differ even where letter case does not count. */
export function inputFileNames(inputs: readonly string[]): Map<string, string> {
  const stems = inputs.map(plainFileName);
  const clash = new Set(stems.map((stem) => stem.toLowerCase())).size < stems.length;
  return new Map(
    inputs.map((input, index) => [input, `${stems[index]}${clash ? `-${index + 1}` : ''}.npy`]),
  );
}

export function runCommand(
  model: string,
  inputFiles: ReadonlyMap<string, string>,
  reproducible: boolean,
): string {
  const inputs = [...inputFiles].flatMap(([name, file]) =>
    name.startsWith('-') ? [`--input=${name}=${file}`] : ['--input', `${name}=${file}`],
  );
  const words = ['twinfer', 'run', model.startsWith('-') ? `./${model}` : model, ...inputs];
  return [...words, ...(reproducible ? ['--reproducible'] : [])].map(quoted).join(' ');
}
