//! An ONNX or FMU file as a domain model. It runs in a child process, so that a crash or a hang costs nothing.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gemelo_series::{Schema, listed};
use gemelo_twin::{Error, write_file};
use gemelo_world::DomainModel;

use crate::{Answer, Question};

/// How often the child is asked whether it has ended: short beside the time that it takes to start.
const POLL: Duration = Duration::from_millis(2);

/// How to run model files.
#[derive(Clone, Debug)]
pub struct ModelHost {
    /// The `gemelo` command, or any program that calls [`ModelHost::serve`] when given `run-model FOLDER`.
    pub program: PathBuf,
    /// The time that one run over the history may take.
    pub patience: Duration,
    /// For a model's input or output, its signal, where the names do not tell.
    pub bindings: Vec<(String, String)>,
}

/// A model file whose ports are bound to signals.
pub struct ModelFile {
    host: ModelHost,
    file: PathBuf,
    inputs: Vec<String>,
    outputs: Vec<Option<String>>,
}

impl ModelHost {
    /// Binds each port to the signal that `bindings` names, or else to the only one with its name after the last `/`.
    ///
    /// # Errors
    /// If the file is no model, an input has no signal, or no output has one.
    pub fn open(&self, file: &Path, schema: &Schema) -> Result<ModelFile, Error> {
        std::fs::File::open(file).map_err(|source| Error::Open {
            path: file.into(),
            source,
        })?;
        let refusal = |reason: String| Error::Model {
            path: file.into(),
            reason,
        };
        let ports = self
            .ask(&Question {
                file: file.into(),
                rows: Vec::new(),
                seconds: 0.0,
            })
            .map_err(refusal)?;
        let signal = |port: &String| {
            let alike: Vec<_> = schema
                .signals
                .iter()
                .filter(|signal| {
                    [&signal.name, signal.feature()]
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(port))
                })
                .collect();
            let bound = self
                .bindings
                .iter()
                .find(|(bound, _)| bound == port)
                .map(|(_, signal)| signal.clone());
            bound.or_else(|| (alike.len() == 1).then(|| alike[0].name.clone()))
        };
        let outputs: Vec<Option<String>> = ports.outputs.iter().map(signal).collect();
        let mut unbound: Vec<&String> = ports
            .inputs
            .iter()
            .filter(|port| signal(port).is_none())
            .collect();
        unbound.extend(
            ports
                .outputs
                .iter()
                .filter(|_| outputs.iter().all(Option::is_none)),
        );
        if !unbound.is_empty() || ports.inputs.is_empty() || outputs.is_empty() {
            let [inputs, outputs] = [&ports.inputs, &ports.outputs].map(listed);
            return Err(refusal(format!(
                "its inputs are [{inputs}] and its outputs [{outputs}]; say which signal each of [{}] is with the setting `bindings`, as PORT=SIGNAL",
                listed(unbound)
            )));
        }
        Ok(ModelFile {
            host: self.clone(),
            file: file.into(),
            inputs: ports.inputs.iter().filter_map(signal).collect(),
            outputs,
        })
    }

    fn ask(&self, question: &Question) -> Result<Answer, String> {
        let run = || {
            let folder = tempfile::tempdir()?;
            let start = Instant::now();
            std::fs::write(folder.path().join("question"), encoded(question))?;
            let mut command = Command::new(&self.program);
            // Secrets in the environment are none of a model's business.
            command.env_clear().envs(
                std::env::vars_os()
                    .filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GEMELO_")),
            );
            let mut child = command
                .arg("run-model")
                .arg(folder.path())
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()?;
            while child.try_wait()?.is_none() && start.elapsed() < self.patience {
                std::thread::sleep(POLL);
            }
            let Some(status) = child.try_wait()? else {
                child.kill().and_then(|()| child.wait())?;
                return Ok(Err(format!(
                    "it gave no answer in {:?}; allow more with the setting `patience`",
                    self.patience
                )));
            };
            let answer = std::fs::read(folder.path().join("answer"))
                .ok()
                .and_then(|bytes| postcard::from_bytes(&bytes).ok());
            Ok(answer.unwrap_or(Err(format!("it crashed ({status})"))))
        };
        run().unwrap_or_else(|error: std::io::Error| Err(format!("it cannot be run: {error}")))
    }

    /// The child's part: answers the question in a folder.
    ///
    /// # Errors
    /// If the folder cannot be used.
    pub fn serve(folder: &Path) -> Result<(), Error> {
        // A library that gives up on a model, as for want of memory, does so by panicking.
        let answer_file = folder.join("answer");
        std::panic::set_hook(Box::new(move |panic| {
            let why = format!(
                "it cannot be run: {}",
                panic.payload_as_str().unwrap_or("its runtime gave up")
            );
            _ = std::fs::write(&answer_file, encoded(&Err::<Answer, _>(why)));
        }));
        let question = std::fs::read(folder.join("question"))
            .and_then(|bytes| postcard::from_bytes(&bytes).map_err(std::io::Error::other));
        let answer = crate::answer(
            &question.map_err(|source| Error::Open {
                path: folder.into(),
                source,
            })?,
            &folder.join("unit"),
        );
        write_file(&folder.join("answer"), |out| {
            out.write_all(&encoded(&answer))
        })
    }
}

impl DomainModel for ModelFile {
    fn inputs(&self) -> Vec<String> {
        self.inputs.clone()
    }

    fn outputs(&self) -> Vec<String> {
        self.outputs.iter().flatten().cloned().collect()
    }

    fn run(&mut self, rows: &[Vec<f64>], seconds: f64) -> Result<Vec<Vec<f64>>, String> {
        let answer = self.host.ask(&Question {
            file: self.file.clone(),
            rows: rows.to_vec(),
            seconds,
        })?;
        let bound = |row: Vec<f64>| {
            row.into_iter()
                .zip(&self.outputs)
                .filter_map(|(value, signal)| signal.as_ref().map(|_| value))
                .collect()
        };
        Ok(answer.rows.into_iter().map(bound).collect())
    }
}

fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("questions and answers are plain data")
}
