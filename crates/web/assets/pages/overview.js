// What needs attention, and how good the twin is.
import { isReport, useAnswer } from "api";
import {
  Card,
  Note,
  SignalLink,
  Table,
  about,
  figure,
  html,
  link,
  moment,
  percent,
  stands,
} from "parts";

export const ACCURACY = [
  "One reading lost",
  "A gap",
  "Sensor dead",
  "Forecast",
  "Free run",
];

/** A signal's mean errors on held-out readings, each with the best plain method's. */
export function errors(accuracy, { kind, unit }) {
  const spelled = (value) =>
    ["on_off", "category"].includes(kind) ? percent(value) : figure(value, 2);
  const cell = (score, rival) =>
    score
      ? html`${spelled(score.error)} ${kind === "measurement" && unit}${" "}
        <small>(${spelled(Math.min(score.naive, rival ?? Infinity))})</small>`
      : "–";
  return [
    cell(accuracy.points),
    cell(accuracy.gaps),
    cell(accuracy.outage, accuracy.outage_by_regression),
    cell(accuracy.forecast, accuracy.forecast_by_repetition),
    cell(accuracy.free_run),
  ];
}

/** A reason for care, with the first of the signals that it holds for. */
export function Caution({ text, signals }) {
  const MOST = 12;
  const named = signals
    .slice(0, MOST)
    .map((name, at) => html`${at > 0 && ", "}<${SignalLink} name=${name} />`);
  const more = signals.length > MOST && ` and ${signals.length - MOST} more`;
  return html`<p>${text}: ${named}${more}.</p>`;
}

export function Overview({ twin, status }) {
  const standing = (useAnswer("alarms", { on: "alarms" }).data ?? []).filter(
    stands,
  );
  const values = useAnswer("values", { on: "estimates" }).data;
  const estimated = Object.entries(values ?? {}).filter(
    ([, now]) => now.estimated,
  );
  const isUnfed =
    !isReport &&
    values !== undefined &&
    twin.accuracy.every(
      ({ signal }) => (values[signal]?.value ?? null) === null,
    );
  const failing = Object.entries(status.parts).filter(([, problem]) => problem);
  const figures = [
    [
      twin.signals.length,
      `signals in ${twin.entities.length} ${twin.entities.length === 1 ? "entity" : "entities"}`,
    ],
    [twin.links.length, "links between entities"],
    [
      `${twin.accuracy.length - twin.unpredictable.length} of ${twin.accuracy.length}`,
      "predicted better than by a naive guess",
    ],
    [twin.habits.filter((habit) => habit.offered).length, "habits on offer"],
  ];
  const count = standing.length + failing.length + isUnfed;
  const heading = count > 0 ? "Needs attention" : "Nothing needs attention";
  const unfed = html`<p>
    <a href=${link("start")}>No readings are coming in</a>, so there are no values for now.
  </p>`;
  const failure = ([part, problem]) =>
    html`<p><a href=${link("start")}>${part}</a>: ${problem}</p>`;
  const alarmLine = ({ alarm }) =>
    html`<p><a href=${link("alarms")}>${alarm.headline}</a> since ${moment(alarm.start)}</p>`;
  const moreAlarms =
    standing.length > 8 &&
    html`<p><a href=${link("alarms")}>and ${standing.length - 8} more</a></p>`;
  const listed = ([name], at) =>
    html`${at > 0 && ", "}<${SignalLink} name=${name} />`;
  const standIns =
    estimated.length > 0 &&
    html`<${Note}>
      The twin stands in for ${estimated.slice(0, 5).map(listed)}
      ${estimated.length > 5 && ` and ${estimated.length - 5} more`}.
    <//>`;
  const calm = isReport
    ? " at the end of the history"
    : ", and every part works";
  const figureCard = ([value, text]) =>
    html`<${Card}><b>${value}</b><small>${text}</small><//>`;
  const accuracyRow = (accuracy) => [
    html`<${SignalLink} name=${accuracy.signal} />`,
    ...errors(accuracy, about(twin, accuracy.signal)),
  ];
  const cautionLine = ({ text, signals }) =>
    html`<${Caution} text=${text} signals=${signals} />`;
  const memberRows = (fused) =>
    fused.members.map((member) => [
      html`<${SignalLink} name=${fused.signal} />`,
      member.name,
      percent(member.weight),
      figure(member.error, 3),
    ]);
  const freeRuns =
    twin.free_run_horizon &&
    ` A free run simulates ${twin.free_run_horizon} given only what is outside or set; a what-if rests on it.`;
  const notes = [...twin.notes, ...twin.changes, status.learning].filter(
    Boolean,
  );
  return html`<h1>Overview</h1>
  ${
    status.now &&
    html`<${Card} title=${heading} alert=${count > 0}>
    ${isUnfed && unfed}
    ${failing.map(failure)}
    ${standing.slice(0, 8).map(alarmLine)}
    ${moreAlarms}
    ${standIns}
    ${status.notes?.map((note) => html`<${Note}>${note}<//>`)}
    ${status.paused && html`<${Note}>All habits are paused.<//>`}
    ${count === 0 && html`<${Note}>No alarm stands${calm}.<//>`}
  <//>`
  }
  <div class="figures">${figures.map(figureCard)}</div>
  <${Card} title="How good the twin is">
    <${Note}>
      Mean error on readings from ${moment(twin.held_out_from)} on, which it was not fitted to,
      ${" "}with the best plain method's in brackets: interpolation, a regression on the other signals,
      ${" "}or the last days repeated. Forecasts reach ${twin.scored_horizon} ahead.
      ${freeRuns}
    <//>
    <${Table} most=${12} head=${["Signal", ...ACCURACY]} rows=${twin.accuracy.map(accuracyRow)} />
    ${twin.cautions.map(cautionLine)}
  <//>
  ${
    twin.fusion?.length > 0 &&
    html`<${Card} title="Fused models">
      <${Table} head=${["Signal", "Model", "Weight", "Held-out error"]}
        rows=${twin.fusion.flatMap(memberRows)} />
    <//>`
  }
  <${Card} title="What it was learned from">
    <p>
      ${figure(twin.readings)} readings from ${moment(twin.start)} to ${moment(twin.end)},${" "}
      at a step of ${twin.step}.
    </p>
    ${notes.map((note) => html`<${Note}>${note}<//>`)}
  <//>`;
}
