import { yaml } from "@codemirror/lang-yaml";
import { Compartment, EditorState, type Extension } from "@codemirror/state";

/** Far past the nesting that the engine accepts, and well inside the highlighter's stack. */
const MOST_LEVELS = 400;

/** A longer text would have to be searched for such nesting at each keystroke. */
const MOST_CHARACTERS = 500_000;

const YAML = yaml();
const PLAIN: Extension = [];
const language = new Compartment();

/** A level of nesting takes an open bracket, or at least one more blank on its line. */
function mayBeTooDeep(lines: Iterable<string>): boolean {
  let brackets = 0;
  for (const line of lines) {
    let blanks = 0;
    for (const character of line) {
      if (character === " " || character === "\t") blanks++;
      else if (character === "[" || character === "{") brackets++;
      else if (character === "]" || character === "}") brackets = Math.max(0, brackets - 1);
      if (brackets + blanks > MOST_LEVELS) return true;
    }
  }
  return false;
}

/** YAML, or plain text while it is very long, or nested so deeply that highlighting it would crash. */
export const yamlUnlessTooDeep: Extension = [
  language.of(YAML),
  EditorState.transactionExtender.of(({ docChanged, newDoc, startState }) => {
    if (!docChanged) return null;
    const wanted = newDoc.length > MOST_CHARACTERS || mayBeTooDeep(newDoc.iterLines()) ? PLAIN : YAML;
    return language.get(startState) === wanted ? null : { effects: language.reconfigure(wanted) };
  }),
];
