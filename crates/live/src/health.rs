//! What is wrong with each part, and what else the owner should know.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// What is said of a connection until its first attempt has ended.
const CONNECTING: &str = "connecting";

#[derive(Default)]
pub(super) struct Health {
    /// For each part that has reported, what is wrong with it.
    problems: Mutex<BTreeMap<String, Option<String>>>,
    /// For each subject, the latest word on it.
    notes: Mutex<BTreeMap<&'static str, String>>,
}

impl Health {
    pub(super) fn problems(&self) -> BTreeMap<String, Option<String>> {
        self.problems.lock().clone()
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.notes.lock().values().cloned().collect()
    }

    pub(super) fn connecting(&self, part: &str) {
        self.problems
            .lock()
            .insert(part.to_owned(), Some(CONNECTING.into()));
    }

    /// Logs a problem when it starts and when it ends, and not each time that it is met.
    pub(super) fn report(&self, part: &str, problem: Option<String>) {
        let mut problems = self.problems.lock();
        if problems.get(part) == Some(&problem) {
            return;
        }
        let before = problems.insert(part.to_owned(), problem.clone()).flatten();
        match (before.as_deref(), problem) {
            (None | Some(CONNECTING), Some(problem)) => tracing::error!(part, "{problem}"),
            (Some(_), None) => tracing::info!(part, "working"),
            _ => {}
        }
    }

    pub(super) fn report_result<T>(&self, part: &str, result: &Result<T, impl ToString>) {
        self.report(part, result.as_ref().err().map(ToString::to_string));
    }

    /// Takes the sentence on a subject off the dashboard.
    pub(super) fn retract(&self, subject: &str) {
        self.notes.lock().remove(subject);
    }

    /// Shows a sentence on the dashboard in place of the last on its subject, and logs it if it is news.
    pub(super) fn note(&self, subject: &'static str, sentence: String) {
        if self.notes.lock().insert(subject, sentence.clone()).as_ref() != Some(&sentence) {
            tracing::info!("{sentence}");
        }
    }
}
