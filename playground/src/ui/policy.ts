import { EditorView } from "@codemirror/view";
import type { Checked, CheckInput, Operator } from "../protocol.ts";
import type { Runner } from "../runner.ts";
import type { PolicyScene } from "../scene.ts";
import { byId, type Child, fill, onClick } from "./dom.ts";
import { editable, goTo, mark, replaceText, textOf } from "./editor.ts";
import { FilePane } from "./file-pane.ts";
import { noResult, type Places } from "./findings.ts";
import { live } from "./live.ts";
import { Settings } from "./settings.ts";
import { copy } from "./toast.ts";
import { summary, table } from "./verdict-table.ts";

const PANES = ["policies", "topics"] as const;

export type Pane = (typeof PANES)[number];
type Assumptions = Omit<PolicyScene, "tool" | Pane>;

export class PolicyPanel {
  readonly refresh: () => void;
  readonly panes: Record<Pane, FilePane>;
  #runner: Runner;
  #assumptions: Settings<Assumptions>;
  #checked: Checked | undefined;

  constructor(runner: Runner, onEdit: () => void) {
    this.#runner = runner;
    this.refresh = live(byId("policy"), {
      editors: () => PANES.map((pane) => this.panes[pane].files),
      calculate: () => this.check(),
      show: (checked) => {
        const places = this.#places();
        this.#draw(checked, summary(checked), table(checked, places));
      },
      fail: (message) => this.#draw(undefined, ...noResult(message, this.refresh)),
    });
    const edited = () => {
      this.refresh();
      onEdit();
    };
    const pane = (id: Pane, label: string, kind: string) => {
      const editor = editable(label, `Paste ${kind} resources here`, runner);
      // An editor takes no change while it tells of one.
      const events = { edited, turned: () => queueMicrotask(() => this.#mark()) };
      return new FilePane(id, (files) => new EditorView({ parent: byId(id), extensions: [files, editor] }), events);
    };
    this.panes = {
      policies: pane("policies", "Policies", "KafkaTopicPolicy"),
      topics: pane("topics", "Topics", "KafkaTopic, KafkaUser and KafkaTopicGrant"),
    };
    this.#assumptions = new Settings<Assumptions>(
      {
        namespace: "namespace",
        clusterNamespace: "cluster-namespace",
        operatorNamespace: "operator-namespace",
        watch: "watch",
        allowEmpty: "allow-empty",
        users: "users",
      },
      edited,
    );
    onClick("copy-verdicts", () => copy(JSON.stringify(this.#checked?.verdicts, null, 2)));
  }

  get scene(): PolicyScene {
    const { policies, topics } = this.panes;
    return { tool: "policy", policies: policies.files, topics: topics.files, ...this.#assumptions.values };
  }

  set scene(scene: PolicyScene) {
    this.#assumptions.values = scene;
    for (const pane of PANES) this.panes[pane].open(scene[pane]);
  }

  check(): Promise<Checked> {
    const { namespace, clusterNamespace, operatorNamespace, watch, allowEmpty, users } = this.#assumptions.values;
    const input: CheckInput = {
      files: this.#files().map(({ file, name }) => ({ ...file, name })),
      namespace: namespace || null,
      clusterNamespace: clusterNamespace || null,
      operatorNamespace: operatorNamespace || null,
      watch: watch || null,
      allowEmpty,
      users,
    };
    return this.#runner.run("check", input);
  }

  addPolicies(documents: string[]): void {
    const { view } = this.panes.policies;
    const before = textOf(view).trimEnd();
    replaceText(view, `${[...(before ? [before] : []), ...documents].join("\n---\n")}\n`);
    goTo(view, view.state.doc.lines - 1);
  }

  /** Each with its name in the run. If both editors have one name, their files go in two folders. */
  #files() {
    const all = PANES.flatMap((pane) =>
      this.panes[pane].files.map((file, index) => ({ pane, index, file, name: file.name || `${pane}.yaml` })),
    );
    const hasClash = new Set(all.map(({ name }) => name)).size < all.length;
    return hasClash ? all.map((one) => ({ ...one, name: `${one.pane}/${one.name}` })) : all;
  }

  #places(): Places {
    const byName = new Map(this.#files().map((one) => [one.name, one]));
    return {
      label: ({ file, line }) => {
        const pane = byName.get(file)?.pane;
        return pane && this.panes[pane].isOneFile ? `${pane}, line ${line}` : `${file}:${line}`;
      },
      jump: ({ file, line }) => {
        const found = byName.get(file);
        if (found) this.panes[found.pane].goTo(found.index, line);
      },
    };
  }

  #draw(checked: Checked | undefined, head: Child[], body: Child[]): void {
    this.#checked = checked;
    byId<HTMLButtonElement>("copy-verdicts").disabled = !checked;
    const assumed = (field: keyof Operator) => [...new Set(checked?.operators.map((one) => one[field]))].join(", ");
    byId<HTMLInputElement>("cluster-namespace").placeholder = assumed("clusterNamespace");
    byId<HTMLInputElement>("operator-namespace").placeholder = assumed("namespace");
    this.#mark();
    fill("policy-summary", head);
    fill("verdicts", body);
  }

  #mark(): void {
    const diagnostics = this.#checked?.verdicts.diagnostics ?? [];
    for (const { pane, index, name } of this.#files()) {
      const { view, showing } = this.panes[pane];
      if (index === showing)
        mark(
          view,
          diagnostics.filter(({ file }) => file === name),
        );
    }
  }
}
