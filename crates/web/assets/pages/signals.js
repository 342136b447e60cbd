// All signals, and one signal's readings against the twin's estimate.
import { useState } from "hooks";
import { isReport, useAnswer } from "api";
import { Chart } from "chart";
import { LinkTable, STRENGTH } from "graph";
import { ACCURACY, Caution, errors } from "overview";
import {
  Card,
  Given,
  Note,
  SignalLink,
  Table,
  Value,
  about,
  html,
  link,
  moment,
  percent,
  when,
} from "parts";

const SPANS = {
  "1h": "Hour",
  "1d": "Day",
  "3d": "3 days",
  "30d": "Month",
  "366d": "Year",
};

const ROLES = {
  outside: "nothing in the system leads it",
  setpoint: "a person or a schedule chooses it",
  command: "a controller sets it",
  sensor: "it reads the system's state",
  meter: "it counts use or output",
};
/** In the list of signals, the most names of what a model uses. */
const MOST_USES = 2;

function Uses({ role, uses }) {
  const row = ({ signal, strength }) => [
    html`<${SignalLink} name=${signal} />`,
    percent(strength),
  ];
  return html`<${Card} title="Its role, and what its simulation uses">
    <p><b>${role}</b>: ${ROLES[role]}.</p>
    <${Table} most=${10} head=${["Signal", "Strength"]} rows=${uses.map(row)}
      empty="It uses no other signal." />
    ${uses.length > 0 && html`<${Note}>${STRENGTH}<//>`}
  <//>`;
}

function StrongestUses({ uses }) {
  const listed = ({ signal }, at) =>
    html`${at > 0 && ", "}<${SignalLink} name=${signal} />`;
  return html`<small>
    ${uses.slice(0, MOST_USES).map(listed)}
    ${uses.length > MOST_USES && ` and ${uses.length - MOST_USES} more`}
  </small>`;
}

/** The start and the end of each time in which an alarm's fault was there. */
function spells({ start, end, pauses }) {
  const starts = [start, ...pauses.map((pause) => pause.end)];
  const ends = [...pauses.map((pause) => pause.start), end];
  return starts.map((from, at) => [from, ends[at]]);
}

export function SignalChart({ twin, name, span = "3d", alarms, height }) {
  const { unit, kind } = about(twin, name);
  const marks = ({ forecast }) =>
    alarms
      .flatMap(spells)
      .map(([start, end]) => [
        Date.parse(start) / 1000,
        end ? Date.parse(end) / 1000 : (forecast.times[0] ?? 1e11),
      ]);
  return when(
    useAnswer("signal", { query: { name, span }, every: 30 }),
    (chart) =>
      chart === null
        ? html`<${Note}>
          This report has no chart of it. Charts need a history: gemelo report TWIN FILE -o OUT.html
        <//>`
        : html`<${Chart} unit=${unit} marks=${marks(chart)} height=${height}
          from=${chart.measured.times[0]} isStepped=${["on_off", "category"].includes(kind)}
          lines=${[
            { label: "Measured", curve: chart.measured, colour: "accent" },
            {
              label: "Estimated without this sensor",
              curve: chart.estimated,
              colour: "estimate",
              isEstimate: true,
            },
            {
              label: "Forecast",
              curve: chart.forecast,
              colour: "forecast",
              isEstimate: true,
            },
          ]} /><${Given} given=${chart.given} />`,
  );
}

function Signal({ twin, name, now }) {
  const [span, setSpan] = useState("3d");
  const alarms = (useAnswer("alarms", { on: "alarms" }).data ?? [])
    .map(({ alarm }) => alarm)
    .filter(({ signal }) => signal === name);
  const [signal, accuracy] = [
    about(twin, name),
    twin?.accuracy.find((scores) => scores.signal === name),
  ];
  const cautions = twin?.cautions
    .filter(({ signals }) => signals.includes(name))
    .map(({ text }) => html`<${Caution} text=${text} signals=${[name]} />`);
  const edges =
    twin?.entities
      .find((entity) => entity.name === signal.entity)
      ?.edges.filter(({ a, b }) => [a, b].includes(name)) ?? [];
  const spanButton = ([
    length,
    label,
  ]) => html`<button aria-pressed=${length === span}
    onClick=${() => setSpan(length)}>${label}</button>`;
  const edgeRow = ({ a, b, correlation }) => [
    html`<${SignalLink} name=${a === name ? b : a} />`,
    correlation.toFixed(2),
  ];
  return html`<h1><a href=${link("signals")}>Signals</a> / ${name}</h1>
  <${Card} title=${!isReport && html`Now: <${Value} now=${now} unit=${signal.unit} />`}>
    ${!isReport && html`<div class="row">${Object.entries(SPANS).map(spanButton)}</div>`}
    <${SignalChart} twin=${twin} name=${name} span=${span} alarms=${alarms} />
    <${Note}>
      Dashed lines are the twin's, with their 90% intervals. Alarms are shaded red. Drag to zoom.
    <//>
  <//>
  ${signal.role && html`<${Uses} role=${signal.role} uses=${signal.uses} />`}
  ${
    accuracy &&
    html`<${Card} title="Mean error on held-out readings, with the best plain method's in brackets">
    <${Table} head=${ACCURACY} rows=${[errors(accuracy, signal)]} />
    ${cautions}
  <//>
  <div class="columns">
    <${Card} title="Its estimate rests on these of its entity">
      <${Table} most=${10} head=${["Signal", "Correlation"]} empty="None is correlated with it."
        rows=${edges.map(edgeRow)} />
    <//>
    <${Card} title="and on these links">
      <${LinkTable} links=${twin.links.filter(({ to }) => to === signal.entity)}
        empty="No other entity helps to simulate it." />
    <//>
  </div>`
  }`;
}

export function Signals({ twin, name }) {
  const [search, setSearch] = useState("");
  const values = useAnswer("values", { on: "estimates" }).data ?? {};
  if (name)
    return html`<${Signal} twin=${twin} name=${name} now=${values[name]} />`;
  const names = [
    ...new Set([
      ...(twin?.signals ?? []).map((signal) => signal.name),
      ...Object.keys(values),
    ]),
  ].filter((signal) => signal.toLowerCase().includes(search.toLowerCase()));
  const row = (signal) => {
    const { entity, unit, kind, role, uses = [] } = about(twin, signal);
    // The live columns leave no room for uses, which the signal's own page has.
    const rest = isReport
      ? [html`<${StrongestUses} uses=${uses} />`]
      : [
          html`<${Value} now=${values[signal]} unit=${unit} />`,
          values[signal]?.time && moment(values[signal].time),
        ];
    return [
      html`<${SignalLink} name=${signal} />`,
      entity && html`<a href=${link("graph", entity)}>${entity}</a>`,
      kind?.replace("_", "/") ?? "not learned yet",
      role,
      ...rest,
    ];
  };
  return html`<h1>Signals</h1><${Card}>
    <div class="row"><label>
      Search
      <input type="search" value=${search} onInput=${(event) => setSearch(event.target.value)} />
    </label></div>
    <${Table} most=${50} head=${["Signal", "Entity", "Kind", "Role", ...(isReport ? ["Uses"] : ["Now", "Read"])]}
      rows=${names.toSorted().map(row)}
      empty=${search ? "No signal has that in its name." : "No readings have come in yet."} />
  <//>`;
}
