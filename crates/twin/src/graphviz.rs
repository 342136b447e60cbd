//! A twin's graph in Graphviz's DOT language.

use std::fmt::Write;

use gemelo_series::Span;
use gemelo_world::World;

/// The points that the strongest link is wider than the weakest: as much as still leaves an arrowhead its shape.
const EXTRA_WIDTH: f32 = 6.0;

/// Each entity as a box around its own graph, and each link as an arrow between its strongest pair of signals.
pub fn graphviz(world: &World) -> String {
    let mut dot = String::from("digraph twin {\n  rankdir=LR\n  node [shape=box, style=rounded]\n");
    let node = |name: &str| {
        world
            .schema()
            .find(name)
            .map_or(String::new(), |at| format!("s{at}"))
    };
    for (number, entity) in world.entities().iter().enumerate() {
        _ = writeln!(
            dot,
            "  subgraph cluster_{number} {{\n    label={}",
            quoted(&entity.name)
        );
        for signal in world
            .schema()
            .signals
            .iter()
            .filter(|signal| signal.entity == entity.name)
        {
            _ = writeln!(
                dot,
                "    {} [label={}]",
                node(&signal.name),
                quoted(signal.feature())
            );
        }
        for edge in &entity.edges {
            let look = "dir=none, color=gray, constraint=false";
            _ = writeln!(
                dot,
                "    {} -> {} [{look}, tooltip=\"{:+.2}\"]",
                node(&edge.a),
                node(&edge.b),
                edge.correlation
            );
        }
        dot += "  }\n";
    }
    for link in world.links() {
        let mut label = format!("{:.0}%", 100.0 * link.strength);
        if link.delay > Span(0) {
            label += &format!(", {}", link.delay);
        }
        let width = 1.0 + EXTRA_WIDTH * link.strength;
        // Graphviz lays the labels of opposite edges over each other, but keeps those of parallel edges apart.
        let from = &link.from_signal;
        let to = &link.to_signal;
        let is_forward = world.schema().find(from).ok() < world.schema().find(to).ok();
        let (left, right, direction) = if is_forward {
            (from, to, "forward")
        } else {
            (to, from, "back")
        };
        let look = format!("dir={direction}, label=\"{label}\", penwidth={width:.1}");
        _ = writeln!(dot, "  {} -> {} [{look}]", node(left), node(right));
    }
    dot + "}\n"
}

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace(char::is_control, " ")
    )
}
