// A wide scale's slider and its box show the same number. Only the box is sent.

export function placeSliders() {
  for (const slider of document.querySelectorAll(".wide-scale [type=range]")) {
    slider.value = slider.previousElementSibling.value;
  }
}

function copy({ target }) {
  if (target.type === "number") return placeSliders();
  if (target.type !== "range") return;
  const box = target.previousElementSibling;
  box.value = target.value;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("input", copy, { capture: true });
document.addEventListener("pointerup", copy); // a tap on the hidden handle moves nothing
