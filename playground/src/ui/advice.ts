// The engine's advice names the flags of the command line. Here they are controls.

import { button, byId, type Child, h } from "./dom.ts";

/** The id and the label of each flag's control. */
const CONTROLS: Record<string, [string, string]> = {
  "-n": ["namespace", "Default namespace"],
  "--cluster-namespace": ["cluster-namespace", "Cluster namespace"],
  "--operator-namespace": ["operator-namespace", "Operator namespace"],
  "--watch": ["watch", "Watched namespaces"],
  "--allow-empty": ["allow-empty", "Allow no topics"],
  "--users": ["users", "Take users"],
  "--apply-suggestions": ["apply-suggestions", "Apply suggestions"],
  "--patch": ["patch", "Treat as a patch"],
  "--option node-pools=elsewhere": ["pools-elsewhere", "Node pools are elsewhere"],
  "--module": ["show-modules", "Modules"],
};

/** Only where advice puts one, so that a name which looks like a flag stays as it is. */
const FLAG = new RegExp(`(?<=^|use |with |\\()(${Object.keys(CONTROLS).join("|")})(?![\\w-])`);

const REWORDINGS: [RegExp, string][] = [
  [/\bpass (?=-[-n])/g, "use "],
  [/(-n) NAMESPACE|(--watch) '\*'|(--[a-z-]+) \(STRIMZI_\w+\)|`convert-file (--apply-suggestions)`/g, "$1$2$3$4"],
  [/(use --cluster-namespace) (\S+)$/gm, "$1 to say so"],
  [
    /, as in `helm template CHART \| topickeeper check -`, and leave it out here with --exclude/g,
    ", and paste the result",
  ],
];

/** Alternately text and flags. */
function parts(text: string): string[] {
  return REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), text).split(FLAG);
}

export function inPageWords(text: string): string {
  return parts(text)
    .map((part, index) => (index % 2 ? `“${CONTROLS[part]?.[1]}”` : part))
    .join("");
}

/** Sets the words between backticks as code, and turns flags into links to their controls. */
export function prose(text: string): Child[] {
  return parts(text).flatMap((part, index) => {
    const control = index % 2 ? CONTROLS[part] : undefined;
    if (!control) return part.split(/`([^`\n]+)`/).map((words, at) => (at % 2 ? h("code", {}, words) : words));
    const [id, label] = control;
    return button(label, { class: "link" }, () => byId(id).focus({ focusVisible: true } as FocusOptions));
  });
}
