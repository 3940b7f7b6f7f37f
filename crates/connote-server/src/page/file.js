// Uploads a file, has it labelled, and shows and saves the results.

import { ask, byId, element, info, say } from "./server.js";

const POLL_MS = 300;

/** The file in hand: its name, and its path on the server. */
let current;
/** Aborts the step that is under way, when another replaces it. */
let step;

function begin(work) {
  step?.abort();
  const { signal } = (step = new AbortController());
  byId("results").hidden = byId("progress").hidden = true;
  work(signal).catch((error) => {
    if (signal.aborted) return;
    byId("progress").hidden = true;
    say("file-status", error.message, true);
  });
}

function offer(id, entries, chosen) {
  byId(id).replaceChildren(...entries.map(([value, name]) => new Option(name, value, false, value === chosen)));
}

function forget() {
  if (current) ask(current.path, { method: "DELETE" }).catch(() => {});
  current = undefined;
}

async function upload(file, signal) {
  forget();
  byId("choices").hidden = byId("sheet").parentElement.hidden = true;
  const limit = (await info).limits.file_bytes;
  if (file.size > limit) throw new Error(`${file.name} is over this server's limit of ${limit / 2 ** 20} MB.`);
  say("file-status", `Reading ${file.name}…`);
  const response = await ask(`files?name=${encodeURIComponent(file.name)}`, { body: file, signal });
  current = { name: file.name, path: `files/${(await response.json()).id}` };
  offer("sheet", []);
  byId("no-header").checked = false;
  await showColumns(signal);
  byId("column").focus();
}

const reading = () => ({ sheet: byId("sheet").value || null, has_no_header: byId("no-header").checked });

async function showColumns(signal) {
  const response = await ask(`${current.path}/columns`, { body: reading(), signal });
  const { sheet, sheets, columns, text, notes, may_have_no_header } = await response.json();
  offer("sheet", sheets.map((name) => [name, name]), sheet);
  byId("sheet").parentElement.hidden = sheets.length < 2;
  if (!columns) return showColumns(signal);
  byId("no-header").parentElement.hidden = !(may_have_no_header || byId("no-header").checked);
  if (may_have_no_header) notes.push("it may have no column names. If its first row is data, tick the box, or that row is not labelled");
  const numbered = columns.map((name, index) => [index, name || `column ${index + 1}`]);
  offer("column", [["", "Choose one"], ...numbered], text ?? "");
  offer("by", [["", "Nothing"], ...numbered]);
  byId("format").value = /\.(csv|tsv)$/i.test(current.name) ? "csv" : "xlsx";
  byId("choices").hidden = false;
  say("file-status", [`${current.name} is ready.`, ...notes.map((note) => `Note: ${note}.`)].join(" "));
}

async function label(signal) {
  const [text, by] = ["column", "by"].map((id) => (byId(id).value ? Number(byId(id).value) : null));
  const format = byId("format").value;
  const getJson = async (options) => (await ask(`${current.path}/job`, { signal, ...options })).json();
  let job = await getJson({ body: { reading: reading(), text, by, format } });
  byId("progress").hidden = false;
  while (!job.is_done) {
    byId("progress").value = job.share;
    say("file-status", `${job.rows.toLocaleString()} rows labelled…`);
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    job = await getJson();
  }
  byId("progress").hidden = true;
  if (job.error) throw new Error(job.error);
  current.saved = `${current.name.replace(/\.\w+$/, "")}-labelled.${format}`;
  byId("report").hidden = byId("save-report").hidden = Boolean(job.report_error);
  byId("report").srcdoc = job.report_error ? "" : await (await ask(`${current.path}/report`, { signal })).text();
  const noReport = job.report_error ? ` There is no report: ${job.report_error}.` : "";
  say("file-status", `Done: ${job.rows.toLocaleString()} rows of ${current.name}.${noReport}`);
  byId("results").hidden = false;
  byId("save-file").focus();
}

async function save(part, name) {
  try {
    const href = URL.createObjectURL(await (await ask(`${current.path}/${part}`)).blob());
    Object.assign(element("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    say("file-status", error.message, true);
  }
}

const take = (file) => file && begin((signal) => upload(file, signal));
byId("file").addEventListener("change", () => take(byId("file").files[0]));
// Cleared first, so that choosing the same file again after editing it is a change.
byId("file").addEventListener("click", () => (byId("file").value = ""));
for (const id of ["sheet", "no-header"]) byId(id).addEventListener("change", () => begin(showColumns));
byId("choices").addEventListener("submit", (event) => (event.preventDefault(), begin(label)));
byId("save-file").addEventListener("click", () => save("labelled", current.saved));
byId("save-report").addEventListener("click", () => save("report", current.saved.replace(/-labelled\.\w+$/, "-report.html")));
addEventListener("pagehide", (event) => event.persisted || forget());

// Anywhere on the page, since a near miss would make the browser open the file instead.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") take(event.dataTransfer.files[0]);
  });
}
