// Requests to the server, with its key if it has one, and the making of elements. Text is never parsed as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function say(id, message, failed = false) {
  byId(id).textContent = message;
  byId(id).classList.toggle("failed", failed);
}

let key = "";

function newKey() {
  if (key) say("key-request", "That API key was not accepted. Try again", true);
  byId("key-form").hidden = false;
  byId("key").focus();
  return new Promise((given) => byId("key-form").addEventListener("submit", given, { once: true }));
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = byId("key").value.trim();
  byId("key-form").hidden = true;
});

/** The response, once it is a success. A body that is not a file is sent as JSON. */
export async function ask(path, { method, body, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = { ...(key && { Authorization: `Bearer ${key}` }), ...(isJson && { "Content-Type": "application/json" }) };
  const keepalive = method === "DELETE";
  const sent = { method: method ?? (body ? "POST" : "GET"), headers, signal, keepalive, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, sent).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached. Is connote still running?");
  });
  if (response.status === 401) return newKey().then(() => ask(path, { method, body, signal }));
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/** Asked for at once, so that a key is too. */
export const info = ask("info").then((response) => response.json());
