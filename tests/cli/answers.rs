use super::*;

#[test]
fn the_demo_beats_naive_guesses_and_keeps_files_that_the_commands_take() {
    let folder = Folder::new();
    let demo = folder.json("demo -o out");
    for answer in ["fill", "forecast"] {
        assert!(
            demo[answer]["error"].as_f64().unwrap() < 0.6 * demo[answer]["naive"].as_f64().unwrap(),
            "{}",
            demo[answer]
        );
    }
    assert!(demo["whatif"]["error"].as_f64().unwrap() < 0.5);
    let alarms = demo["check"]["alarms"].as_array().unwrap();
    assert_eq!(
        (alarms.len(), &alarms[0]["signal"]),
        (1, &demo["check"]["signal"])
    );
    assert_eq!(
        folder.json("show out/house.twin")["signals"],
        demo["twin"]["signals"]
    );
    assert_eq!(
        folder.run("forecast out/house.twin out/house.csv --horizon 1d"),
        folder.read("out/forecast.csv")
    );
}

#[test]
fn learn_says_what_it_assumed_and_how_good_it_is_without_colour_in_a_pipe() {
    let text = Folder::new()
        .with("a.csv", hourly("time,loft/t (°C),hall/t (°C)", 400))
        .run("learn a.csv -o a.twin");
    for words in [
        "2 signals in 2 entities",
        "read as UTC",
        "held-out",
        "loft/t  °C",
    ] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn the_same_history_gives_the_same_file_on_any_number_of_threads() {
    let folder = Folder::new().with("a.csv", hourly("time,a,b,c", 400));
    let learned = |threads: &str| {
        folder
            .command("learn a.csv -o a.twin")
            .env("RAYON_NUM_THREADS", threads)
            .assert()
            .success();
        std::fs::read(folder.path("a.twin")).unwrap()
    };
    assert!(learned("1") == learned("4"));
}

#[test]
fn show_lists_links_between_entities() {
    let shown = Folder::with_house().json("show house.twin");
    let is_entity = |name: &serde_json::Value| {
        shown["entities"]
            .as_array()
            .unwrap()
            .iter()
            .any(|entity| entity["name"] == *name)
    };
    let links = shown["links"].as_array().unwrap();
    assert!(
        !links.is_empty()
            && links
                .iter()
                .all(|link| is_entity(&link["from"]) && is_entity(&link["to"]))
    );
}

#[test]
fn fill_marks_estimates_and_spells_states_as_the_history_does() {
    let folder = Folder::with_house().with("now.csv", "time,hall/temperature,hall/light\n2026-02-01T03:00Z,17.2,off\n2026-02-01T03:10Z,,\n2026-02-01T03:20Z,17.1,off\n");
    let text = folder.run("fill house.twin now.csv");
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let cells = |row: usize, name: &str| {
        &rows[row][rows[0].iter().position(|heading| *heading == name).unwrap()..][..3]
    };
    assert_eq!(cells(1, "hall/temperature"), ["17.2", "", ""]);
    assert_eq!(cells(2, "hall/light")[..2], ["off", "off"]);
    let [value, low, high] =
        [0, 1, 2].map(|at| cells(2, "hall/temperature")[at].parse::<f64>().unwrap());
    assert!(low < value && value < high && (value - 17.15).abs() < 0.3);
    assert_eq!(
        folder.json("fill house.twin now.csv")["signals"]["hall/temperature"]["value"][1],
        value
    );
}

#[test]
fn a_forecast_over_the_change_of_clocks_has_23_even_steps_to_the_next_noon() {
    let folder = Folder::new().with("a.csv", hourly("time,t", 7 * 24 + 13));
    folder.run("learn a.csv -o a.twin --timezone Europe/Berlin");
    let forecast = folder.json("forecast a.twin a.csv --horizon 23h");
    let times: Vec<jiff::Timestamp> = serde_json::from_value(forecast["time"].clone()).unwrap();
    assert_eq!(
        (times.len(), forecast["origin"][0].as_str()),
        (23, Some("2027-03-27T11:00:00Z"))
    );
    assert!(
        times
            .windows(2)
            .all(|pair| pair[1].as_second() - pair[0].as_second() == 3600)
    );
    assert_eq!(
        times[22]
            .in_tz("Europe/Berlin")
            .unwrap()
            .datetime()
            .to_string(),
        "2027-03-28T12:00:00"
    );
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let folder = Folder::new();
    for command in [
        "demo", "inspect", "convert", "learn", "show", "fill", "forecast", "whatif", "check",
        "edit", "compare",
    ] {
        assert!(
            folder
                .run(&format!("{command} --help"))
                .contains(&format!("  gemelo {command}")),
            "{command}"
        );
    }
    assert!(folder.run("completions bash").contains("--horizon"));
}

#[test]
fn whatif_writes_a_baseline_and_lists_what_changes_most() {
    let folder = Folder::with_house().with(
        "plan.csv",
        "time,living/heater\n2026-01-13T00:00Z,on\n2026-01-13T02:50Z,on\n",
    );
    let text = folder.run("whatif house.twin house.csv --set living/heater=on --for 3h -o out.csv");
    assert!(
        text.contains("What changes most") && text.contains("living/temperature"),
        "{text}"
    );
    assert!(
        folder
            .read("out.csv")
            .lines()
            .next()
            .unwrap()
            .contains(",living/temperature:high,living/temperature:baseline,")
    );
    assert_eq!(
        folder.run("whatif house.twin house.csv --plan plan.csv"),
        folder.read("out.csv")
    );
    assert!(
        folder
            .fail(
                "whatif house.twin house.csv --set living/heter=on --for 3h",
                1
            )
            .contains("nearest: living/heater")
    );
}

#[test]
fn check_names_a_broken_sensor_and_fill_repairs_it() {
    let healthy = hourly("time,a,b,c", 900);
    let broken = |(row, line): (usize, &str)| match line.rsplit_once(',') {
        Some((rest, _)) if (800..840).contains(&row) => format!("{rest},3{}\n", row % 2),
        _ => format!("{line}\n"),
    };
    let folder = Folder::new()
        .with("old.csv", hourly("time,a,b,c", 700))
        .with(
            "new.csv",
            healthy.lines().enumerate().map(broken).collect::<String>(),
        );
    folder.run("learn old.csv -o a.twin");
    let alarms = folder.json("check a.twin new.csv --scores scores.csv")["alarms"].clone();
    assert_eq!(
        (
            alarms.as_array().unwrap().len(),
            &alarms[0]["signal"],
            &alarms[0]["measured"]
        ),
        (1, &"c".into(), &30.0.into())
    );
    let scores = folder.read("scores.csv");
    assert_eq!(
        [0, 799, 800].map(|line| scores
            .lines()
            .nth(line)
            .unwrap()
            .rsplit(',')
            .next()
            .unwrap()),
        ["alarm", "0", "1"]
    );
    assert!(
        folder
            .run("check a.twin new.csv")
            .contains("c has jumped and reads too high: since")
    );
    assert!(
        folder.json("fill a.twin new.csv --repair")["signals"]["c"]["value"][820]
            .as_f64()
            .unwrap()
            < 22.0
    );
}

#[test]
fn a_repair_writes_every_row_when_the_only_sensor_is_stuck_to_the_end() {
    let healthy = hourly("time,a", 900);
    let stuck = |(row, line): (usize, &str)| match line.split_once(',') {
        Some((time, _)) if row >= 800 => format!("{time},20.5\n"),
        _ => format!("{line}\n"),
    };
    let folder = Folder::new().with("old.csv", hourly("time,a", 700)).with(
        "new.csv",
        healthy.lines().enumerate().map(stuck).collect::<String>(),
    );
    folder.run("learn old.csv -o a.twin");
    for form in ["", " --live"] {
        let repaired = folder.run(&format!("fill a.twin new.csv -o - --repair{form}"));
        assert_eq!(repaired.lines().count(), 901);
        assert!(!repaired.lines().last().unwrap().ends_with(",,"));
    }
}

#[test]
fn a_new_state_is_named_and_the_owners_rule_raises_its_alarm_beside_it() {
    let with_modes = |rows: usize| -> String {
        let mode = |row: usize| match row {
            0 => "mode",
            250..260 => "Fault",
            _ => ["eco", "comfort", "auto"][row / 5 % 3],
        };
        let lines = hourly("time,a,b,c", rows);
        lines
            .lines()
            .enumerate()
            .map(|(row, line)| format!("{line},{}\n", mode(row)))
            .collect()
    };
    let rule = |condition: &str| {
        format!("[[rules]]\nname = 'Boiler fault'\nfor = '2h'\nwhen = '{condition}'\n")
    };
    let folder = Folder::new()
        .with("old.csv", with_modes(200))
        .with("new.csv", with_modes(300))
        .with("right.toml", rule(r#"{mode} == "fault" AND {a} < 1000"#))
        .with("wrong.toml", rule("{mode} = 1"));
    folder.run("learn old.csv -o a.twin");
    let found = folder.json("check a.twin new.csv --config right.toml");
    let of_kind = |kind: &str| {
        found["alarms"]
            .as_array()
            .unwrap()
            .iter()
            .find(|alarm| alarm["kind"] == kind)
    };
    assert_eq!(of_kind("rule").unwrap()["headline"], "Boiler fault");
    assert!(
        of_kind("unprecedented").unwrap()["text"]
            .as_str()
            .unwrap()
            .contains("mode became Fault")
    );
    assert_eq!(of_kind("silent"), None);
    assert!(
        folder
            .fail("check a.twin new.csv --config wrong.toml", 1)
            .contains("line 4")
    );
}
