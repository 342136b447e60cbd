// What all pages are made of.
import htm from "htm";
import { h } from "preact";
import { useState } from "hooks";
import { isReport } from "api";

export const html = htm.bind(h);
export const link = (page, name) =>
  `#${page}${name === undefined ? "" : `/${encodeURIComponent(name)}`}`;
export const moment = (time) =>
  new Date(time).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
export const percent = (share) => `${Math.round(100 * share)}%`;
export const figure = (value, digits = 4) =>
  typeof value === "number"
    ? value.toLocaleString([], {
        maximumSignificantDigits: Math.max(
          digits,
          Math.abs(value).toFixed().length,
        ),
      })
    : (value ?? "–");
export const about = (twin, name) =>
  twin?.signals.find((signal) => signal.name === name) ?? { name };
export const stands = ({ alarm, decision }) => !alarm.end && !decision;
/** Calls `then` with a form's fields. */
export const submitted = (then) => (event) => {
  event.preventDefault();
  then(Object.fromEntries(new FormData(event.target)));
};

export const Card = ({ title, alert, children }) =>
  html`<section class=${alert ? "alert" : ""}>
    ${title && html`<h2>${title}</h2>`}${children}
  </section>`;
export const Note = ({ children }) => html`<p class="faint">${children}</p>`;
export const Trouble = ({ error }) =>
  error && html`<p class="bad" role="alert">${error.message}</p>`;
export const SignalLink = ({ name }) =>
  html`<a href=${link("signals", name)}>${name}</a>`;
/** Names the other programs' forecasts that an answer rests on. */
export function Given({ given }) {
  const line = ({ signal, issued }) => `${signal} (${moment(issued)})`;
  return (
    given.length > 0 &&
    html`<${Note}>Given the forecast of ${given.map(line).join(", ")}.<//>`
  );
}
/** Shows `then(data)` once an answer is there. */
export const when = ({ data, error }, then) =>
  data === undefined
    ? html`<${Trouble} error=${error} />
      ${!error && html`<p class="faint" aria-busy="true">Loading…</p>`}`
    : then(data);

/** A value now. An estimate is in italics, after a ≈, with its interval. */
export function Value({ now, unit }) {
  if (!now || now.value === null) return html`<span class="faint">–</span>`;
  const text = `${figure(now.value)} ${unit ?? ""}`;
  return now.estimated
    ? html`<span class="estimate">
      ≈ ${text} <small>estimated, ${figure(now.low)} to ${figure(now.high)}</small>
    </span>`
    : text;
}

export function Table({ head, rows, empty, most = 25 }) {
  const [shown, setShown] = useState(isReport ? Infinity : most);
  if (rows.length === 0) return html`<${Note}>${empty}<//>`;
  const line = (row) =>
    html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  const showAll = () => setShown(Infinity);
  return html`<div class="scroll"><table>
    <thead><tr>${head.map((name) => html`<th>${name}</th>`)}</tr></thead>
    <tbody>${rows.slice(0, shown).map(line)}</tbody>
  </table></div>
  ${rows.length > shown && html`<button onClick=${showAll}>Show all ${rows.length}</button>`}`;
}
