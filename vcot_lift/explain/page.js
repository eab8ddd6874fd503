"use strict";
// Text from the program only ever enters the page as text nodes.
const obligations = JSON.parse(document.getElementById("data").textContent);
const byId = new Map(obligations.map((obligation) => [obligation.id, obligation]));
const sections = [...document.querySelectorAll("main section")];
const sourceLines = new Map(sections.map((section) => [section.dataset.file, section.querySelectorAll(".line")]));
const list = document.getElementById("obligations");
const GRAPH = { depth: 2, perColumn: 30, row: 44, gap: 6 }; // `gap` is in percent, `row` in pixels
let current = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(className, action, ...children) {
  return Object.assign(element("button", className, ...children), { onclick: action });
}

function mark(place, className) {
  document.querySelectorAll(`.line.${className}`).forEach((line) => line.classList.remove(className));
  const lines = [...(sourceLines.get(place?.file) ?? [])].slice(place?.line - 1, place?.end_line);
  lines.forEach((line) => line.classList.add(className));
  return lines[0];
}

function show(place) {
  const line = mark(place, "shown");
  line?.scrollIntoView({ block: "center" });
  document.getElementById("status").textContent =
    `${place.file}:${place.line}` + (line ? "" : `, in a library: ${place.text}`);
}

function select(obligation, scroll = "center") {
  if (!obligation) return;
  current = obligation;
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
  const option = document.getElementById(`o${obligation.id}`);
  option.setAttribute("aria-selected", true);
  option.scrollIntoView({ block: "nearest" });
  list.setAttribute("aria-activedescendant", option.id);
  mark(null, "shown");
  mark(obligation, "selected")?.scrollIntoView({ block: scroll });
  document.getElementById("status").textContent = "Choose a step or a node to see its source.";
  document.getElementById("detail").replaceChildren(...detail(obligation));
}

function* detail(obligation) {
  const { status, leap, cost, prover, chain } = obligation;
  const measures = [
    `${obligation.file}:${obligation.line}`,
    obligation.checked_at !== obligation.line && `checked on line ${obligation.checked_at}`,
    prover ? `by ${prover}` : leap !== null && `leap ${leap}`,
    status !== "failed" && !obligation.traced && "what it rests on is not known",
    cost && `cost ${cost.toLocaleString("en")}`,
  ];
  yield element("h2", "", element("span", `tag ${status}`, status), ` ${obligation.claim}, in ${obligation.function}`);
  yield element("code", "", obligation.text);
  yield element("p", "measures", measures.filter(Boolean).join(" · "));
  if (chain.length) yield* [element("h3", "", "Chain"), element("div", "chain", ...chain.map(step))];
  if (obligation.rests_on.length) yield* [element("h3", "", "Rests on"), graph(obligation)];
}

function step({ pieces, source }) {
  const code = element("code", "", ...pieces.map(([className, text]) => element("span", className, text)));
  return source ? button("step", () => show(source), code) : element("div", "step", code);
}

// Each thing stands in the column of its distance from the obligation, and edges join adjacent columns.
function layOut(obligation) {
  const root = { place: obligation, grounds: obligation.rests_on, column: 0, row: 0 };
  const columns = [[root]], nodes = new Map(), edges = [];
  for (let column = 1; column <= GRAPH.depth; column++) {
    const next = [];
    for (const from of columns.at(-1)) {
      for (const place of from.grounds) {
        const key = [place.file, place.line, place.column].join();
        if (!nodes.has(key) && (column === 1 || next.length < GRAPH.perColumn)) {
          const grounds = place.proved_by.flatMap((id) => byId.get(id)?.rests_on ?? []);
          nodes.set(key, { place, grounds, column, row: next.length });
          next.push(nodes.get(key));
        }
        if (nodes.get(key)?.column === column) edges.push([from, nodes.get(key)]);
      }
    }
    if (next.length) columns.push(next);
  }
  return { columns, edges };
}

function graph(obligation) {
  const { columns, edges } = layOut(obligation);
  const height = GRAPH.row * Math.max(...columns.map((column) => column.length));
  const stride = (100 + GRAPH.gap) / columns.length, width = stride - GRAPH.gap;
  const left = (node) => node.column * stride;
  const top = (node) => node.row * GRAPH.row;
  const picture = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  picture.setAttribute("viewBox", `0 0 100 ${height}`);
  picture.setAttribute("preserveAspectRatio", "none");
  const curves = edges.map(([from, to]) => {
    const start = left(from) + width, end = left(to), bend = (start + end) / 2;
    const [y1, y2] = [from, to].map((node) => top(node) + GRAPH.row / 2 - 3);
    return `M${start} ${y1}C${bend} ${y1} ${bend} ${y2} ${end} ${y2}`;
  });
  picture.appendChild(document.createElementNS(picture.namespaceURI, "path")).setAttribute("d", [...new Set(curves)].join(""));
  const boxes = columns.flat().map((node) => {
    const { place } = node;
    const tone = place.status ?? (place.unproved ? "failed" : place.trusted ? "conditional" : "");
    const kind = `${place.unproved ? "unproved " : place.trusted ? "trusted " : ""}${place.kind ?? "goal"}`;
    const where = place.file === obligation.file ? `line ${place.line}` : `${place.file}:${place.line}`;
    const text = sourceLines.has(place.file) ? place.text : place.text.split("::").at(-1);
    const box = button(`node ${tone}`, () => show(place), element("small", "", `${kind} · ${where}`), element("code", "", text));
    box.title = place.text;
    Object.assign(box.style, { left: `${left(node)}%`, top: `${top(node)}px`, width: `${width}%` });
    return box;
  });
  const whole = element("div", "graph", picture, ...boxes);
  whole.style.height = `${height}px`;
  return whole;
}

// A line's number becomes a button that goes through the obligations on that line, worst first.
const onLine = new Map();
for (const obligation of obligations) {
  const line = sourceLines.get(obligation.file)?.[obligation.line - 1];
  if (line) onLine.set(line, [...(onLine.get(line) ?? []), obligation]);
}
for (const [line, here] of onLine) {
  const number = button(`number ${here[0].status}`, null, line.firstChild.textContent);
  number.title = here.map((obligation) => `${obligation.status}: ${obligation.claim}`).join("\n");
  line.firstChild.replaceWith(number);
  line.onclick = () => getSelection().isCollapsed && select(here[(here.indexOf(current) + 1) % here.length], "nearest");
}
for (const cite of document.querySelectorAll(".cite")) {
  const { file, line, end } = cite.dataset;
  cite.onclick = () => show({ file, line: Number(line), end_line: Number(end), text: cite.lastChild.textContent });
}
list.onclick = (event) => select(byId.get(Number(event.target.closest("[role=option]")?.id.slice(1))));
document.onkeydown = (event) => {
  const moves = { j: 1, k: -1, ...(event.target === list && { ArrowDown: 1, ArrowUp: -1 }) };
  if (moves[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    select(obligations[obligations.indexOf(current) + moves[event.key]]);
  }
};
select(obligations[0]);
