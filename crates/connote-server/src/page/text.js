// Labels a text as it is typed.

import { ask, byId, element, say } from "./server.js";

const PAUSE_MS = 120;
const LABELS_SHOWN = 10;
const REFUSALS = {
  empty: "",
  unsupported_language: "This model knows only English.",
  too_long: "That is more than can be read at once.",
};

const spaced = (name) => name.replaceAll("_", " ");
const percent = (score) => `${Math.round(100 * score)}%`;
const verdict = ({ label, labels, value }) => spaced(label ?? labels?.join(", ") ?? value.toPrecision(3)) || "none";

function marked(text, evidence) {
  // The offsets count characters, where a string's own indices count halves of an emoji.
  const [characters, shown] = [Array.from(text), element("p")];
  let at = 0;
  for (const { start, end, word } of evidence.filter(({ start }, index) => start >= (evidence[index - 1]?.end ?? 0))) {
    shown.append(characters.slice(at, start).join(""), element("mark", word));
    at = end;
  }
  shown.append(characters.slice(at).join(""));
  return shown;
}

function scoreRow([label, score]) {
  const bar = Object.assign(element("div"), { className: "bar" });
  bar.style.width = percent(score);
  return element("tr", element("th", spaced(label)), element("td", bar), element("td", percent(score)));
}

function card(text, [head, answer]) {
  const scores = Object.entries(answer.scores).sort((a, b) => b[1] - a[1]);
  const title = element("h3", `${spaced(head)}: `, element("b", verdict(answer)));
  return element("article", title, marked(text, answer.evidence), element("table", ...scores.slice(0, LABELS_SHOWN).map(scoreRow)));
}

async function show(text, signal) {
  const response = await ask("v1/predict", { body: { texts: [text], explain: true }, signal });
  const { status, ...answers } = (await response.json()).predictions[0];
  byId("heads").replaceChildren(...Object.entries(answers).map((answer) => card(text, answer)));
  say("text-status", REFUSALS[status] ?? `Marked words decided each answer: ${Object.values(answers).map(verdict).join(", ")}.`);
}

let timer, request;
byId("text").addEventListener("input", () => {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  const failed = (error) => signal.aborted || (byId("heads").replaceChildren(), say("text-status", error.message, true));
  timer = setTimeout(() => show(byId("text").value, signal).catch(failed), PAUSE_MS);
});
