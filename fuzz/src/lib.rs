//! Each of gemelo's own parsers as a function of any bytes. A refusal is fine; a panic or a hang is a fault.
#![expect(clippy::unwrap_used, reason = "a panic is how a target reports")]

use std::path::PathBuf;
use std::sync::LazyLock;

use gemelo::codelets::memory::Places;
use gemelo::codelets::{Fields, Node, Reference, dct};
use gemelo::{
    Choice, Config, Datum, Edit, FalseAlarms, Form, Formula, History, Inspection, Origins, Plan,
    Schema, Span, Time, Twin,
};

/// Resampling onto a longer grid would slow the fuzzer down.
const MOST_ROWS: usize = 5000;

/// A parser, and sound inputs to start from.
pub struct Target {
    /// What `fuzz/run` calls it.
    pub name: &'static str,
    /// Gives it one input.
    pub run: fn(&[u8]),
    /// Makes the sound inputs.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// All of them.
pub const TARGETS: [Target; 7] = [
    Target {
        name: "table",
        run: table,
        seeds: || texts(&TABLES),
    },
    Target {
        name: "time",
        run: time,
        seeds: || {
            texts(&[
                "2027-01-31T14:05:00.5+01:00",
                "Sun, 31 Jan 27 2:05 PM CET",
                "31.01.2027 14h05",
                "20270131 1405",
                "1h 30m",
                "46418.5",
            ])
        },
    },
    Target {
        name: "formula",
        run: formula,
        seeds: || texts(&["pump/power = k * max({pump/speed}[-1], 1e-3)^3 - ln(pi)"]),
    },
    Target {
        name: "config",
        run: config,
        seeds: || {
            texts(&[
                "timezone = '+02:00'\nstep = '5m'\ninclude = ['a*']\n[units]\na = 'kW'\n[kinds]\na = 'meter'\n[[skip]]\nfrom = 2027-01-01\nto = '2027-01-02'\n",
            ])
        },
    },
    Target {
        name: "twin",
        run: twin,
        seeds: twin_seeds,
    },
    Target {
        name: "dct",
        run: node_file,
        seeds: || texts(&NODE_FILES),
    },
    Target {
        name: "mqtt",
        run: message,
        seeds: || {
            texts(&[
                "a/b 21.5",
                r#"zigbee2mqtt/a {"t":{"Temperature":1},"TempUnit":"F","time":1.8e9}"#,
                r#"t {"value":"on","unit":"W"}"#,
                r#"gemelo/$given/t {"unit":"W","values":[{"start":1.8e9,"end":1.81e9,"value":2},{"time":1800000900,"value":null}]}"#,
            ])
        },
    },
];

const TABLES: [&str; 7] = [
    "\0time,a (°C),b\n2027-01-01 00:00,1,on\n2027-01-01 00:10,2.5,off\n2027-01-01 00:20,,on\n",
    "\x01Logger\nDatum;Uhrzeit;T\n;;[°C]\n25.10.26;02:30;\"1,5\"\n25.10.26;02:00;1.021,5\n25.10.26;02:30;-999\n",
    "\0entity_id,state,last_changed\nlight.a,on,2027-01-01T00:00:00Z\nsensor.b,1.5 kW,2027-01-01T00:00:07.5Z\nsensor.b,9 W,2027-01-01T01:00:00Z\n",
    "\0year\tmonth\tday\thour\tstation\twd\n2013\t3\t1\t0\tx\tNNW\n2013\t3\t1\t0\ty\tN\n#\ntime\tq\n1\t2\n",
    "\0{\"ts\":1800000000,\"a\":{\"b\":NaN},\"c\":\"x\"}\n{\"ts\":1800000060,\"a\":{\"b\":1}}\n",
    "\0,hall,\ntime,t,t\n03/04/2026 1:00 PM,1,2\n03/05/2026 1:00 PM,1,2\n",
    "\x021\n2\n3\n",
];

const NODE_FILES: [&str; 3] = [
    "[active_codelets]\na = a\n[signals]\nsuicide_note = false\ndeath_threshold = 3\n[memory]\nredis = true\ndir = \"./a\"\n",
    r#"{"enable":"true","timestep":"0.3","inputs":[{"name":"a","type":"container","members":[{"name":"b"}]}],"own":1}"#,
    r#"{"name":"m","I":[NaN,-Infinity,123456789012345678901234567890,"\"NaN"],"eval":0.5}"#,
];

fn texts(all: &[&str]) -> Vec<Vec<u8>> {
    all.iter().map(|text| text.as_bytes().to_vec()).collect()
}

/// Puts bytes into a file of this thread's own folder.
fn file(name: &str, bytes: &[u8]) -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, bytes).unwrap();
    path
}

