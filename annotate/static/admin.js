for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.value);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// A plan that was edited after it was drawn must be drawn again before it is saved.
document.querySelector("#plan")?.addEventListener("input", () => {
  document.querySelector("[name=save]")?.remove();
});

// Sending one form reloads the page, and would drop what was typed into another.
const edited = new Set();
document.addEventListener("input", (event) => edited.add(event.target.form));
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  const isOtherEdited = [...edited].some((form) => form?.method === "post" && form !== event.target);
  if (isOtherEdited && !confirm("Another part of this page has unsaved changes. Drop them?")) {
    event.preventDefault();
  }
});

for (const holder of document.querySelectorAll("[data-load]")) {
  holder.textContent = "Working it out…";
  const response = await fetch(holder.dataset.load, { redirect: "error" }).catch(() => null);
  if (response?.ok) holder.innerHTML = await response.text();
  else holder.textContent = "This could not be loaded.";
}
