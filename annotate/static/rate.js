// The rating page: keeping a draft, and moving on without a page load once a save is confirmed.
import { focusStart } from "./keys.js";
import { enqueue, flush, home, hooks, say, unsentFor } from "./queue.js";
import { keep, recall } from "./storage.js";

const main = document.querySelector("main");
let form, seconds, visibleSince, awaited;

const address = () => form.getAttribute("action");
const draftKey = () => form.elements.page.value;
const isAnswer = (name) => /^([rp]\d+q\d+(t\d)?|comment)$/.test(name);
const answers = (fields) => JSON.stringify(Object.entries(fields).filter(([name]) => isAnswer(name)));

function countTime() {
  if (visibleSince !== null) seconds += (performance.now() - visibleSince) / 1000;
  visibleSince = document.hidden ? null : performance.now();
}

function entered(button) {
  countTime();
  return { ...Object.fromEntries(new FormData(form, button)), seconds: seconds.toFixed(1) };
}

function restore(fields) {
  for (const input of [...form.elements].filter((each) => isAnswer(each.name))) {
    if (["radio", "checkbox"].includes(input.type)) input.checked = fields[input.name] === input.value;
    else input.value = fields[input.name] ?? "";
    if (fields[input.name]) delete input.closest(".scale")?.dataset.unseen;
  }
  seconds = Number(fields.seconds);
  say("Not saved yet.");
}

// From here on this page has seen that save, whether or not it arrives.
function follow(entry) {
  form.elements.version.value = `${entry.fields.version} ${entry.id}`;
}

function begin() {
  form = document.querySelector("#page-form");
  [seconds, visibleSince, awaited] = [0, null, null];
  countTime();
  let draft = recall(draftKey());
  if (draft?.wantsSaving) enqueue(address(), draft.fields); // as release 0.2 kept an unsent save
  const entry = unsentFor(address());
  // After a look, the page may have other responses than the unsent save was for.
  if (entry?.fields.page === draftKey()) follow(entry), restore(entry.fields);
  const newest = entry?.id ?? form.elements.version.value;
  if (draft && !(draft.fields.version ?? "0").split(" ").includes(newest)) {
    keep(draftKey(), (draft = null));
    if (!entry) say("This is what you saved last. An older, unsaved draft was set aside.");
  }
  if (draft) restore(draft.fields);
  if (form.elements.comment.value) form.querySelector(".flag").open = true;
  focusStart();
}

async function save(button) {
  const entry = (awaited = enqueue(address(), entered(button)));
  const sent = form;
  follow(entry);
  keep(draftKey(), null);
  sent.ariaBusy = "true";
  const slow = setTimeout(() => awaited === entry && sent.ariaBusy && say("Saving…"), 700);
  await flush();
  clearTimeout(slow);
  sent.ariaBusy = null;
}

// True if the page was changed after its save was sent. That change is then dealt with.
function savesLaterChange() {
  const isChanged = answers(entered()) !== answers(awaited.fields);
  awaited = null;
  if (isChanged && form.reportValidity()) save();
  return isChanged;
}

hooks.settled = (entry, answer) => {
  if (entry.address !== address() || unsentFor(address())) return;
  if (!answer.address) {
    awaited = null;
    keep(draftKey(), null);
    return location.reload(); // to show what is stored
  }
  if (entry.fields.page !== draftKey()) return location.reload();
  if (entry.id !== awaited?.id) return say(recall(draftKey()) ? "Not saved yet." : "");
  if (savesLaterChange()) return;
  keep(draftKey(), null);
  if (!answer.text) return location.assign(answer.address);
  history.pushState(null, "", answer.address);
  main.innerHTML = answer.text;
  scrollTo(0, 0);
  begin();
};

// Another tab has sent this page's save, or a later one in its place.
hooks.looked = () => {
  if (awaited && !unsentFor(address()) && !savesLaterChange()) location.assign(home);
};

main.addEventListener("input", () => keep(draftKey(), { fields: entered() }));
// A page of tags is complete as it comes, so a double click would save the next one unread.
main.addEventListener("click", (event) => event.detail > 1 && event.target.id === "save" && event.preventDefault());
main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter?.name !== "skip" || form.elements.comment.value.trim()) return save(event.submitter);
  say("Say what is wrong first.");
  form.elements.comment.focus();
});
document.addEventListener("visibilitychange", countTime);
addEventListener("popstate", () => location.reload());
begin();
