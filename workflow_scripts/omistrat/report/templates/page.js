// Searching, sorting, looking up and saving. Every file is in the page, gzipped, and is unpacked when first needed.
// Users' text reaches the document only as text nodes.

const once = (make) => {
  const made = new Map();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key);
};

const unpacked = once((id) => {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
});

function parsed(tsv) {
  const rows = [[]];
  for (const [, quoted, plain, end] of tsv.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\n]*))([\t\n])/g)) {
    // The apostrophe keeps a spreadsheet from running the cell.
    rows.at(-1).push((plain ?? quoted.replaceAll('""', '"')).replace(/^'(?='*[=+\-@\t\r])/, ""));
    if (end === "\n") rows.push([]);
  }
  return { columns: rows[0], rows: rows.slice(1, -1) };
}

const contents = once(async (box) => parsed(await unpacked(box.dataset.file)));

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Tables

// `cell_text` in tables.py follows the same rules.
function shown(text, header) {
  if (!header.classList.contains("number")) {
    return text === "true" ? "yes" : text === "false" ? "no" : text.replace(/,(?=[A-Za-z])/g, ", ");
  }
  const size = Math.abs(text);
  if (text === "" || !Number.isFinite(size)) return text;
  const rounded = Number(Number(text).toPrecision(3));
  return size >= 1000 ? Number(text).toFixed(0) : size && size < 1e-4 ? rounded.toExponential() : String(rounded);
}

function cellOf(text, header) {
  const words = shown(text, header);
  const cell = element("span", [words], { className: words.length > 26 ? "long" : "" });
  const colour = header.dataset.colours?.split(" ")[text - 1];
  if (colour) cell.prepend(element("span", [], { className: "swatch", style: `background:${colour}` }));
  return cell;
}

const library = once(async (id) => {
  const source = new Blob([await unpacked(id)], { type: "text/javascript" });
  return (await import(URL.createObjectURL(source))).jQuery.fn.dataTable;
});

const interactive = once(async (box) => {
  const [DataTable, { rows }] = await Promise.all([library(document.body.dataset.library), contents(box)]);
  const [table, pageLength] = [box.querySelector("table"), box.querySelector("tbody").rows.length];
  const columns = [...table.tHead.rows[0].cells].map((header) => ({
    className: header.className,
    type: header.classList.contains("number") ? "num" : "natural",
    orderSequence: ["asc", "desc"],
    // DataTables would read any other string as HTML.
    render: (text, use) => (use === "display" ? cellOf(text, header) : use === "sort" ? text : ""),
  }));
  const alphabet = new Intl.Collator("en", { numeric: true });
  for (const [type, compare] of [["num", (a, b) => a - b], ["natural", alphabet.compare]]) {
    // Empty cells go last in either direction.
    const order = (sign) => (a, b) => (a === "") - (b === "") || sign * compare(a, b);
    DataTable.type(type, { order: { pre: (text) => text, asc: order(1), desc: order(-1) }, className: "" });
  }
  table.tBodies[0].replaceChildren();
  box.querySelector(".count")?.remove();
  const isLong = rows.length > pageLength;
  const api = new DataTable(table, {
    data: rows,
    columns,
    pageLength,
    order: [],
    autoWidth: false,
    lengthMenu: [pageLength, 50, 250],
    layout: { topStart: null, topEnd: null, bottomStart: isLong ? "info" : null, bottomEnd: isLong ? ["pageLength", "paging"] : null },
    language: {
      info: "Rows _START_ to _END_ of _TOTAL_",
      infoFiltered: "that match, among _MAX_",
      infoEmpty: "No rows",
      lengthMenu: "_MENU_ a page",
      zeroRecords: "No cell holds that.",
    },
  });
  box.querySelector("nav")?.setAttribute("aria-label", `Pages of ${box.dataset.name}`);
  return api;
});

const nearby = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => interactive(entry.target)),
  { rootMargin: "200px" },
);

for (const box of document.querySelectorAll(".table[data-file]")) {
  nearby.observe(box);
  box.querySelector("input")?.addEventListener("input", async ({ target }) => {
    const [api, wanted] = [await interactive(box), target.value.trim().toLowerCase()];
    const asStored = { yes: "true", no: "false" }[wanted] ?? null;
    // Cell by cell, so that the end of one and the start of the next are no match.
    api.search((_, row) => row.some((text) => text === asStored || text.toLowerCase().includes(wanted))).draw();
  });
}

