// Reads a flowchart from standard input with Mermaid's own parser, and prints what it found.
const { JSDOM } = require("jsdom");
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;

import(require("url").pathToFileURL(require.resolve("mermaid"))).then(async ({ default: mermaid }) => {
  const text = require("fs").readFileSync(0, "utf8");
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  console.log(JSON.stringify({ nodes: db.getVertices().size, edges: db.getEdges().length }));
});
