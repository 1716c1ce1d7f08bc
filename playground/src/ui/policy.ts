import { EditorView } from "@codemirror/view";
import type { Verdicts } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import type { PolicyScene } from "../scene.ts";
import { badge, byId, h, onClick, present } from "./dom.ts";
import { editable, goTo, mark, replaceText, textOf } from "./editor.ts";
import { live } from "./live.ts";
import { copy } from "./toast.ts";
import { summary, table } from "./verdict-table.ts";

export type Pane = "policies" | "topics";

export class PolicyPanel {
  readonly refresh: () => void;
  #editors: Record<Pane, EditorView>;
  #namespace = byId<HTMLInputElement>("namespace");
  #verdicts: Verdicts | undefined;

  constructor(runner: Runner) {
    this.refresh = live(byId("policy"), {
      texts: () => Object.values(this.#editors).map(textOf),
      calculate: () => runner.run("check", { ...this.scene, namespace: this.scene.namespace || null }),
      show: (verdicts) => {
        const jump = (file: string | undefined, line: number) =>
          goTo(this.#editors[file === "policies.yaml" ? "policies" : "topics"], line);
        this.#keep(verdicts);
        byId("policy-summary").replaceChildren(...present(summary(verdicts)));
        byId("verdicts").replaceChildren(...present(table(verdicts, jump)));
      },
      fail: (message) => {
        this.#keep(undefined);
        byId("policy-summary").replaceChildren(badge("error", "No result"));
        byId("verdicts").replaceChildren(h("p", { class: "empty" }, message));
      },
    });
    const editor = (pane: Pane, label: string, kind: string) =>
      new EditorView({ parent: byId(pane), extensions: editable(label, `Paste ${kind} resources here`, this.refresh) });
    this.#editors = {
      policies: editor("policies", "Policies", "KafkaTopicPolicy"),
      topics: editor("topics", "Topics", "KafkaTopic"),
    };
    this.#namespace.addEventListener("input", this.refresh);
    onClick("copy-verdicts", () => copy(JSON.stringify(this.#verdicts, null, 2)));
  }

  get scene(): PolicyScene {
    return {
      tool: "policy",
      policies: textOf(this.#editors.policies),
      topics: textOf(this.#editors.topics),
      namespace: this.#namespace.value.trim(),
    };
  }

  set scene(scene: PolicyScene) {
    this.#namespace.value = scene.namespace;
    this.open("policies", scene.policies);
    this.open("topics", scene.topics);
  }

  open(pane: Pane, text: string): void {
    replaceText(this.#editors[pane], text);
    this.#editors[pane].scrollDOM.scrollTop = 0;
    this.refresh();
  }

  /** Adds a policy that uses a module, unless one names it already. Tells whether it did. */
  adopt(file: string, digest: string): boolean {
    const { policies, topics } = this.scene;
    if (policies.includes(`file:${file}`) || policies.includes(digest)) return false;
    const label = (pattern: RegExp) => pattern.exec(`${policies}\n${topics}`)?.[1];
    const cluster = label(/strimzi\.io\/cluster"?: *["']?([\w.-]+)/) ?? "my-cluster";
    const namespace = label(/strimzi\.io\/cluster-namespace"?: *["']?([\w-]+)/) ?? "kafka";
    const policy = [
      "apiVersion: kafka.strimzi.io/v1",
      "kind: KafkaTopicPolicy",
      "metadata:",
      `  name: module-${digest.slice(0, 8)}`,
      `  namespace: ${namespace}`,
      `  labels: {strimzi.io/cluster: ${cluster}}`,
      "spec:",
      '  namespaces: ["*"]',
      "  modules:",
      "    - name: own",
      `      source: file:${file}`,
      "      settings: {} # what the module expects, as in its cases.yaml",
    ];
    const editor = this.#editors.policies;
    replaceText(editor, `${[...(policies.trim() ? [policies.trimEnd(), "---"] : []), ...policy].join("\n")}\n`);
    goTo(editor, editor.state.doc.lines - 1);
    return true;
  }

  #keep(verdicts: Verdicts | undefined): void {
    this.#verdicts = verdicts;
    byId<HTMLButtonElement>("copy-verdicts").disabled = !verdicts;
    for (const [pane, editor] of Object.entries(this.#editors)) {
      mark(editor, verdicts?.diagnostics.filter(({ file }) => file === `${pane}.yaml`) ?? []);
    }
  }
}
