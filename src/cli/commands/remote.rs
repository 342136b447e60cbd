//! `gemelo memories` and `gemelo codelets`, which talk to a running node.

use clap::Args;
use gemelo::Error;
use gemelo::codelets::memory::Places;
use gemelo::codelets::{Client, Reference};
use serde_json::Value;

use super::node::{ADDRESS, TOKEN};
use crate::service;
use crate::terminal::Terminal;
use crate::text::Page;

/// List, read, watch or set the memories of a running node
#[derive(Args)]
#[command(after_help = "\
Examples:
  gemelo memories
  gemelo memories number --set 21
  gemelo memories double --watch --node 192.168.1.20:9998")]
pub(crate) struct Memories {
    /// The memory; without it, all are listed
    name: Option<String>,
    /// Set its payload to this JSON; anything else is taken as text
    #[arg(long, value_name = "VALUE", requires = "name", allow_hyphen_values = true)]
    set: Option<String>,
    /// Print it again whenever it changes
    #[arg(long, requires = "name")]
    watch: bool,
    /// The node; its token, if it has one, is in GEMELO_NODE_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    node: String,
}

impl Memories {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        service::run(terminal, async {
            let Some(name) = &self.name else {
                return list(&self.node, "memories", &["name", "type", "ip/port"], terminal).await;
            };
            let mut reference = Reference::new(name, "tcp", &self.node);
            reference.token_variable = service::secret(TOKEN).map(|_| TOKEN.into());
            let memory = Places::default().open(&reference)?;
            let mut now = match self.set {
                Some(text) => memory.set(serde_json::from_str(&text).unwrap_or(Value::String(text))).await?,
                None => memory.read().await?,
            };
            loop {
                let shown =
                    if terminal.is_json { serde_json::json!(now.object.as_deref()) } else { now.value().clone() };
                gemelo::write_file("-".as_ref(), |out| writeln!(out, "{shown}"))?;

                if !self.watch {
                    return Ok(());
                }
                now = memory.wait(now.revision).await?;
            }
        })
    }
}

/// List, start or stop the codelets of a running node
#[derive(Args)]
#[command(after_help = "Examples:\n  gemelo codelets\n  gemelo codelets --stop doubler")]
pub(crate) struct Codelets {
    /// Start this codelet
    #[arg(long, value_name = "NAME", conflicts_with = "stop")]
    start: Option<String>,
    /// Stop this codelet
    #[arg(long, value_name = "NAME")]
    stop: Option<String>,
    /// The node; its token, if it has one, is in GEMELO_NODE_TOKEN
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    node: String,
}

impl Codelets {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        service::run(terminal, async {
            let Some((route, name)) =
                self.start.map(|name| ("run_codelet", name)).or(self.stop.map(|name| ("kill_codelet", name)))
            else {
                return list(
                    &self.node,
                    "codelets",
                    &["name", "health", "inputs", "outputs", "steps", "restarts", "problem"],
                    terminal,
                )
                .await;
            };
            let client = Client::new(&self.node, service::secret(TOKEN))?;
            client.get(&["get_codelet_info", &name], &[]).await?;
            let reply = client.get(&[route, &name], &[]).await?;
            terminal.result("-", &reply, || cell(&reply))
        })
    }
}

async fn list(node: &str, route: &str, keys: &[&str], terminal: &Terminal) -> Result<(), Error> {
    let client = Client::new(node, service::secret(TOKEN))?;
    if !client.is_gemelo().await? {
        return Err(Error::Config(format!("{node} is a DCT node, which cannot list its {route}; name one")));
    }
    let (all, mut page) = (client.get(&[route], &[]).await?, Page::default());
    page.table(
        keys,
        keys.len(),
        all.as_array().into_iter().flatten().map(|own| keys.iter().map(|key| cell(&own[key])).collect()),
    );
    terminal.result("-", &all, || page.finish())
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(all) => gemelo_series::listed(all.iter().map(cell)),
        other => other.to_string(),
    }
}
