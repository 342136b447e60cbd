//! What `learn` and `show` say about each signal's role, and about what its model uses.

use gemelo::{Influence, Role, Signal, World};

use super::twin::{Detail, kind_of_reading};
use super::{Page, WIDEST_CELL, WIDEST_TABLE, percent, table_width};

/// All roles, from causes to consequences.
pub(crate) const ROLES: [Role; 5] = [
    Role::Outside,
    Role::Setpoint,
    Role::Command,
    Role::Sensor,
    Role::Meter,
];
/// In a screenful, the most names for one role, which fill two or three lines.
const MOST_NAMES: usize = 10;

pub(super) fn list(page: &mut Page, world: &World, name: &str, detail: Detail) {
    match detail {
        Detail::Screenful => by_role(page, world, name),
        Detail::Everything => by_signal(page, world),
    }
}

/// The positions of the signals that have a role.
fn playing(role: Role, world: &World) -> impl Iterator<Item = usize> {
    (0..world.schema().signals.len()).filter(move |at| world.role(*at) == role)
}

fn by_role(page: &mut Page, world: &World, name: &str) {
    page.heading("Roles");
    for role in ROLES {
        let signals = playing(role, world).map(|at| &world.schema().signals[at]);
        let names = condensed(signals);
        if !names.is_empty() {
            page.bullets([format!("{role}: {}", names.join(", "))]);
        }
    }
    page.line(&format!(
        "Correct one with --role SIGNAL=ROLE. `gemelo show {name}` lists what each model uses."
    ));
}

/// A few names, in which like signals of several entities are one pattern with their number.
fn condensed<'a>(signals: impl Iterator<Item = &'a Signal>) -> Vec<String> {
    let mut groups: Vec<(String, Vec<&Signal>)> = Vec::new();
    for signal in signals {
        let pattern = kind_of_reading(signal);
        // A lone star would say nothing about signals that are named after their entities.
        let is_alike = |other: &String| *other == pattern && pattern != "*";
        match groups.iter_mut().find(|(other, _)| is_alike(other)) {
            Some((_, group)) => group.push(signal),
            None => groups.push((pattern, vec![signal])),
        }
    }
    let name = |(pattern, group): &(String, Vec<&Signal>)| match group[..] {
        [signal] => signal.name.clone(),
        _ => format!("{pattern}\u{a0}×{}", group.len()),
    };
    let mut names: Vec<String> = groups.iter().take(MOST_NAMES).map(name).collect();
    let rest = groups.iter().skip(MOST_NAMES);
    let more: usize = rest.map(|(_, group)| group.len()).sum();
    if more > 0 {
        names.push(format!("and {more} more"));
    }
    names
}

fn by_signal(page: &mut Page, world: &World) {
    let signals = &world.schema().signals;
    let order: Vec<usize> = ROLES
        .into_iter()
        .flat_map(|role| playing(role, world))
        .collect();
    let headings = ["signal", "role", "uses"];
    let start_of_row = |at: &usize| vec![signals[*at].name.clone(), world.role(*at).to_string()];
    let mut rows: Vec<Vec<String>> = order.iter().map(start_of_row).collect();
    let taken = table_width(&[headings[0], headings[1], ""], &rows);
    let room = WIDEST_TABLE.saturating_sub(taken).min(WIDEST_CELL.into());
    for (row, at) in rows.iter_mut().zip(order) {
        row.push(strongest(&world.influences(at), &signals[at].entity, room));
    }
    page.heading("Roles, and what each signal's model uses");
    page.table(&headings, headings.len(), rows);
    page.line("Uses come strongest first, without the name of the signal's own entity. --json has them all.");
}

/// As many influences as there is `room` for, but at least one, and the number of the rest.
fn strongest(influences: &[Influence], entity: &str, room: usize) -> String {
    let prefix = format!("{entity}/");
    let spelled = |influence: &Influence| {
        let name = &influence.signal;
        let name = name.strip_prefix(&prefix).unwrap_or(name);
        format!("{name} {}", percent(influence.strength))
    };
    let all: Vec<String> = influences.iter().map(spelled).collect();
    let first = |count: usize| match all.len() - count {
        0 => all.join(", "),
        more => format!("{}, {more} more", all[..count].join(", ")),
    };
    let fits = |count: &usize| *count == 1 || first(*count).chars().count() <= room;
    (1..=all.len()).rfind(fits).map(first).unwrap_or_default()
}
