// What may come next in a typed line: a command, a flag, or one of a parameter's choices or real names.

const MAX_COMPLETIONS = 6;

/**
 * @param {Entry[]} catalogue
 * @param {string} text all that has been typed
 * @param {(line: string, param: string) => string[]} namesOf
 * @returns {{entry?: Entry, completions: Completion[]}} `entry` is the command whose name has been typed
 */
export function complete(catalogue, text, namesOf) {
  const typed = text.trimStart().toLowerCase();
  const named = catalogue.filter(({ name }) => typed.startsWith(`${name} `));
  const [entry] = named.sort((one, other) => other.name.length - one.name.length);
  const commands = catalogue
    .filter(({ name, allowed }) => allowed && typed.length > 1 && name.startsWith(typed))
    .map(({ name, description }) => ({ word: name, about: description, text: `${name} ` }));
  const rest = entry ? argumentsOf(entry, text, namesOf) : [];
  return { entry, completions: [...commands, ...rest].slice(0, MAX_COMPLETIONS) };
}

/**
 * @param {Entry} entry
 * @param {string} text
 * @param {(line: string, param: string) => string[]} namesOf
 */
function argumentsOf({ name, params, allowed }, text, namesOf) {
  const words = text.trimStart().slice(name.length).trimStart().split(/\s+/);
  const begun = words.pop() ?? "";
  const valued = (/** @type {string | undefined} */ word) =>
    params.find((param) => param.takes_value && word === `--${param.name}`);
  const given = words.filter((word, at) => !word.startsWith("--") && !valued(words[at - 1]));
  const awaited = valued(words.at(-1)) ?? params.filter((param) => param.positional)[given.length];
  const flags = params.filter((param) => !param.positional && !words.includes(`--${param.name}`));
  const before = text.slice(0, text.length - begun.length);
  // A flag that waits for its value would make the line a mistake.
  const line = valued(words.at(-1)) ? before.replace(/\S+\s+$/, "") : before;
  const valuesOf = (/** @type {Param} */ param) =>
    param.has_values && allowed ? namesOf(line, param.name) : param.choices;
  const candidates =
    awaited && !begun.startsWith("-")
      ? valuesOf(awaited).map((word) => ({ word, about: `<${awaited.name}>` }))
      : flags.map((param) => ({ word: `--${param.name}`, about: param.about }));
  return candidates
    .filter(({ word }) => word.toLowerCase().startsWith(begun.toLowerCase()))
    .map(({ word, about }) => ({
      word,
      about,
      text: `${before}${/[\s"']/.test(word) ? JSON.stringify(word) : word} `,
    }));
}
