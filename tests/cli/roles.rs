//! Roles: how they are overridden, and how they are shown.

use serde_json::Value;

use super::*;

const HEADER: &str = "time,loft/t,hall/t,hall/x";

fn roles(summary: &Value) -> Vec<&str> {
    let signals = summary["signals"].as_array().unwrap().iter();
    signals
        .map(|signal| signal["role"].as_str().unwrap())
        .collect()
}

fn with_config(toml: &str) -> Folder {
    Folder::new()
        .with("a.csv", hourly(HEADER, 200))
        .with("gemelo.toml", toml)
}

#[test]
fn the_longest_pattern_gives_the_role_and_an_option_wins_over_the_file() {
    let folder = with_config("[roles]\n'*/t' = 'meter'\n'loft/t' = 'outside'\n'hall/x' = 'meter'");
    let learn = "learn a.csv -o a.twin --config gemelo.toml";
    assert_eq!(roles(&folder.json(learn)), ["outside", "meter", "meter"]);
    assert_eq!(
        roles(&folder.json(&format!("{learn} --role *x=command"))),
        ["outside", "meter", "command"]
    );
}

#[test]
fn a_wrong_role_or_a_pattern_that_matches_nothing_is_named() {
    let learn = "learn a.csv -o a.twin --config gemelo.toml";
    let error = with_config("[roles]\n'*/t' = 'metre'").fail(learn, 1);
    assert!(error.contains("line 2: there is no value named `metre`; nearest: meter"));
    let folder = with_config("[roles]\n'lfot/*' = 'meter'");
    assert!(folder.run(learn).contains("matches nothing"));
    let error = folder.fail(&format!("{learn} --role lfot/t=meter"), 1);
    assert!(error.contains("nearest: loft/t"), "{error}");
    let error = folder.fail(&format!("{learn} --role loft/t=metre"), 2);
    assert!(error.contains("outside, setpoint, command, sensor, meter"));
}

#[test]
fn an_update_with_the_whole_history_changes_a_role_and_later_ones_keep_it() {
    let folder = with_config("")
        .with("b.csv", hourly(HEADER, 300))
        .with("c.csv", hourly(HEADER, 400));
    folder.run("learn a.csv -o a.twin");
    folder.run("learn b.csv -o a.twin --update --role loft/*=outside");
    folder.run("learn c.csv -o a.twin --update");
    assert_eq!(roles(&folder.json("show a.twin"))[0], "outside");
}

#[test]
fn relearning_gives_roles_to_the_signals_that_are_there() {
    let history = gemelo::read(&[with_config("").path("a.csv")], &Config::default()).unwrap();
    let twin = Twin::learn(&history, &Config::default()).unwrap();
    let mut config = Config::default();
    for pattern in ["loft/*", "cellar/t"] {
        config.roles.insert(pattern.into(), gemelo::Role::Outside);
    }
    let relearned = twin.relearn(&history, &config).unwrap();
    assert_eq!(relearned.world().role(0), gemelo::Role::Outside);
}

#[test]
fn show_lists_roles_uses_and_free_runs_within_a_hundred_columns() {
    let text = Folder::with_house().run("show house.twin");
    let has_row = |start: [&str; 2]| {
        let mut lines = text.lines();
        lines.any(|line| line.split_whitespace().take(2).eq(start))
    };
    assert!(has_row(["outside/temperature", "outside"]), "{text}");
    assert!(has_row(["living/setpoint", "setpoint"]), "{text}");
    assert!(text.contains("A free run simulates"), "{text}");
    let tables = text
        .lines()
        .skip_while(|line| !line.starts_with("Roles"))
        .take_while(|line| !line.contains("A free run simulates"));
    for line in tables {
        assert!(line.chars().count() <= 100, "{line}");
    }
}

#[test]
fn learn_sums_up_the_roles_of_like_signals() {
    let text = with_config("").run("learn a.csv -o a.twin --role */t=meter");
    assert!(text.contains("meter: */t\u{a0}×2"), "{text}");
}
