const stubs = new Map<string, string>();

/**
 * Starts a worker under the page's content security policy. Only a worker made from a blob
 * inherits it; any other would depend on the headers of whoever hosts the site.
 */
export function spawn(script: string): Worker {
  const source = `import ${JSON.stringify(new URL(script, document.baseURI))};`;
  const stub = stubs.get(script) ?? URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  stubs.set(script, stub);
  return new Worker(stub, { type: "module" });
}
