// Rating by keyboard.
import { keep, recall } from "./storage.js";

// Nobody reads a snippet this fast, so a key this soon after Enter was meant for the last one.
const SETTLE_MS = 200;

const help = document.querySelector("#help");
const shortcuts = document.querySelector("#shortcuts");
let savedAt = -Infinity;
let typed = {};

const scales = () => [...document.querySelectorAll(".scale")];
const chosen = (scale) => scale.querySelector(":checked");

function focusScale(scale) {
  typed = {};
  if (!scale) return document.querySelector("#save").focus();
  (chosen(scale) ?? scale.querySelector("input")).focus({ preventScroll: true });
  if (innerWidth >= 960 || scale !== scales()[0]) {
    scale.closest(".response").scrollIntoView({ block: "nearest" });
    scale.scrollIntoView({ block: "nearest" });
  }
}

export function focusStart() {
  focusScale(scales().find((scale) => !chosen(scale)) ?? scales()[0]);
}

function choose(input) {
  input.checked = true;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// On a scale that has 10, a 1 waits for a further digit before the marker moves on.
function type(character, index) {
  const [scale, next] = scales().slice(index);
  const inputs = [...(scale?.querySelectorAll("input") ?? [])];
  const earlier = scale && typed.scale === scale ? typed.text : "";
  const text = earlier + character;
  const fitting = inputs.filter((input) => input.value.startsWith(text));
  typed = {};
  if (!fitting.length) return earlier && (focusScale(next), type(character, index + 1));
  const exact = fitting.find((input) => input.value === text);
  if (exact) choose(exact);
  if (exact && fitting.length === 1) return focusScale(next);
  focusScale(scale);
  typed = { scale, text };
}

function save(event) {
  const unrated = scales().find((scale) => !chosen(scale));
  if (unrated) return focusScale(unrated);
  savedAt = event.timeStamp;
  document.querySelector("#save").click();
}

// What the key should do, or nothing if it is the browser's to handle.
function actionFor(event) {
  const { key, target } = event;
  const all = scales();
  const onSave = target.id === "save";
  const scale = target.closest(".scale") ?? (onSave ? null : all.find((each) => !chosen(each)));
  const index = scale ? all.indexOf(scale) : all.length;
  // By its place too: on some layouts the digit row types other signs.
  const digit = /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(event.code)?.[1];
  if (key === "?") return () => help.showModal();
  if (key === "Enter" && !target.matches("a, summary")) return () => save(event);
  if (digit || key === "-") return () => type(digit ?? key, index);
  if (target.matches(".chat, .context")) return null; // arrows scroll the history
  if (key === "ArrowDown") return () => focusScale(all[index + 1]);
  if (key === "ArrowUp") return () => focusScale(all[Math.max(index - 1, 0)]);
}

document.addEventListener("keydown", (event) => {
  if (help.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isEarly = event.timeStamp - savedAt < SETTLE_MS;
  if (event.key === "Enter" && (event.repeat || isEarly)) return event.preventDefault();
  const action = shortcuts.checked && event.target.name !== "comment" && actionFor(event);
  if (!action) return;
  event.preventDefault();
  const isSending = document.querySelector("#page-form").ariaBusy === "true";
  if (!event.repeat && !isEarly && !isSending) action();
});

shortcuts.checked = recall("shortcuts") ?? true;
shortcuts.addEventListener("change", () => keep("shortcuts", shortcuts.checked));
document.querySelector("#open-help").addEventListener("click", (event) => {
  event.preventDefault();
  help.showModal();
});
