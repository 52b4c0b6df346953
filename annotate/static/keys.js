// Rating by keyboard.
import { placeSliders } from "./sliders.js";
import { keep, recall } from "./storage.js";

// Nobody reads a snippet this fast, so a key this soon after Enter was meant for the last one.
const SETTLE_MS = 200;

const help = document.querySelector("#help");
const shortcuts = document.querySelector("#shortcuts");
let savedAt = -Infinity;
let typed = {};

const scales = () => [...document.querySelectorAll(".scale")];
// Tags and optional remarks are valid when empty, so Enter stops at each of them once.
const isOpen = (scale) => "unseen" in scale.dataset || scale.querySelector(":invalid");
const boxOf = (scale) => scale?.querySelector("[type=number]");

function focusScale(scale) {
  typed = {};
  if (!scale) return document.querySelector("#save").focus();
  (scale.querySelector(":checked") ?? scale.querySelector("input")).focus({ preventScroll: true });
  boxOf(scale)?.select();
  if (innerWidth >= 960 || scale !== scales()[0]) {
    scale.closest(".response").scrollIntoView({ block: "nearest" });
    scale.scrollIntoView({ block: "nearest" });
  }
}

export function focusStart() {
  placeSliders();
  focusScale(scales().find(isOpen) ?? scales()[0]);
}

function choose(input) {
  input.checked = input.type === "radio" || !input.checked;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// A minus waits for its digit before the marker moves on.
function type(character, index) {
  const [scale, next] = scales().slice(index);
  const inputs = [...(scale?.querySelectorAll("input") ?? [])];
  const earlier = scale && typed.scale === scale ? typed.text : "";
  const text = earlier + character;
  const fitting = inputs.filter((input) => input.value.startsWith(text));
  typed = {};
  if (!fitting.length) return;
  const exact = fitting.find((input) => input.value === text);
  if (exact) choose(exact);
  if (exact?.type === "checkbox") return exact.focus();
  if (exact && fitting.length === 1) return focusScale(next);
  focusScale(scale);
  typed = { scale, text };
}

function save(event) {
  const unrated = scales().find(isOpen);
  if (unrated) return focusScale(unrated);
  savedAt = event.timeStamp;
  document.querySelector("#save").click();
}

function openFlag() {
  const flag = document.querySelector(".flag");
  if (!flag) return;
  flag.open = true;
  flag.querySelector("input").focus();
}

function step(box, by) {
  box.stepUp(by);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

// What the key should do, or nothing if it is the browser's to handle.
function actionFor(event) {
  const { key, target } = event;
  const all = scales();
  const onSave = target.id === "save";
  const scale = target.closest(".scale") ?? (onSave ? null : all.find(isOpen));
  const index = scale ? all.indexOf(scale) : all.length;
  // By its place too: on some layouts the digit row types other signs.
  const digit = /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(event.code)?.[1];
  if (key === "Enter" && !target.matches("a, summary, [name=skip]")) return () => save(event);
  if (target.name === "comment") return null;
  if (target.type === "text" && !["ArrowDown", "ArrowUp"].includes(key)) return null;
  if (key === "?") return () => help.showModal();
  if (key.toLowerCase() === "f") return openFlag;
  const box = boxOf(scale);
  if (box && (digit || key === "-")) return void (target === box || focusScale(scale));
  if (box?.value && key === "ArrowLeft") return () => step(box, -1);
  if (box?.value && key === "ArrowRight") return () => step(box, 1);
  if (digit || key === "-") return () => type(digit ?? key, index);
  if (target.matches(".chat, .context")) return null; // arrows scroll the history
  if (key === "ArrowDown") return () => focusScale(all[index + 1]);
  if (key === "ArrowUp") return () => focusScale(all[Math.max(index - 1, 0)]);
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const isEarly = event.timeStamp - savedAt < SETTLE_MS;
  if (event.key === "Enter" && (event.repeat || isEarly)) return event.preventDefault();
  if (event.target.type === "number" && (event.repeat || isEarly) && /^\d$/.test(event.key)) {
    return event.preventDefault();
  }
  const action = shortcuts.checked && actionFor(event);
  if (!action) return;
  event.preventDefault();
  const isSending = document.querySelector("#page-form").ariaBusy === "true";
  if (!event.repeat && !isEarly && !isSending) action();
});

document.addEventListener("focusin", (event) => delete event.target.closest(".scale")?.dataset.unseen);

// At once, not on "toggle": that comes later, and the first keys would rate responses.
document.addEventListener("click", (event) => {
  if (!event.target.matches(".flag:not([open]) summary")) return;
  event.preventDefault();
  openFlag();
});

shortcuts.checked = recall("shortcuts") ?? true;
shortcuts.addEventListener("change", () => keep("shortcuts", shortcuts.checked));
document.querySelector("#open-help").addEventListener("click", (event) => {
  event.preventDefault();
  help.showModal();
});