// Looking up a gene or a patient

const NAME_COLUMNS = {
  gene: ["feature", "gene", "genes", "members", "target", "mirna"],
  patient: ["patient"],
};
const [UNFOLDED, MOST_FOUND] = [10, 200];

function namesIn(text, kind) {
  const whole = text.toLowerCase();
  return kind === "patient" ? [whole] : [whole, ...whole.split(/[,;|]\s*/), whole.replace(/^(ens\w+)\.\d+$/, "$1")];
}

async function lookUp(kind, query) {
  const [wanted, parts, similar] = [query.trim().toLowerCase(), [], new Set()];
  for (const box of wanted ? document.querySelectorAll(`.table[data-finds="${kind}"]`) : []) {
    const { columns, rows } = await contents(box);
    const places = [...columns.keys()].filter((place) => NAME_COLUMNS[kind].includes(columns[place]));
    const near = rows.filter((row) => places.some((place) => row[place].toLowerCase().includes(wanted)));
    const found = near.filter((row) => places.some((place) => namesIn(row[place], kind).includes(wanted)));
    for (const name of near.slice(0, 200).flatMap((row) => places.flatMap((place) => row[place].split(/[,;|]\s*/)))) {
      if (name.toLowerCase().includes(wanted)) similar.add(name);
    }
    if (found.length) parts.push(excerpt(box, found));
  }
  if (parts.length || !wanted) return parts;
  const hint = similar.size ? ` Similar names: ${[...similar].slice(0, 12).join(", ")}.` : "";
  return [element("p", [`No ${kind === "gene" ? "feature" : kind} in this page is named “${query.trim()}”.${hint}`])];
}

function excerpt(box, found) {
  const headers = [...box.querySelector("thead").rows[0].cells];
  const kind = (header) => ({ className: header.classList.contains("number") ? "number" : "" });
  const head = element("tr", headers.map((header) => element("th", [header.textContent], kind(header))));
  const body = found
    .slice(0, MOST_FOUND)
    .map((row) => element("tr", headers.map((header, place) => element("td", [cellOf(row[place], header)], kind(header)))));
  const count = found.length > MOST_FOUND ? `${MOST_FOUND} of ${found.length}` : found.length;
  const title = box.dataset.title + (found.length > UNFOLDED ? ` (${count} rows)` : "");
  const table = element("table", [element("thead", [head]), element("tbody", body)]);
  const scroller = element("div", [table], { className: "scroll", tabIndex: 0, role: "group", ariaLabel: title });
  if (found.length <= UNFOLDED) return element("section", [element("h3", [title]), scroller]);
  return element("details", [element("summary", [element("h3", [title])]), scroller]);
}

for (const input of document.querySelectorAll("input[data-finds]")) {
  const [kind, answer] = [input.dataset.finds, document.getElementById(input.getAttribute("aria-controls"))];
  // Unpacked while the reader is on the findings, so that the first look-up does not wait.
  document.querySelectorAll(`.table[data-finds="${kind}"]`).forEach((box) => setTimeout(contents, 300, box));
  input.addEventListener("input", async () => {
    const query = input.value;
    const parts = await lookUp(kind, query);
    if (query === input.value) answer.replaceChildren(...parts);
  });
}

// Saving

const DOTS_PER_INCH = 600;
const MOST_PIXELS = 16e6; // phones refuse a larger canvas

async function asPng(source) {
  const image = element("img", [], { src: source });
  await image.decode();
  const zoom = Math.min(DOTS_PER_INCH / 96, Math.sqrt(MOST_PIXELS / image.naturalWidth / image.naturalHeight));
  const canvas = new OffscreenCanvas(image.naturalWidth * zoom, image.naturalHeight * zoom);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

async function addressOf({ dataset }, image) {
  if (dataset.file) return URL.createObjectURL(new Blob([await unpacked(dataset.file)]));
  if (dataset.text) return URL.createObjectURL(new Blob([document.getElementById(dataset.text).innerText]));
  return dataset.save.endsWith(".png") ? URL.createObjectURL(await asPng(image.src)) : image.src;
}

for (const button of document.querySelectorAll("button[data-save]")) {
  button.addEventListener("click", async () => {
    const href = await addressOf(button, button.closest("figure")?.querySelector("img"));
    element("a", [], { href, download: button.dataset.save }).click();
  });
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], .unprinted)")];
  for (const part of folded) part.open = true;
});
addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)));
