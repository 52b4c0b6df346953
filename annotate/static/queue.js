// Saves that the server has yet to confirm. Every page of the annotator sends all of them.
import { keep, recall, recallAll } from "./storage.js";

const RETRY_MS = [1000, 2000, 4000, 5000];
export const home = document.querySelector("[data-home]").dataset.home;
export const unsentFor = (address) => recall(`unsent:${address}`);
export const hooks = { settled() {}, looked() {} };
const unsent = () => recallAll(`unsent:${home}`);
const isUnsent = (entry) => unsentFor(entry.address)?.id === entry.id;
let isSending, retry, stopAsking;
let failures = 0;

export function say(text) {
  (document.querySelector("#status") ?? document.querySelector("#unsent")).textContent = text;
}

// It takes the place of an unsent save of the same snippet, which may have arrived all the same.
export function enqueue(address, fields) {
  const seen = new Set(`${fields.version ?? 0} ${unsentFor(address)?.id ?? ""}`.trim().split(" "));
  const id = crypto.getRandomValues(new Uint32Array(3)).join("");
  const entry = { id, address, fields: { ...fields, version: [...seen].join(" "), entry: id } };
  keep(`unsent:${address}`, entry);
  return entry;
}

export async function flush() {
  if (isSending) return;
  isSending = true;
  clearTimeout(retry);
  const tried = new Set();
  let entry, problem;
  while ((entry = unsent().find((each) => !tried.has(each.id)))) {
    tried.add(entry.id);
    problem = (await send(entry)) ?? problem;
  }
  isSending = false;
  if (problem) say(`Not saved yet. ${problem} Your answers are kept, and we keep trying.`);
  else if (failures) say("");
  failures = problem ? failures + 1 : 0;
  look();
}

function look() {
  const isEmpty = !unsent().length;
  document.body.dataset.queue = isEmpty ? "empty" : "waiting";
  clearTimeout(retry);
  if (!isEmpty) retry = setTimeout(flush, RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]);
  if (!isSending) hooks.looked();
}

// Returns what went wrong, if it is worth trying again.
async function send(entry) {
  const answer = await post(entry);
  if (answer.problem) return answer.problem;
  if (!answer.address) {
    const choice = isUnsent(entry) && (await ask(entry, answer));
    if (!isUnsent(entry)) return;
    if (choice === "replace") {
      entry.fields.version = answer.version;
      keep(`unsent:${entry.address}`, entry);
      return send(entry);
    }
    if (choice !== "drop") return "It waits for your choice.";
  }
  if (isUnsent(entry)) keep(`unsent:${entry.address}`, null);
  hooks.settled(entry, answer);
}

async function post({ address, fields }) {
  try {
    const response = await fetch(address, {
      method: "POST",
      body: new URLSearchParams(fields),
      headers: { "X-Misheard": "1" },
      signal: AbortSignal.timeout(15000),
    });
    const { ok, status, headers } = response;
    const text = await response.text();
    // Only our own server sets these. A hotel's sign-in page answers 200 too.
    if (ok && headers.has("X-Address")) return { text, address: headers.get("X-Address") };
    if (headers.has("X-Version")) return { text, version: headers.get("X-Version") };
    if (!headers.has("X-Refusal")) return { problem: "The server is not answering." };
    return [400, 404, 409].includes(status) ? { text } : { problem: text };
  } catch {
    return { problem: "No connection." };
  }
}

// About a conflict, or a refusal for good. Until there is an answer, the save stays in the queue.
async function ask(entry, { text, version }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-labelledby", "question-title");
  dialog.innerHTML = version
    ? text
    : `<h2 id="question-title" tabindex="-1" autofocus>One of your saves was refused</h2>
       <p></p><button data-choice="drop">Go on without it</button>`;
  if (!version) dialog.querySelector("p").textContent = text;
  document.body.dataset.queue = "waiting";
  dialog.showModal();
  const choice = await new Promise((resolve) => {
    stopAsking = () => isUnsent(entry) || resolve();
    dialog.addEventListener("close", () => resolve());
    dialog.addEventListener("click", (event) => {
      if (!event.target.dataset.choice) return;
      event.preventDefault();
      resolve(event.target.dataset.choice);
    });
  });
  dialog.remove();
  return choice;
}

addEventListener("online", flush);
addEventListener("storage", () => (stopAsking?.(), look()));
addEventListener("pageshow", (event) => (event.persisted ? location.reload() : flush()));
