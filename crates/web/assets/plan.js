// The form in which a plan is put together: signals to hold at a value, or to shift from their course.
import { useMemo, useState } from "hooks";
import { figure, html } from "parts";

/** The signals that can be forced, and after them a pattern for each kind that several entities have. */
function choicesOf(twin) {
  const signals = twin.signals.filter(
    ({ kind }) => !["meter", "constant", "text"].includes(kind),
  );
  const alike = new Map();
  for (const signal of signals) {
    const pattern = signal.name.replace(signal.entity, "*");
    alike.set(pattern, [...(alike.get(pattern) ?? []), signal]);
  }
  // A pattern that takes in the weather with the rooms is never what is meant.
  const isOfOneKind = (group) =>
    group.every(
      ({ role, kind }) => role === group[0].role && kind === group[0].kind,
    );
  const patterns = [...alike]
    .filter(
      ([name, group]) => name !== "*" && group.length > 1 && isOfOneKind(group),
    )
    .map(([name, group]) => ({
      ...group[0],
      name,
      label: `${name} (${group.length})`,
    }));
  return [...signals, ...patterns];
}

function Setting({ choices, onRemove }) {
  const first = choices.find(({ role }) => role === "setpoint") ?? choices[0];
  const [name, setName] = useState(first?.name);
  const [wantsShift, setWantsShift] = useState(false);
  const chosen = choices.find((choice) => choice.name === name) ?? {};
  const { states = [], kind, low, high, unit } = chosen;
  const canShift = kind === "measurement";
  const isShift = canShift && wantsShift;
  const option = ({ name, label = name }) =>
    html`<option value=${name}>${label}</option>`;
  const example = isShift ? "-2" : `${figure(low, 2)} to ${figure(high, 2)}`;
  const valueField =
    states.length > 0
      ? html`<select name="value">
        ${states.map((state) => html`<option>${state}</option>`)}
      </select>`
      : html`<input name="value" type="number" step="any" placeholder=${example} required />`;
  return html`<div class="row setting">
    <label>
      Signal
      <select name="signal" value=${name} onChange=${(event) => setName(event.target.value)}>
        ${choices.map(option)}
      </select>
    </label>
    <label>
      is
      <select name="way" value=${isShift ? "shift" : "set"}
        onChange=${(event) => setWantsShift(event.target.value === "shift")}>
        <option value="set">held at</option>
        <option value="shift" disabled=${!canShift}>shifted by</option>
      </select>
    </label>
    <label>${unit ?? "value"}${valueField}</label>
    ${onRemove && html`<button type="button" aria-label="Remove" onClick=${onRemove}>×</button>`}
  </div>`;
}

/** The body of a what-if, from the form's fields. */
function questionOf(form) {
  const fields = new FormData(form);
  const ways = fields.getAll("way");
  const values = fields.getAll("value");
  const question = { set: [], shift: [], duration: fields.get("duration") };
  for (const [at, signal] of fields.getAll("signal").entries()) {
    if (ways[at] === "shift")
      question.shift.push({ signal, amount: Number(values[at]) });
    else question.set.push({ signal, value: values[at] });
  }
  return question;
}

/** The `children` are the field `duration` and the button that submits. */
export function PlanForm({ twin, onAsk, children }) {
  const choices = useMemo(() => choicesOf(twin), [twin]);
  const [keys, setKeys] = useState([0]);
  const onSubmit = (event) => {
    event.preventDefault();
    onAsk(questionOf(event.target));
  };
  const add = () => setKeys([...keys, keys.at(-1) + 1]);
  const setting = (key) => {
    const remove = () => setKeys(keys.filter((other) => other !== key));
    return html`<${Setting} key=${key} choices=${choices} onRemove=${keys.length > 1 && remove} />`;
  };
  return html`<form onSubmit=${onSubmit}>
    ${keys.map(setting)}
    <button type="button" onClick=${add}>Add a signal</button>
    ${children}
  </form>`;
}
