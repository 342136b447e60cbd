//! The dashboard and the report in Chromium, and the API under generated requests.

use std::process::Command;

use gemelo::House;
use serde_json::json;

use crate::browser::Browser;
use crate::live::Running;
use crate::{Folder, setting};

#[test]
#[ignore = "needs Chromium and Schemathesis"]
fn every_page_of_the_demo_works_and_the_api_keeps_to_its_description() {
    let folder = Folder::new();
    let browser = Browser::open();
    let twin = Running::start(&mut folder.process("demo --serve -o kept"));
    let now: gemelo::Time = serde_json::from_value(twin.get("/api/status")["now"].take()).unwrap();
    let values = [now, now + gemelo::Span::DAY].map(|time| json!({ "time": time, "value": 2 }));
    twin.post(
        "/api/given",
        json!([{ "signal": "outside/temperature", "values": values }]),
    );
    browser.go(&twin.address);
    browser.sees("bedroom/temperature has jumped");
    browser.press("Graph");
    browser.find("//*[name() = 'a' and @class = 'bad']");
    browser.go(&format!("{}/#graph/kitchen", twin.address));
    browser.press("kitchen/temperature");
    browser.sees("Estimated without this sensor");
    browser.sees("Given the forecast of outside/temperature");
    browser.find("//h2/span[@class = 'estimate']");
    browser.sees("sensor: it reads the system's state");
    browser.press("Month");
    browser.find("//canvas");
    browser.press("What if");
    browser.write("//select[@name = 'signal']", "outside/temperature");
    browser.write("//*[@name = 'value']", "-5");
    browser.press("Show");
    browser.sees("If not");
    browser.sees("Given the forecast of outside/temperature");
    browser.press("Add a signal");
    browser.write("(//select[@name = 'signal'])[2]", "*/setpoint");
    browser.write("(//select[@name = 'way'])[2]", "shifted");
    browser.write("(//*[@name = 'value'])[2]", "-2");
    browser.press("Show");
    browser.find("//section[h2 = 'Totals']//tr[td = 'house/energy']/td[starts-with(., '-')]");
    browser.write("//select[@name = 'entity']", "living");
    browser.write(
        "//form[.//select[@name = 'entity']]//input[@name = 'duration']",
        "\u{e007}",
    );
    browser.find("//h2/a[. = 'living/heater']");
    browser.press("Alarms");
    browser.press("Dismiss");
    browser.sees("Dismissed");
    browser.press("Habits");
    browser.press("Allow");
    browser.sees("Allowed to act");
    browser.press("Pause all");
    browser.sees("All habits are paused");
    for (page, text) in [
        ("Perception", "No camera"),
        ("Codelets", "estimator"),
        ("Sources", "From a file"),
        ("Signals", "hall/"),
    ] {
        browser.press(page);
        browser.sees(text);
    }
    browser.go(&format!(
        "file://{}",
        folder.path("kept/report.html").display()
    ));
    ["How good the twin is", "Free run", "has jumped", "Right "]
        .iter()
        .for_each(|text| browser.sees(text));
    browser.press("bedroom/temperature");
    browser.find("//canvas");
    assert_eq!(browser.complaints(), json!([]));
    drop(browser);

    // A stream has no end, and generated addresses must not be called.
    let left_out = [
        "--exclude-path",
        "/api/events",
        "--exclude-path",
        "/api/home-assistant",
    ];
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut generator = Command::new(setting("SCHEMATHESIS"));
    generator
        .current_dir(folder.path(""))
        .env("NO_PROXY", "*")
        .args(["run", &format!("{}/openapi.json", twin.address)]);
    let run = generator
        .args(left_out)
        .args([
            "--checks",
            checks,
            "--seed",
            "1",
            "--max-examples",
            "30",
            "--phases",
            "examples,coverage,fuzzing",
        ])
        .output()
        .unwrap();
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stdout)
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_newcomer_logs_in_drops_a_file_and_sees_its_names_as_text() {
    const NAME: &str = "</script><img src=x onerror=alert(1)>";
    let folder = Folder::new();
    let browser = Browser::open();
    let mut history = House::new(4, 0).history();
    history.series[0].name = NAME.into();
    gemelo::write_history(&history, folder.path("house.csv")).unwrap();
    let twin = Running::start(folder.process("run").env("GEMELO_PASSWORD", "open sesame"));
    browser.go(&twin.address);
    browser.write("//input[@name = 'password']", "open sesame");
    browser.press("Log in");
    browser.sees("Let the twin build itself");
    let before = browser.complaints();
    assert!(
        before
            .as_array()
            .unwrap()
            .iter()
            .all(|own| own.to_string().contains("401")),
        "{before}"
    );
    browser.write(
        "//input[@type = 'file']",
        folder.path("house.csv").to_str().unwrap(),
    );
    browser.sees("How good the twin is");
    browser.press("Signals");
    browser.sees(NAME);
    folder.run("report gemelo-data/current.twin gemelo-data -o report.html");
    browser.go(&format!("file://{}", folder.path("report.html").display()));
    browser.sees(NAME);
    assert_eq!(browser.complaints(), json!([]));
}
