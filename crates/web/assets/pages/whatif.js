// A plan or a breakdown, against doing nothing.
import { usePost } from "api";
import { Chart } from "chart";
import { PlanForm } from "plan";
import {
  Card,
  Given,
  Note,
  SignalLink,
  Table,
  Trouble,
  about,
  figure,
  html,
  submitted,
} from "parts";

/** A total that changes by less than this share would be read as "no effect". */
const SMALLEST_SHARE = 0.005;
/** A smaller share is the rounding of the simulator's single-precision numbers. */
const ROUNDING = 1e-5;

const signed = (value, digits) =>
  `${value > 0 ? "+" : ""}${figure(value, digits)}`;

function Change({ twin, signal, planned, baseline }) {
  const { unit, kind } = about(twin, signal);
  const end = planned.values.at(-1) - baseline.at(-1);
  const difference =
    kind === "measurement" &&
    html`<small>${signed(end, 2)} ${unit} at the end</small>`;
  return html`<${Card} title=${html`<${SignalLink} name=${signal} /> ${difference}`}>
    <${Chart} height=${190} unit=${unit} isStepped=${["on_off", "category"].includes(kind)}
      lines=${[
        {
          label: "If so",
          curve: planned,
          colour: "estimate",
          isEstimate: true,
        },
        {
          label: "If not",
          curve: { ...planned, values: baseline, low: [] },
          colour: "faint",
          isEstimate: true,
        },
      ]} />
  <//>`;
}

function Unknowns({ unknowns }) {
  const line = ({ signal, reason, remedy }) =>
    html`<p>
      Cannot tell what <${SignalLink} name=${signal} /> does: ${reason}. To settle it: ${remedy}.
    </p>`;
  return html`<${Card} alert title="What the history cannot vouch for">${unknowns.map(line)}<//>`;
}

function Totals({ totals, unknowns }) {
  const plannedCells = ({ baseline, planned }) => {
    const difference = planned - baseline;
    const share = difference === 0 ? 0 : difference / Math.abs(baseline);
    if (unknowns.length > 0 && Math.abs(share) < SMALLEST_SHARE)
      return ["cannot tell", "", ""];
    if (Math.abs(share) < ROUNDING)
      return [figure(planned, 3), "none found", ""];
    return [
      figure(planned, 3),
      signed(difference, 3),
      Number.isFinite(share) && `${signed(100 * share, 2)}%`,
    ];
  };
  const row = (total) => [
    html`<${SignalLink} name=${total.signal} />`,
    total.unit ?? "unknown",
    figure(total.baseline, 3),
    ...plannedCells(total),
  ];
  return html`<${Card} title="Totals">
    <${Table} most=${8} rows=${totals.map(row)}
      head=${["Meter", "Unit", "If not", "If so", "Difference", "Per cent"]} />
  <//>`;
}

function Outcome({ twin, changes, totals, unknowns, warnings, given }) {
  const warning = (text) => html`<${Card} alert>Take care: ${text}.<//>`;
  const card = (change) =>
    html`<${Change} key=${change.signal} twin=${twin} ...${change} />`;
  const isUnchanged = changes.length === 0 && unknowns.length === 0;
  return html`${unknowns.length > 0 && html`<${Unknowns} unknowns=${unknowns} />`}
  ${warnings.map(warning)}
  ${totals.length > 0 && html`<${Totals} totals=${totals} unknowns=${unknowns} />`}
  ${isUnchanged && html`<${Note}>No signal is expected to change by enough to show.<//>`}
  <${Given} given=${given} />
  <div class="columns">${changes.map(card)}</div>`;
}

export function WhatIf({ twin }) {
  const [post, { data, error, isBusy }] = usePost();
  const onAsk = (question) => post("whatif", question);
  const submit = () => html`<label>
    for<input name="duration" defaultValue=${twin.scored_horizon} size="6" required />
  </label>
  <button class="main" disabled=${isBusy}>Show</button>`;
  const option = ({ name }) => html`<option value=${name}>${name}</option>`;
  const hint = isBusy
    ? "Working it out…"
    : "The twin continues from the newest readings. Nothing is sent to any device.";
  return html`<h1>What if</h1>
  <${Card} title="Signals are held or shifted">
    <${PlanForm} twin=${twin} onAsk=${onAsk}>${submit()}<//>
  <//>
  <${Card} title="An entity breaks down"><form onSubmit=${submitted(onAsk)}>
    <label>Entity<select name="entity">${twin.entities.map(option)}</select></label>${submit()}
  </form><//>
  <${Trouble} error=${error} />
  ${!data && !error && html`<${Note}>${hint}<//>`}
  ${data && html`<${Outcome} twin=${twin} ...${data} />`}`;
}
