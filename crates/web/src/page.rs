//! The one HTML page, and the scripts that it loads.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

macro_rules! modules {
    ($($name:literal $(in $folder:literal)?),*) => {
        &[$(($name, include_str!(concat!("../assets/", $($folder, "/",)? $name, ".js")))),*]
    };
}

/// Each script under the name by which the others import it.
pub(super) const MODULES: &[(&str, &str)] = modules![
    "app", "api", "chart", "parts", "plan",
    "alarms" in "pages", "codelets" in "pages", "graph" in "pages", "habits" in "pages", "overview" in "pages",
    "perception" in "pages", "signals" in "pages", "start" in "pages", "whatif" in "pages",
    "preact" in "vendor", "hooks" in "vendor", "htm" in "vendor", "uplot" in "vendor",
    "d3-force" in "vendor", "d3-dispatch" in "vendor", "d3-quadtree" in "vendor", "d3-timer" in "vendor"
];

/// The live page's content security policy, and the page.
pub(super) fn dashboard() -> (String, String) {
    let (policy, html) = page(
        "'self'",
        |name, _| format!("./assets/{name}.js"),
        &Value::Null,
    );
    (format!("{policy}; frame-ancestors 'none'"), html)
}

/// The page with its scripts and the API's `answers` in it.
pub(super) fn standalone(answers: &Value) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS
        .add(b'%')
        .add(b'#')
        .add(b'?')
        .add(b'<')
        .add(b'"')
        .add(b'\\');
    let inlined = |_: &str, text: &str| {
        format!(
            "data:text/javascript;charset=utf-8,{}",
            utf8_percent_encode(text, ESCAPED)
        )
    };
    format!(
        "{}<!--\n{}-->\n",
        page("data:", inlined, answers).1,
        include_str!("../assets/vendor/LICENSES.txt")
    )
}

fn page(source: &str, address: impl Fn(&str, &str) -> String, answers: &Value) -> (String, String) {
    let imports: Map<String, Value> = MODULES
        .iter()
        .map(|(name, text)| ((*name).into(), address(name, text).into()))
        .collect();
    let nonce = super::token();
    let policy = format!(
        "default-src 'none'; script-src {source} 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    );
    let html = format!(
        include_str!("../assets/page.html"),
        policy = policy,
        nonce = nonce,
        style = concat!(
            include_str!("../assets/vendor/uplot.css"),
            include_str!("../assets/style.css")
        ),
        imports = json!({ "imports": imports }),
        // No name can end the element that holds it.
        answers = answers.to_string().replace('<', "\\u003c"),
    );
    (policy, html)
}
