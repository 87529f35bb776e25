/** Splits a line from upsd into words. Quotes group, and a backslash makes the next character literal. */
export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quoted = false;
  for (let index = 0; index < line.length; index += 1) {
    const char = line.charAt(index);
    if (char === '"') {
      quoted = !quoted;
      word ??= "";
    } else if (quoted || !/\s/.test(char)) {
      if (char === "\\") index += 1;
      word = (word ?? "") + line.charAt(index);
    } else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  // A line that ends inside quotes was cut off, and half of "OL OB" is another status.
  return word === undefined || quoted ? words : [...words, word];
}

export const quoteWord = (word: string): string =>
  /^[\w.-]+$/.test(word) ? word : `"${word.replace(/[\r\n]/g, " ").replace(/["\\#]/g, "\\$&")}"`;
