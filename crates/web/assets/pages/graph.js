// The entities and their links, and inside an entity its signals and their correlations.
import { useMemo, useState } from "hooks";
import {
  forceCollide,
  forceLink,
  forceManyBody,
  forceSimulation,
  forceX,
  forceY,
} from "d3-force";
import { useAnswer } from "api";
import {
  Card,
  Note,
  SignalLink,
  Table,
  Value,
  about,
  html,
  link,
  percent,
  stands,
} from "parts";

/** More nodes than this cannot be read at once. */
const MOST_NODES = 40;

export const STRENGTH =
  "Strength is the share of error in free runs that a signal removes, beyond what its weekly routine would.";

/** `nodes` are `{ id, label, href, state }`, and `edges` are `{ source, target, weight, title }`. */
export function Network({ nodes, edges, isDirected }) {
  const places = useMemo(() => {
    const placed = nodes.map(({ id }) => ({ id }));
    forceSimulation(placed)
      .stop()
      .force(
        "link",
        forceLink(edges.map(({ source, target }) => ({ source, target })))
          .id(({ id }) => id)
          .distance(nodes.length < 16 ? 190 : 100),
      )
      .force("apart", forceManyBody().strength(nodes.length < 16 ? -700 : -200))
      .force("room", forceCollide(48))
      .force("x", forceX().strength(0.04))
      .force("y", forceY().strength(0.11))
      .tick(300);
    return new Map(placed.map((node) => [node.id, node]));
  }, [nodes.map(({ id }) => id).join(), edges.length]);
  const reach = (axis, least) =>
    Math.max(
      least,
      ...[...places.values()].map((place) => Math.abs(place[axis])),
    );
  const [width, height] = [reach("x", 380) + 80, reach("y", 80) + 45];
  const curve = ({ source, target }) => {
    const [a, b] = [places.get(source), places.get(target)];
    const [x, y, bend] = [b.x - a.x, b.y - a.y, isDirected ? 0.1 : 0];
    const short = 16 / Math.hypot(x, y);
    return `M${a.x},${a.y}Q${a.x + x / 2 - y * bend},${a.y + y / 2 + x * bend} ${b.x - x * short},${b.y - y * short}`;
  };
  const arrow = isDirected ? "url(#arrow)" : undefined;
  const line = (
    edge,
  ) => html`<path d=${curve(edge)} stroke-width=${1 + 3 * edge.weight}
    marker-end=${arrow}><title>${edge.title}</title></path>`;
  const disc = ({
    id,
    label = id,
    href,
    state,
  }) => html`<a href=${href} class=${state}>
    <g transform="translate(${places.get(id).x},${places.get(id).y})">
      <title>${id}</title><circle r="12" />
      <text y="29">${label.length > 24 ? `…${label.slice(-23)}` : label}</text>
    </g>
  </a>`;
  return html`<div class="scroll">
    <svg class="graph" viewBox="${-width} ${-height} ${2 * width} ${2 * height}">
      <marker id="arrow" viewBox="0 0 10 10" refX="8" refY="5" markerWidth="11" markerHeight="11"
        markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0L10,5L0,10z" /></marker>
      ${edges.map(line)}
      ${nodes.map(disc)}
    </svg>
  </div>`;
}

/** The first nodes, and the strongest edges among them. */
function readable(nodes, edges) {
  const kept = new Set(nodes.slice(0, MOST_NODES).map(({ id }) => id));
  const among = edges.filter(
    ({ source, target }) =>
      kept.has(source) && kept.has(target) && source !== target,
  );
  return {
    nodes: nodes.slice(0, MOST_NODES),
    edges: among
      .toSorted((a, b) => b.weight - a.weight)
      .slice(0, 2 * kept.size),
  };
}

