// Saving without a page load, and keeping a draft until the server has the ratings.
import { focusStart } from "./keys.js";
import { keep, recall } from "./storage.js";

const RETRY_MS = [1000, 2000, 4000, 5000];
const main = document.querySelector("main");
let form, seconds, visibleSince, wantsSaving, failures, retry;

const draftKey = () => form.elements.page.value;
const say = (text) => (document.querySelector("#status").textContent = text);

function countTime() {
  if (visibleSince !== null) seconds += (performance.now() - visibleSince) / 1000;
  visibleSince = document.hidden ? null : performance.now();
}

function entered() {
  countTime();
  const fields = new URLSearchParams(new FormData(form));
  fields.set("seconds", seconds.toFixed(1));
  return fields;
}

function keepDraft() {
  keep(draftKey(), { fields: Object.fromEntries(entered()), wantsSaving });
}

function begin() {
  form = document.querySelector("#page-form");
  const draft = recall(draftKey());
  seconds = Number(draft?.fields.seconds ?? 0);
  visibleSince = null;
  wantsSaving = false;
  failures = 0;
  countTime();
  for (const [name, value] of Object.entries(draft?.fields ?? {})) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  if (form.elements.comment.value) form.querySelector(".flag").open = true;
  if (draft) say("Not saved yet.");
  focusStart();
  if (draft?.wantsSaving) send();
}

async function send() {
  if (form.ariaBusy === "true") return;
  clearTimeout(retry);
  wantsSaving = true;
  keepDraft();
  form.ariaBusy = "true";
  const body = entered();
  const slow = setTimeout(() => failures || say("Saving…"), 700);
  const answer = await post(body);
  clearTimeout(slow);
  form.ariaBusy = "false";
  if (!answer.address) return fail(answer);
  const now = entered();
  now.set("seconds", body.get("seconds"));
  if (`${now}` !== `${body}`) return send(); // changed while it was on its way
  keep(draftKey(), null);
  wantsSaving = false;
  if (!answer.text) return location.assign(answer.address);
  history.pushState(null, "", answer.address);
  main.innerHTML = answer.text;
  scrollTo(0, 0);
  begin();
}

async function post(body) {
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body,
      headers: { "X-Misheard": "1" },
      signal: AbortSignal.timeout(15000),
    });
    const { ok, status, headers } = response;
    const text = await response.text();
    // Only our own server sets this. A hotel's sign-in page answers 200 too.
    if (ok && headers.has("X-Address")) return { text, address: headers.get("X-Address") };
    const isOurs = headers.has("X-Refusal");
    return { problem: isOurs ? text : "The server is not answering.", isFinal: isOurs && [404, 409].includes(status) };
  } catch {
    return { problem: "No connection." };
  }
}

function fail({ problem, isFinal }) {
  if (isFinal) {
    wantsSaving = false;
    keepDraft();
    return say(`Not saved. ${problem}`);
  }
  say(`Not saved yet. ${problem} Your answers are kept, and we keep trying.`);
  retry = setTimeout(send, RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)]);
}

main.addEventListener("input", keepDraft);
main.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
document.addEventListener("visibilitychange", countTime);
addEventListener("online", () => wantsSaving && send());
addEventListener("popstate", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
begin();