/// The first byte chooses the options.
fn table(bytes: &[u8]) {
    let (Some((choice, bytes)), mut config) = (bytes.split_first(), Config::default()) else {
        return;
    };
    config.timezone = (choice & 1 > 0).then(|| "Europe/Berlin".into());
    config.row_interval = (choice & 2 > 0).then_some(Span::SECOND);
    config.time_column = (choice & 4 > 0).then(|| "time".into());
    config.time_unit = (choice & 8 > 0).then(|| "excel".parse().unwrap());
    read(bytes, &config);
}

fn read(bytes: &[u8], config: &Config) {
    let Ok(history) = gemelo::read(&[file("a.csv", bytes)], config) else {
        return;
    };
    for series in &history.series {
        assert!(series.times.is_sorted() && series.times.len() == series.values.len());
        assert!(
            series.known().all(|value| value.is_finite()
                && (series.states.is_empty() || series.word(value).is_some()))
        );
    }
    let (Ok(_), Ok(schema)) = (
        Inspection::of(&history, config),
        Schema::of(&history, config.step),
    ) else {
        return;
    };
    if schema
        .grid(&history)
        .is_ok_and(|(grid, _)| grid.rows < MOST_ROWS)
    {
        schema.frame(&history).unwrap();
    }
}

fn time(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut config = Config::default();
    config.timezone = Some(text.to_string());
    _ = (
        text.parse::<Span>(),
        config.time("2027-01-31"),
        Config::default().time(&text),
    );
    config.timezone = Some("America/Santiago".into());
    read(
        format!("time\ta\n{text}\t1\n{text}\t2\n").as_bytes(),
        &config,
    );
}

fn formula(bytes: &[u8]) {
    _ = String::from_utf8_lossy(bytes).parse::<Formula>();
}

fn config(bytes: &[u8]) {
    if let Ok(config) = Config::load(file("a.toml", bytes)) {
        read(&TABLES[0].as_bytes()[1..], &config);
    }
}

/// How a twin's file starts. The format number and the checksum follow, four bytes each.
const TWIN_MARK: &[u8] = b"gemelo twin\n";

/// One twin in the released format and in today's, each as `twin` takes it.
fn twin_seeds() -> Vec<Vec<u8>> {
    let released = include_bytes!("../../tests/fixtures/release-0.1/hall.twin");
    let path = file("seed.twin", released);
    Twin::open(&path).unwrap().save(&path).unwrap();
    let current = std::fs::read(&path).unwrap();
    let as_input = |saved: &[u8]| {
        let after_mark = &saved[TWIN_MARK.len()..];
        [&after_mark[..1], &after_mark[8..]].concat()
    };
    vec![as_input(released), as_input(&current)]
}

