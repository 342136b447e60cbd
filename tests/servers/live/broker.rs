//! Readings and commands through Mosquitto.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use gemelo::house::{Diary, START};
use gemelo::{Cause, Config, House, Span, Twin};
use serde_json::json;

use super::forecasts::{WEATHER, hour, learned};
use super::{Running, stored};
use crate::server::{Server, free_port};
use crate::{Folder, eventually};

struct Broker(u16);

impl Broker {
    fn start(&self, folder: &Folder, settings: &str) -> Server {
        let common = "user root\nlog_dest none\npersistence true\nautosave_interval 1\nautosave_on_changes true\nmax_queued_messages 0";
        std::fs::write(
            folder.path("broker.conf"),
            format!("listener {} 127.0.0.1\n{common}\n{settings}\n", self.0),
        )
        .unwrap();
        Server::listening(
            Command::new("mosquitto")
                .current_dir(folder.path(""))
                .args(["-c", "broker.conf"]),
            self.0,
        )
    }

    fn client(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(["-h", "127.0.0.1", "-p", &self.0.to_string(), "-q", "1"])
            .args(arguments.split(' '));
        command
    }

    fn publish(&self, arguments: &str) {
        assert!(
            self.client("mosquitto_pub", arguments)
                .status()
                .unwrap()
                .success()
        );
    }

    /// What arrives on a topic in some seconds after `cause`.
    fn hear(&self, topic: &str, seconds: u32, cause: impl FnOnce()) -> String {
        let mut listener = self.client("mosquitto_sub", &format!("-t {topic} -W {seconds}"));
        let listener = listener
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        sleep(Duration::from_millis(500));
        cause();
        String::from_utf8(listener.wait_with_output().unwrap().stdout).unwrap()
    }

    fn twin(&self, folder: &Folder, options: &str) -> Running {
        Running::start(
            &mut folder.process(format!("run --mqtt mqtt://127.0.0.1:{} {options}", self.0).trim()),
        )
        .with("mqtt")
    }
}

fn nats(folder: &Folder, port: u16) -> Server {
    let mut command = Command::new("nats-server");
    command
        .args(["-js", "-a", "127.0.0.1", "-p", &port.to_string(), "-sd"])
        .arg(folder.path("nats"));
    Server::listening(command.stderr(Stdio::null()), port)
}

const OPEN: &str = "allow_anonymous true";

