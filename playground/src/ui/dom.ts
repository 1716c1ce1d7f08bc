export type Child = Node | string | false | null | undefined;

export function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

/** Makes an element. Strings become text nodes, and this is the only way that text gets on the page. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

export function button(label: string, attributes: Record<string, string>, action: () => void): HTMLButtonElement {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

export function byId<Type extends HTMLElement = HTMLElement>(id: string): Type {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element as Type;
}

export function onClick(id: string, action: () => unknown): void {
  byId(id).addEventListener("click", action);
}

export function count(number: number, one: string, many = `${one}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

export type Tone = "good" | "warning" | "error" | "note";

export function badge(tone: Tone, text: string): HTMLElement {
  return h("span", { class: `badge ${tone}` }, text);
}

const MOST_SHOWN = 300;

/** Draws the start of a list into `parent`, so that a long one does not hold up typing. The rest comes on request. */
export function inPages<Item>(parent: HTMLElement, items: Item[], draw: (item: Item) => Child): Child[] {
  const footnote = h("p", { class: "footnote" });
  let shown = 0;
  const showMore = () => {
    parent.append(...present(items.slice(shown, shown + MOST_SHOWN).map(draw)));
    shown += MOST_SHOWN;
    const left = `And ${(items.length - shown).toLocaleString("en")} more. `;
    footnote.replaceChildren(left, button("Show more", { class: "link" }, showMore));
    if (shown >= items.length) footnote.remove();
  };
  showMore();
  return [parent, items.length > shown && footnote];
}

export function fill(id: string, children: Child[]): void {
  byId(id).replaceChildren(...present(children));
}
