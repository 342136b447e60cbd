// Alarms with their evidence.
import { useAnswer, usePost } from "api";
import {
  Card,
  Note,
  SignalLink,
  Table,
  Trouble,
  html,
  moment,
  stands,
  when,
} from "parts";
import { SignalChart } from "signals";

const DECISIONS = { dismiss: "Dismissed", accept: "Accepted" };
/** Only the first few get a chart. */
const MOST_CHARTS = 3;

/** The kinds that say nothing against what the twin has learned. */
const NOT_ACCEPTABLE = ["silent", "rule"];

/** The alarm's text, in which the first mention of its signal is a link. */
function evidence({ signal, text }) {
  const at = text.indexOf(signal);
  if (at < 0) return text;
  return html`${text.slice(0, at)}<${SignalLink} name=${signal} />${text.slice(at + signal.length)}`;
}

export function Alarms({ twin, isOwner, status }) {
  const [post, { error }] = usePost();
  const chart = (alarm) =>
    html`<${SignalChart} twin=${twin} name=${alarm.signal} alarms=${[alarm]} height=${200} />`;
  const accept = (
    id,
  ) => html`<button onClick=${() => post("alarms", { id, decision: "accept" })}
    title="The twin adjusts to these readings">Accept as the new normal</button>`;
  const card = (
    { id, alarm },
    at,
  ) => html`<${Card} key=${id} alert title=${alarm.headline}>
    <p>Since ${moment(alarm.start)}, raised ${moment(alarm.raised)}. ${evidence(alarm)}</p>
    ${at < MOST_CHARTS && chart(alarm)}
    ${
      isOwner &&
      html`<div class="row">
      <button onClick=${() => post("alarms", { id, decision: "dismiss" })}>Dismiss</button>
      ${!NOT_ACCEPTABLE.includes(alarm.kind) && accept(id)}
    </div>`
    }
  <//>`;
  const row = ({ alarm, decision }) => [
    moment(alarm.start),
    alarm.end ? moment(alarm.end) : "still so",
    alarm.headline,
    evidence(alarm),
    DECISIONS[decision],
  ];
  const calm = status.now
    ? "No alarm stands."
    : "No history was checked for this report.";
  return html`<h1>Alarms</h1><${Trouble} error=${error} />${when(
    useAnswer("alarms", { on: "alarms" }),
    (all) => html`
    ${all.filter(stands).map(card)}
    ${!all.some(stands) && html`<${Card}><${Note}>${calm}<//><//>`}
    <${Card} title="Earlier">
      <${Table} head=${["From", "Until", "What", "Evidence", ""]}
        rows=${all.filter((entry) => !stands(entry)).map(row)} empty="None." />
    <//>`,
  )}`;
}
