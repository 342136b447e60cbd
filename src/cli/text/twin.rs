//! What `learn` and `show` say about a twin.

use gemelo::{Signal, Span, Twin, World};
use gemelo_series::{listed, plural};

use super::{Page, moment, percent};

/// How much to say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Screenful,
    Everything,
}

/// In a screenful, the most rows of links.
const MOST_LINKS: usize = 5;
/// More names than this would crowd the rest off the screen.
const MOST_ENTITIES: usize = 20;

pub(crate) fn page(twin: &Twin, name: &str, detail: Detail) -> Page {
    let mut page = Page::default();
    let world = twin.world();
    let grid = twin.world().grid();
    let signals = plural(world.schema().signals.len(), "signal");
    page.heading(&format!(
        "{name}: {signals} in {}",
        plural(world.entities().len(), "entity")
    ));
    let readings = plural(twin.provenance().readings, "reading");
    let files = plural(twin.provenance().files, "file");
    let start = moment(grid.start);
    let end = moment(grid.end());
    let length = (grid.end() - grid.start).roughly();
    page.line(&format!(
        "From {readings} in {files}: {start} to {end} UTC ({length}), at a step of {}",
        grid.step
    ));
    page.bullets(
        twin.notes()
            .cloned()
            .chain(world.changes().iter().map(ToString::to_string)),
    );
    entities(&mut page, world, detail);
    super::roles::list(&mut page, world, name, detail);
    links(&mut page, world, detail);
    super::accuracy::list(&mut page, twin, name, detail);
    super::fusion::list(&mut page, world);
    super::habits::summary(&mut page, twin.behaviour(), name, detail);
    page
}

fn entities(page: &mut Page, world: &World, detail: Detail) {
    page.heading("Entities");
    if detail == Detail::Screenful {
        let shown = world
            .entities()
            .iter()
            .take(MOST_ENTITIES)
            .map(|entity| format!("{}\u{a0}({})", entity.name, entity.signals.len()));
        let more = world
            .entities()
            .get(MOST_ENTITIES..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("and {} more", rest.len()));
        return page.line(&shown.chain(more).collect::<Vec<_>>().join(", "));
    }
    let row = |entity: &gemelo::Entity| {
        let short = |name: &str| {
            name.strip_prefix(&format!("{}/", entity.name))
                .unwrap_or(name)
                .to_owned()
        };
        let edges = entity.edges.iter().take(2).map(|edge| {
            format!(
                "{} ~ {} {:+.2}",
                short(&edge.a),
                short(&edge.b),
                edge.correlation
            )
        });
        let method = if entity.edges.is_empty() {
            String::new()
        } else {
            format!("{:?}", entity.correlation)
        };
        vec![
            entity.name.clone(),
            listed(edges),
            method,
            entity.signals.len().to_string(),
        ]
    };
    page.table(
        &["entity", "closest pairs", "correlation", "signals"],
        3,
        world.entities().iter().map(row),
    );
}

fn links(page: &mut Page, world: &World, detail: Detail) {
    let links = world.links();
    let most = if detail == Detail::Screenful {
        MOST_LINKS
    } else {
        usize::MAX
    };
    if world.entities().len() < 2 {
        return;
    }
    page.heading(&if links.len() > most {
        format!("Strongest of {}", plural(links.len(), "link"))
    } else {
        "Links".into()
    });
    if links.is_empty() {
        return page.line("None: no entity helps to simulate another, beyond its weekly routine.");
    }
    let short = |signal: &str| {
        world
            .schema()
            .find(signal)
            .map_or(signal, |at| world.schema().signals[at].feature())
            .to_owned()
    };
    let row = |link: &gemelo::Link| {
        let through = format!("{} → {}", short(&link.from_signal), short(&link.to_signal));
        vec![
            format!("{} → {}", link.from, link.to),
            through,
            if link.delay == Span(0) {
                "none".into()
            } else {
                link.delay.to_string()
            },
            percent(link.strength.into()),
            percent(link.error_removed.into()),
        ]
    };
    page.table(
        &[
            "link",
            "mainly through",
            "delay",
            "strength",
            "error removed",
        ],
        2,
        links.iter().take(most).map(row),
    );
    page.line(
        "Strength is the share of error in free runs that the leader removes, beyond its routine.",
    );
}

/// A signal's name with a star for its entity, wherever in the name that stands.
pub(super) fn kind_of_reading(signal: &Signal) -> String {
    signal.name.replacen(&signal.entity, "*", 1)
}