/// The format number in one byte, and what follows the checksum, which is made to fit. A twin that opens must answer.
fn twin(bytes: &[u8]) {
    static HISTORY: LazyLock<History> = LazyLock::new(|| {
        let store = file(
            "gemelo.db",
            include_bytes!("../../tests/fixtures/release-0.1/gemelo.db"),
        );
        let mut history = gemelo::read(&[store], &Config::default()).unwrap();
        let start = history.extent().unwrap().1 - Span::DAY;
        history.series[3].blank(&[gemelo::Period {
            start: start + Span::HOUR * 9,
            end: start + Span::HOUR * 15,
        }]);
        history.during(|time| time > start)
    });
    let Some((&format, body)) = bytes.split_first() else {
        return;
    };
    let saved = [
        TWIN_MARK,
        &u32::from(format).to_le_bytes(),
        &crc32fast::hash(body).to_le_bytes(),
        body,
    ]
    .concat();
    let Ok(twin) = Twin::open(file("a.twin", &saved)) else {
        return;
    };
    let world = twin.world();
    let step = twin.world().grid().step;
    _ = (
        twin.summary(),
        gemelo::graphviz(world),
        gemelo::automations_yaml(twin.behaviour(), &Choice::Confidence(0.0)),
    );
    _ = twin.edit(
        &[Edit::Remove(world.entities()[0].name.clone())],
        None,
        &Config::default(),
    );
    // A finer step is slower, as it should be.
    if step >= Span::MINUTE * 10 {
        _ = [Form::Whole, Form::Live].map(|form| world.fill(&HISTORY, form, &Default::default()));
        _ = (
            world.forecast(&HISTORY, step * 2, Origins::End),
            world.check(&HISTORY, FalseAlarms::default()),
        );
        _ = world.whatif(
            &HISTORY,
            &Plan::Hold(vec![("pump/speed".into(), "30".into())], step * 2),
        );
        _ = (
            twin.states(&HISTORY),
            twin.behaviour().replay(&HISTORY, &Choice::Confidence(0.0)),
        );
    }
}

/// As `fields.json`, as a memory, and as the `param.ini` of a node with no codelets and no address, which starts nothing.
fn node_file(bytes: &[u8]) {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    _ = serde_json::from_slice::<Fields>(bytes);
    let folder = file("param.ini", bytes).with_file_name("");
    std::fs::create_dir_all(folder.join("codelets")).unwrap();
    RUNTIME.block_on(async {
        if bytes.starts_with(b"{") {
            file("m.json", bytes);
            let memory = Places::default()
                .open(&Reference::new("m", "local", &folder.to_string_lossy()))
                .unwrap();
            // A file that does not parse is tried again after a pause, which is not waited for.
            if let Ok(before) =
                tokio::select! { biased; read = memory.read() => read, () = async {} => return }
            {
                let after = memory.set(serde_json::json!([before.value()])).await;
                assert!(
                    after.is_err()
                        || before.value().is_array()
                        || before.value().is_object()
                        || memory.read().await.unwrap().value()[0] == *before.value()
                );
            }
        } else {
            let node = Node::new().unwrap();
            _ = dct::Folder::new(&folder).run(&node, None).await;
            node.shutdown().await;
        }
    });
}

/// A topic, a space, and the payload.
fn message(bytes: &[u8]) {
    use gemelo_connect::mqtt;
    let (topic, payload) = bytes.split_at(bytes.iter().position(|byte| *byte == b' ').unwrap_or(0));
    let topic = String::from_utf8_lossy(topic);
    let now = Time(1_800_000_000_000_000);
    if let Some(Ok(forecast)) = mqtt::forecast(&topic, payload, now) {
        assert!(forecast.value_at(forecast.start()).is_some());
    }
    for reading in mqtt::Decoder::default()
        .readings(&topic, payload, now)
        .unwrap_or_default()
    {
        assert!(!matches!(reading.value, Datum::Number(number) if !number.is_finite()));
        _ = (
            mqtt::is_reading(&topic),
            mqtt::command(&reading.signal, &reading.value.to_string()),
        );
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn no_target_panics_on_its_seeds_with_a_few_bytes_changed() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        for Target { run, seeds, .. } in TARGETS {
            for mut bytes in seeds().into_iter().cycle().take(150) {
                for _ in 0..random.random_range(0..4) {
                    let [to, from] = [(); 2].map(|()| random.random_range(0..bytes.len()));
                    bytes[to] = if random.random() {
                        bytes[from]
                    } else {
                        random.random()
                    };
                }
                run(&bytes);
            }
        }
    }
}
