//! The dashboard, its API, and the report, which is the same pages with their answers built in.

mod access;
mod api;
mod error;
mod page;
mod report;
mod throttle;
mod views;

use std::sync::Arc;

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::Html;
use axum::routing::get;
use gemelo_codelets::Listener;
use gemelo_live::Live;

use access::Access;
pub use error::SiteError;
pub use report::{write_report, write_report_with_rules};

/// An address at which a live twin is to be shown.
pub struct Site {
    listener: Listener,
    access: Access,
}

impl Site {
    /// Listens on `host:port`. With a password everyone must log in, and the viewer's allows only looking.
    ///
    /// # Errors
    /// If the address is in use, or can be reached from other machines and there is no password.
    pub async fn bind(
        address: &str,
        password: Option<String>,
        viewer_password: Option<String>,
    ) -> Result<Self, SiteError> {
        let listener = Listener::bind(address).await?;
        Ok(Self {
            access: Access::new(listener.address(), password, viewer_password)?,
            listener,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> std::net::SocketAddr {
        self.listener.address()
    }

    /// Answers requests until it is dropped.
    pub async fn serve(mut self, live: Live) {
        tracing::info!("the dashboard is at http://{}", self.address());
        self.access.hosts.clone_from(&live.config().live.hosts);
        let access = Arc::new(self.access);
        let mut router = api::router();
        for (name, text) in page::MODULES {
            router = router.route(
                &format!("/assets/{name}.js"),
                get(async || ([(CONTENT_TYPE, "text/javascript")], *text)),
            );
        }
        let index = async || {
            let (policy, html) = page::dashboard();
            ([(CONTENT_SECURITY_POLICY, policy)], Html(html))
        };
        let router = router
            .route("/", get(index))
            .with_state(api::App::new(live, access.clone()));
        self.listener
            .serve(router.layer(axum::middleware::from_fn_with_state(access, access::admit)))
            .await;
    }
}

/// 128 bits that nobody can guess, in hexadecimal.
fn token() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has no random numbers");
    format!("{:032x}", u128::from_le_bytes(bytes))
}
