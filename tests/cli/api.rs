//! Who may use the API.

use gemelo::Config;
use gemelo::live::Live;
use gemelo::web::Site;
use reqwest::Method;
use serde_json::json;

use crate::Folder;

#[test]
fn another_address_than_loopback_needs_a_password() {
    assert!(
        Folder::new()
            .fail("run --listen 0.0.0.0:0", 1)
            .contains("GEMELO_PASSWORD")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn strangers_and_other_sites_are_refused_and_a_viewer_only_looks() {
    let folder = Folder::new();
    let mut config = Config::default();
    config.live.data = Some(folder.path("data"));
    let site = Site::bind(
        "127.0.0.1:0",
        Some("the owner".into()),
        Some("the viewer".into()),
    )
    .await
    .unwrap();
    let address = site.address();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    tokio::spawn(site.serve(Live::start(config).await.unwrap()));
    let reading = json!([{ "signal": "tank/level", "value": 2.5 }]);
    let owner = ("authorization", "Bearer the owner");
    let viewer = ("authorization", "Bearer the viewer");
    let cases = [
        (Method::GET, "/health", vec![], 200),
        (Method::GET, "/api/values", vec![], 401),
        (
            Method::GET,
            "/api/values",
            vec![("authorization", "Bearer a guess")],
            401,
        ),
        (Method::GET, "/api/values", vec![viewer], 200),
        (Method::GET, "/metrics", vec![viewer], 200),
        (
            Method::GET,
            "/api/values",
            vec![owner, ("host", "rebound.example")],
            403,
        ),
        (
            Method::POST,
            "/api/readings",
            vec![owner, ("origin", "http://elsewhere.example")],
            403,
        ),
        (Method::POST, "/api/readings", vec![viewer], 403),
        (Method::POST, "/api/given", vec![viewer], 403),
        (Method::GET, "/api/forecast", vec![], 401),
        (Method::GET, "/api/forecast/predbat?load=a", vec![], 401),
        (Method::GET, "/api/forecast", vec![viewer], 404),
        (
            Method::GET,
            "/api/signal?name=tank/level",
            vec![viewer],
            404,
        ),
        (Method::POST, "/api/readings", vec![owner], 200),
        (
            Method::GET,
            "/api/signal?name=tank/level",
            vec![viewer],
            200,
        ),
        (Method::POST, "/api/history?name=..", vec![owner], 400),
    ];
    for (method, path, headers, status) in cases {
        let request = client
            .request(method, format!("http://{address}{path}"))
            .json(&reading);
        let answer = headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(*name, *value)
            })
            .send()
            .await
            .unwrap();
        assert_eq!(answer.status(), status, "{path} {headers:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_store_does_not_take_is_refused_or_named() {
    let folder = Folder::new();
    let mut config = Config::default();
    config.live.data = Some(folder.path("data"));
    let site = Site::bind("127.0.0.1:0", None, None).await.unwrap();
    let live = Live::start(config).await.unwrap();
    let address = site.address();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    tokio::spawn(site.serve(live.clone()));
    let upload = async |rows: String| {
        let request = client.post(format!("http://{address}/api/history?name=a.csv"));
        request
            .body(format!("time,signal,value\n{rows}"))
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    let many = upload(
        (0..10_001)
            .map(|signal| format!("2026-01-13,s{signal},1\n"))
            .collect(),
    )
    .await;
    assert!(
        many.contains("10,001 new signals") && live.reader().unwrap().signals().unwrap().is_empty(),
        "{many}"
    );
    let long = upload(format!(
        "2026-01-13,a,1\n2026-01-13,{},1\n",
        "b".repeat(300)
    ))
    .await;
    assert!(
        long.contains(r#""readings":1,"#) && long.contains("1 reading not stored"),
        "{long}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn health_names_a_failing_part_to_all_and_its_cause_to_those_who_log_in_and_a_pause_never_fails()
 {
    let folder = Folder::new()
        .with("data/controls.json", "")
        .with("data/.gemelo-draft/in-the-way", "");
    let mut config = Config::default();
    config.live.data = Some(folder.path("data"));
    let site = Site::bind("127.0.0.1:0", Some("the owner".into()), None)
        .await
        .unwrap();
    let address = site.address();
    tokio::spawn(site.serve(Live::start(config).await.unwrap()));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let pause = client
        .post(format!("http://{address}/api/pause"))
        .bearer_auth("the owner")
        .json(&json!({ "paused": true }));
    assert_eq!(pause.send().await.unwrap().status(), 204);

    let health = || client.get(format!("http://{address}/health"));
    let public: serde_json::Value = health().send().await.unwrap().json().await.unwrap();
    assert_eq!(
        (&public["healthy"], &public["problems"]["controls"]),
        (&json!(false), &json!("log in to see the cause"))
    );
    let private = health()
        .bearer_auth("the owner")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(private.contains("the pause holds"), "{private}");
}