export function LinkTable({ links, empty }) {
  const rows = links.map(({ from_signal, to_signal, delay, strength }) => [
    html`<${SignalLink} name=${from_signal} />`,
    html`<${SignalLink} name=${to_signal} />`,
    parseInt(delay) === 0 ? "none" : delay,
    percent(strength),
  ]);
  return html`<${Table} most=${10} empty=${empty} head=${["From", "To", "Delay", "Strength"]}
    rows=${rows} />`;
}

export function Graph({ twin, name }) {
  const [search, setSearch] = useState("");
  const values = useAnswer("values", { on: "estimates" }).data ?? {};
  const faulty = new Set(
    (useAnswer("alarms", { on: "alarms" }).data ?? [])
      .filter(stands)
      .map(({ alarm }) => alarm.signal),
  );
  const state = (signals) =>
    signals.some((signal) => faulty.has(signal))
      ? "bad"
      : signals.some((signal) => values[signal]?.estimated)
        ? "estimate"
        : "";
  const legend = "Red has an alarm; a dashed ring is being estimated.";
  const entity = twin.entities.find((candidate) => candidate.name === name);
  if (entity) {
    const nodes = entity.signals.map((id) => ({
      id,
      label: id.replace(`${name}/`, ""),
      href: link("signals", id),
      state: state([id]),
    }));
    const edges = entity.edges.map(({ a, b, correlation }) => ({
      source: a,
      target: b,
      weight: Math.abs(correlation),
      title: `correlation ${correlation.toFixed(2)}`,
    }));
    const rows = entity.signals.map((signal) => [
      html`<${SignalLink} name=${signal} />`,
      about(twin, signal).role,
      html`<${Value} now=${values[signal]} unit=${about(twin, signal).unit} />`,
    ]);
    const links = twin.links.filter(({ from, to }) =>
      [from, to].includes(name),
    );
    return html`<h1><a href=${link("graph")}>Graph</a> / ${name}</h1>
    <${Card}>
      <${Network} ...${readable(nodes, edges)} />
      <${Note}>A thicker line is a closer correlation. ${legend}<//>
    <//>
    <div class="columns">
      <${Card} title="Signals"><${Table} head=${["Signal", "Role", "Now"]} rows=${rows} /><//>
      <${Card} title="Links">
        <${LinkTable} links=${links} empty="It is not linked to any other entity." />
      <//>
    </div>`;
  }
  const isFound = (id) => id.toLowerCase().includes(search.toLowerCase());
  const links = twin.links.filter(
    ({ from, to }) => isFound(from) || isFound(to),
  );
  const all = new Map(
    twin.entities.map((entity) => [
      entity.name,
      {
        id: entity.name,
        href: link("graph", entity.name),
        state: state(entity.signals),
      },
    ]),
  );
  const found = [...all.keys()].filter(isFound);
  const order = new Set([
    ...found.filter((id) => all.get(id).state === "bad"),
    ...links.flatMap(({ from, to }) => [from, to]),
    ...found,
  ]);
  const edges = links.map(({ from, to, strength, from_signal, to_signal }) => ({
    source: from,
    target: to,
    weight: strength,
    title: `${from_signal} → ${to_signal}`,
  }));
  const searchBox = html`<label>
    Show the surroundings of
    <input type="search" value=${search} onInput=${(event) => setSearch(event.target.value)} />
  </label>`;
  const leftOut =
    order.size > MOST_NODES &&
    `These are the ${MOST_NODES} most strongly linked of ${order.size}; search for others.`;
  return html`<h1>Graph</h1>
  <${Card}>
    ${all.size > 15 && searchBox}
    <${Network} isDirected ...${readable(
      [...order].map((id) => all.get(id)),
      edges,
    )} />
    <${Note}>
      An arrow means that one entity helps to simulate another;${" "}
      the strongest are drawn. ${legend} Open an entity to see its own graph. ${leftOut}
    <//>
  <//>
  <${Card} title="Links">
    <${LinkTable} links=${links} empty="No entity helps to simulate another." />
    <${Note}>${STRENGTH}<//>
  <//>`;
}