#[test]
#[ignore = "needs Mosquitto"]
fn payloads_become_signals_and_a_silent_signal_is_published() {
    let folder = Folder::new();
    let broker = Broker(free_port());
    Twin::learn(&House::new(8, 0).history(), &Config::default())
        .unwrap()
        .save(folder.path("house.twin"))
        .unwrap();
    let server = broker.start(&folder, OPEN);
    broker.publish("-r -t attic/temperature -m 19");
    let twin = broker.twin(&folder, "--twin house.twin");
    eventually("the retained value", 10, || {
        twin.value("attic/temperature")["value"] == 19.0
    });
    assert!(twin.value("attic/temperature")["time"].is_null());

    assert!(
        twin.value("kitchen/temperature").is_null(),
        "nothing is estimated from nothing"
    );
    let heard = broker.hear("gemelo/kitchen/temperature", 2, || {
        broker.publish("-t living/temperature -m 21.5")
    });
    assert!(heard.contains(r#""estimated":true"#), "{heard}");
    broker.publish(r#"-t zigbee2mqtt/desk -m {"humidity":40}"#);
    broker.publish(r#"-t zigbee2mqtt/desk -m {"humidity":"#);
    eventually("one is malformed", 10, || {
        twin.get("/api/status")["malformed"] == 1
    });
    eventually("the other is read", 10, || {
        twin.get("/api/values")
            .to_string()
            .contains("desk/humidity")
    });

    // The broker comes back knowing nothing of our subscription.
    drop(server);
    eventually("the broker is missed", 20, || {
        twin.get("/api/status")["parts"]["mqtt"].is_string()
    });
    _ = std::fs::remove_file(folder.path("mosquitto.db"));
    let _server = broker.start(&folder, OPEN);
    let twin = twin.with("mqtt");
    broker.publish("-t attic/temperature -m 21");
    eventually("it arrives", 10, || {
        twin.value("attic/temperature")["value"] == 21.0
    });
}

#[test]
#[ignore = "needs Mosquitto"]
fn killing_the_twin_loses_no_reading_and_doubles_none() {
    const COUNT: u32 = 3000;
    let folder = Folder::new();
    let broker = Broker(free_port());
    let _server = broker.start(&folder, "allow_anonymous true\npersistence false");
    let mut twin = broker.twin(&folder, "");
    let mut publisher = broker
        .client("mosquitto_pub", "-t line/count -l")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = publisher.stdin.take().unwrap();
    let sender = std::thread::spawn(move || {
        for count in 0..COUNT {
            writeln!(lines, "{count}").unwrap();
            sleep(Duration::from_millis(1));
        }
    });
    for wait in [130, 410, 37, 290, 5, 220] {
        sleep(Duration::from_millis(wait));
        drop(twin);
        twin = broker.twin(&folder, "");
    }
    sender.join().unwrap();
    assert!(publisher.wait().unwrap().success());
    eventually("the last is stored", 30, || {
        stored(&folder, "line/count").last() == Some(&f64::from(COUNT - 1))
    });
    assert_eq!(
        stored(&folder, "line/count"),
        (0..COUNT).map(f64::from).collect::<Vec<_>>()
    );
    assert!(
        folder
            .fail(&format!("run --listen 127.0.0.1:{}", free_port()), 1)
            .contains("gemelo-data")
    );
}

#[test]
#[ignore = "needs Mosquitto"]
fn what_a_restarted_broker_had_queued_arrives_even_behind_a_huge_message() {
    let folder = Folder::new().with("huge", vec![b'1'; 70 << 20]);
    let broker = Broker(free_port());
    let server = broker.start(&folder, OPEN);
    let twin = broker.twin(&folder, "");
    broker.publish("-t line/count -m 0");
    eventually("it has subscribed", 10, || {
        twin.value("line/count")["value"] == 0.0
    });
    drop(twin);
    broker.publish(&format!(
        "-t line/picture -f {}",
        folder.path("huge").display()
    ));
    for count in 1..=5 {
        broker.publish(&format!("-t line/count -m {count}"));
    }
    // The broker saves between two turns of its loop, so this one's answer comes after the others were saved.
    broker.publish("-r -t line/set -m saved");
    drop(server);
    let _server = broker.start(&folder, OPEN);
    let twin = broker.twin(&folder, "");
    eventually("the last arrives", 30, || {
        twin.value("line/count")["value"] == 5.0
    });
    assert_eq!(
        stored(&folder, "line/count"),
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]
    );
    assert_eq!(twin.get("/api/status")["malformed"], 1);
}

#[test]
#[ignore = "needs Mosquitto"]
fn what_waited_at_the_broker_without_a_time_is_of_unknown_age_and_what_follows_is_fresh() {
    // More than the broker sends before it waits for acknowledgements.
    const WAITING: usize = 50;
    let folder = Folder::new();
    let broker = Broker(free_port());
    let _server = broker.start(&folder, OPEN);
    let twin = broker.twin(&folder, "");
    broker.publish("-t line/count -m 0");
    eventually("it has subscribed", 10, || {
        twin.value("line/count")["value"] == 0.0
    });
    drop(twin);
    for count in 1..=WAITING {
        broker.publish(&format!("-t line/count -m {count}"));
    }
    let sent = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap();
    broker.publish(&format!(
        r#"-t line/dated -m {{"value":1,"time":"{sent}"}}"#
    ));

    let twin = broker.twin(&folder, "");
    broker.publish("-t line/count -m 100");
    eventually("the fresh one arrives", 10, || {
        twin.value("line/count")["value"] == 100.0
    });
    let history = gemelo::read(&[folder.path("gemelo-data")], &Config::default()).unwrap();
    let ageless = history
        .get("line/count")
        .unwrap()
        .causes
        .iter()
        .map(|cause| *cause == Cause::Retained);
    assert_eq!(
        ageless.collect::<Vec<_>>(),
        [&[false][..], &[true; WAITING], &[false]].concat()
    );
    assert_eq!(twin.value("line/dated")["time"], sent.to_string());
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_motion_that_zigbee2mqtt_ends_is_stored_and_a_clock_from_1970_is_named() {
    let folder = Folder::new();
    let broker = Broker(free_port());
    let _server = broker.start(&folder, OPEN);
    let twin = broker.twin(&folder, "");
    let seen = jiff::Timestamp::now();
    for occupancy in [true, false] {
        broker.publish(&format!(
            r#"-t zigbee2mqtt/hall -m {{"occupancy":{occupancy},"last_seen":"{seen}"}}"#
        ));
    }
    broker.publish(r#"-t shed/level -m {"value":3,"time":"1970-01-01T00:00:09Z"}"#);
    eventually("the last arrives", 10, || {
        twin.value("shed/level")["value"] == 3.0
    });
    assert_eq!(twin.value("zigbee2mqtt/hall/occupancy")["value"], "false");
    assert_eq!(stored(&folder, "zigbee2mqtt/hall/occupancy").len(), 2);
    assert!(
        twin.value("shed/level")["time"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            > seen
    );
    assert!(
        twin.get("/api/status")["notes"]
            .to_string()
            .contains("The clock of `shed/level` is wrong")
    );
}

#[test]
#[ignore = "needs NATS"]
fn while_nats_is_down_the_twin_is_unhealthy_and_a_pause_holds_and_is_saved_afterwards() {
    let folder = Folder::new();
    let port = free_port();
    let server = nats(&folder, port);
    let line = format!("run --nats nats://127.0.0.1:{port}");
    let twin = Running::start(&mut folder.process(&line))
        .with("estimator")
        .with("controls");
    drop(server);
    eventually("it says so", 30, || {
        twin.get("/health")["problems"]["controls"].is_string()
    });
    assert_eq!(twin.get("/health")["healthy"], false);
    twin.post("/api/pause", json!({ "paused": true }));

    let _server = nats(&folder, port);
    eventually("it is healthy again", 90, || {
        twin.get("/health")["healthy"] == true
    });
    drop(twin);
    assert_eq!(
        Running::start(&mut folder.process(&line))
            .with("controls")
            .get("/api/status")["paused"],
        true
    );
}

#[test]
#[ignore = "needs Mosquitto and OpenSSL"]
fn tls_and_a_password_are_used_and_a_wrong_one_is_named() {
    let folder = Folder::new().with("live.toml", "[live]\nmqtt_authority = 'cert.pem'");
    let broker = Broker(free_port());
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for (program, arguments) in [
        ("openssl", certificate),
        ("mosquitto_passwd", "-b -c users twin s3cret"),
    ] {
        assert!(
            Command::new(program)
                .current_dir(folder.path(""))
                .args(arguments.split(' '))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let _server = broker.start(
        &folder,
        "certfile cert.pem\nkeyfile key.pem\npassword_file users",
    );
    let line = format!("run live.toml --mqtt mqtts://twin@127.0.0.1:{}", broker.0);
    let refused = Running::start(folder.process(&line).env("GEMELO_MQTT_PASSWORD", "guess"));
    eventually("the refusal", 20, || {
        refused.get("/api/status")["parts"]["mqtt"]
            .to_string()
            .contains("password")
    });
    drop(refused);
    let twin =
        Running::start(folder.process(&line).env("GEMELO_MQTT_PASSWORD", "s3cret")).with("mqtt");
    broker.publish(&format!(
        "--cafile {} --insecure -u twin -P s3cret -t a/b -m 1.5",
        folder.path("cert.pem").display()
    ));
    eventually("it arrives", 10, || twin.value("a/b")["value"] == 1.5);
}

#[test]
#[ignore = "needs Mosquitto and NATS"]
fn two_nodes_command_a_lamp_once_before_and_after_a_takeover() {
    let mut diary = Diary::new(1);
    let mut config = Config::default();
    let rooms = ["hall", "porch"];
    let names = |room: &str| ["motion", "lux", "light"].map(|signal| format!("{room}/{signal}"));
    for room in rooms {
        diary.hall(START, 20, names(room).each_ref().map(String::as_str));
    }
    config.step = Some(Span::HOUR);
    config.actuators = rooms.map(|room| format!("{room}/light")).into();
    let folder = Folder::new().with(
        "live.toml",
        "[live]\ntwin = 'hall.twin'\ncommands = { 'hall/light' = 'lamps/set', 'porch/light' = 'lamps/set' }",
    );
    Twin::learn(&diary.history(), &config)
        .unwrap()
        .save(folder.path("hall.twin"))
        .unwrap();
    let broker = Broker(free_port());
    let port = free_port();
    let _servers = [broker.start(&folder, OPEN), nats(&folder, port)];
    let mut nodes = Vec::from(["a", "b"].map(|name| {
        broker.twin(
            &folder,
            &format!("live.toml --data {name} --nats nats://127.0.0.1:{port}"),
        )
    }));
    for (name, value) in rooms
        .into_iter()
        .flat_map(names)
        .zip(["off", "5", "off"].iter().cycle())
    {
        broker.publish(&format!("-t {name} -m {value}"));
    }
    // Nothing is done in the first minute after a signal appears.
    sleep(Duration::from_secs(62));
    for room in rooms {
        nodes[1].post(
            "/api/habits",
            json!({ "id": format!("{room}-light-on-{room}-motion-on"), "allowed": true }),
        );
    }
    let acts = |node: &Running| {
        node.get("/api/codelets")
            .as_array()
            .unwrap()
            .iter()
            .any(|codelet| codelet["name"] == "habits" && codelet["health"] == "running")
    };
    for room in rooms {
        eventually("a node has the habits", 60, || nodes.iter().any(acts));
        assert_eq!(
            broker.hear("lamps/set", 3, || broker
                .publish(&format!("-t {room}/motion -m on"))),
            "on\n",
            "{room}"
        );
        nodes.retain(|node| !acts(node));
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_forecast_that_waited_at_the_broker_is_given_and_a_wrong_one_is_named() {
    let folder = learned().with("live.toml", "[live]\ntopics = ['sensors/#']");
    let broker = Broker(free_port());
    let _server = broker.start(&folder, "allow_anonymous true");
    let options = "live.toml --twin home.twin";
    let twin = broker.twin(&folder, options);
    twin.upload(&folder);
    let publish = |payload: String| {
        std::fs::write(folder.path("payload"), payload).unwrap();
        let file = folder.path("payload");
        broker.publish(&format!("-t gemelo/$given/{WEATHER} -f {}", file.display()));
    };
    for (payload, words) in [
        ("21.5".into(), "should look like"),
        (" ".repeat(70_000), "64 kB"),
    ] {
        publish(payload);
        eventually(words, 20, || {
            twin.get("/api/status").to_string().contains(words)
        });
    }
    drop(twin);

    let values = json!({ hour(0).to_string(): 1.25, hour(9).to_string(): 4 });
    publish(json!({ "issued": hour(-1), "unit": "°C", "values": values }).to_string());
    let twin = broker.twin(&folder, options);
    eventually("it is given", 20, || twin.given(WEATHER).is_some());
    let given =
        json!({ "signal": WEATHER, "forecast": WEATHER, "issued": hour(-1), "until": hour(9) });
    assert_eq!(twin.given(WEATHER), Some(given));
    assert_eq!(stored(&folder, WEATHER).len(), 401);
}
