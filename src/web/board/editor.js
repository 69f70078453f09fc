// The form that makes a bead or edits one. It sends only what was changed, each with the value that it began from.

import { go } from "./address.js";
import { byId, html } from "./dom.js";
import { button } from "./parts.js";
import { ask, known, messageOf } from "./source.js";
import { perform } from "./toasts.js";

const FRESH_VALUES = { issue_type: "task", priority: "2" };
const PRIORITIES = ["Critical", "High", "Normal", "Low", "Some day"].map((name, at) => [`${at}`, `P${at} ${name}`]);

/** @param {Record<string, string>} values @param {boolean} isNew */
function editorFields(values, isNew) {
  /** @param {string} label @param {HTMLElement} control */
  const field = (label, control, look = "") => html("label", { class: look }, html("span", {}, label), control);
  const input = (/** @type {string} */ name, more = {}) => html("input", { name, value: values[name] ?? "", ...more });
  const text = (/** @type {string} */ name, rows = 3) => html("textarea", { name, rows }, values[name] ?? "");
  /** @param {string} name @param {string[][]} options */
  const choice = (name, options) =>
    html(
      "select",
      { name },
      ...options.map(([value, label]) => html("option", { value, selected: value === values[name] }, label)),
    );
  const types = [...new Set([...(known.summary?.types ?? []), values.issue_type])].map((type) => [type, type]);
  const rarer = ["design", "notes", "role", "due_at", "estimated_minutes"];
  return [
    field("Title", input("title", { required: true, autofocus: true }), "wide"),
    field("Type", choice("issue_type", types)),
    field("Priority", choice("priority", PRIORITIES)),
    field("Assignee", input("assignee")),
    field("Description", text("description", 7), "wide"),
    field("Acceptance criteria", text("acceptance_criteria"), "wide"),
    field("Labels", input("labels", { placeholder: "With commas between them" }), isNew ? "double" : "wide"),
    isNew && field("Part of", input("parent", { placeholder: "An epic's id" })),
    html(
      "details",
      { class: "wide", open: rarer.some((name) => values[name]) },
      html("summary", {}, "More fields"),
      html(
        "div",
        { class: "fields" },
        field("Role", input("role")),
        field("Due", input("due_at", { type: "date" })),
        field("Estimate, in minutes", input("estimated_minutes", { type: "number", min: 0 })),
        field("Design", text("design"), "wide"),
        field("Notes", text("notes"), "wide"),
      ),
    ),
  ];
}

/** @param {HTMLFormElement} form */
export function typedIn(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/** With no id, it makes a bead. @param {string} id */
export async function openEditor(id) {
  /** @type {Record<string, string>} */
  const values = id === "" ? FRESH_VALUES : (await ask("bead", { id })).values;
  const [dialog, form] = [byId("editor", HTMLDialogElement), document.createElement("form")];
  const [complaint, save] = [
    html("p", { role: "alert" }),
    html("button", { class: "button primary" }, id ? "Save" : "Create"),
  ];
  form.append(
    html("h2", { id: "editor-title" }, id ? `Edit ${id}` : "New bead"),
    html("div", { class: "fields" }, ...editorFields(values, id === "")),
    html("footer", {}, complaint, button("discard", "Cancel"), save),
  );
  // A field may not give back exactly what it was given, such as a line's ending.
  const initial = typedIn(form);

  const submit = async () => {
    const changed = Object.entries(typedIn(form)).filter(([name, value]) => value !== initial[name]);
    if (id === "") {
      const { parent = "", ...given } = Object.fromEntries(changed);
      go({ bead: (await perform({ action: "create", values: given, parent })).created ?? "" });
    } else if (changed.length > 0) {
      const revisions = changed.map(([field, typed]) => ({ field, old: values[field], new: typed }));
      await perform({ action: "edit", id, revisions });
    }
    dialog.close();
  };
  /** Once the person has been told of another's value, saving again replaces it. @param {unknown} error */
  const complain = async (error) => {
    complaint.textContent = messageOf(error);
    const raced = /^someone changed the (\w+) of/.exec(messageOf(error))?.[1];
    if (!raced) return;
    values[raced] = (await ask("bead", { id })).values[raced];
    form.querySelector("pre")?.remove();
    form.querySelector(`textarea[name=${raced}]`)?.after(html("pre", {}, `Their text:\n${values[raced]}`));
  };
  dialog.oncancel = (event) => {
    const hasChanges = JSON.stringify(typedIn(form)) !== JSON.stringify(initial);
    if (hasChanges && !confirm("Discard your changes?")) event.preventDefault();
  };
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    save.toggleAttribute("disabled", true);
    await submit()
      .catch(complain)
      .finally(() => save.toggleAttribute("disabled", false));
  });
  dialog.replaceChildren(form);
  dialog.showModal();
}
