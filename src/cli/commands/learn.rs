//! `gemelo learn`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use gemelo::{Config, Error, Layers, Location, Profile, Role, Span, Twin};

use crate::args::{HistoryArgs, assignment};
use crate::terminal::Terminal;
use crate::text::comparison;
use crate::text::roles::ROLES;
use crate::text::twin::{self, Detail};

const LAYERS: [(&str, Layers); 5] = [
    ("1", Layers::Linear),
    ("1+2", Layers::Links),
    ("1+3", Layers::Trees),
    ("1+2+3", Layers::All),
    ("paper", Layers::Paper),
];

/// Learn a twin from a history, and say what it found and how far to trust it
#[derive(Args)]
#[command(after_help = "\
Examples:
  gemelo learn history.csv -o home.twin
  gemelo learn exports/ -o plant.twin --timezone Europe/Berlin --step 5m
  gemelo learn home-assistant_v2.db -o home.twin --config gemelo.toml
  gemelo learn office.csv -o office.twin --role '*/valve=command' --role price=outside
  gemelo learn last-week.csv -o home.twin --update")]
pub(crate) struct Learn {
    #[command(flatten)]
    history: HistoryArgs,
    /// The twin file to write
    #[arg(short, long, value_name = "TWIN")]
    output: PathBuf,
    /// The time between rows [default: chosen from the readings]
    #[arg(long, value_name = "DURATION")]
    step: Option<Span>,
    /// Seeds every random choice [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// A signal that is set from outside; may be repeated
    #[arg(long = "input", value_name = "SIGNAL")]
    inputs: Vec<String>,
    /// A signal's role: outside, setpoint, command, sensor or meter. Takes patterns; may be repeated
    #[arg(long = "role", value_name = "SIGNAL=ROLE", value_parser = role_assignment)]
    roles: Vec<(String, Role)>,
    /// A signal that people operate; may be repeated. Home Assistant's are found without it
    #[arg(long = "actuator", value_name = "SIGNAL")]
    actuators: Vec<String>,
    /// Where the home is, such as 52.5,13.4, for habits that follow the sun
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    location: Option<Location>,
    /// The method for habits; `paper` gives states but no rules
    #[arg(long, value_parser = crate::args::profile())]
    profile: Option<Profile>,
    /// Bring the twin named by -o up to date, and keep the old one as NAME.previous.twin
    #[arg(long, conflicts_with_all = ["step", "seed", "layers", "profile"])]
    update: bool,
    /// With --update, take readings that raise alarms as the new normal
    #[arg(long, requires = "update")]
    accept: bool,
    /// A folder of twins to reuse models from, and to add this one to
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// The layers that are learned, to measure what each is worth
    #[arg(long, value_parser = PossibleValuesParser::new(LAYERS.map(|(name, _)| name)))]
    layers: Option<String>,
}

impl Learn {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        self.history.guard(&self.output, &[])?;
        super::guard_twin(&self.output)?;
        if self.update {
            return self.bring_up_to_date(terminal);
        }
        let config = self.overriding(self.history.config(terminal)?);
        let twin = Twin::learn(&gemelo::read(&self.history.files, &config)?, &config)?;
        twin.save(&self.output)?;
        let mut page = twin::page(&twin, &self.output.to_string_lossy(), Detail::Screenful);
        twin.reuse()
            .filter(|_| config.library.is_some())
            .into_iter()
            .for_each(|reuse| comparison::reuse(&mut page, reuse));
        terminal.result("-", &twin.summary(), || page.finish())
    }

    fn bring_up_to_date(&self, terminal: &Terminal) -> Result<(), Error> {
        let earlier = Twin::open(&self.output)?;
        let kept = self.output.with_extension("previous.twin");
        super::guard_twin(&kept)?;
        let (history, config) = self.history.read_for(&earlier, terminal)?;
        let twin = earlier.update(&history, &self.overriding(config))?;
        earlier.save(&kept)?;
        twin.save(&self.output)?;
        let title = format!(
            "Updated {}; the earlier twin is {}",
            self.output.display(),
            kept.display()
        );
        comparison::deliver(&earlier, &twin, &title, terminal)
    }

    fn overriding(&self, mut config: Config) -> Config {
        (config.step, config.seed) = (self.step.or(config.step), self.seed.unwrap_or(config.seed));
        config.accepts_faults = self.accept;
        config.inputs.extend(self.inputs.iter().cloned());
        config.overruling_roles.extend(self.roles.iter().cloned());
        config.actuators.extend(self.actuators.iter().cloned());
        (config.location, config.profile) = (
            self.location.or(config.location),
            self.profile.unwrap_or(config.profile),
        );
        config.library = self.library.clone().or(config.library);
        config.layers = LAYERS
            .into_iter()
            .find(|(name, _)| self.layers.as_deref() == Some(name))
            .map(|(_, layers)| layers)
            .unwrap_or_default();
        config
    }
}

/// Splits `SIGNAL=ROLE`.
fn role_assignment(text: &str) -> Result<(String, Role), String> {
    let (pattern, word) = assignment(text).map_err(|_| "write it as SIGNAL=ROLE")?;
    let words = ROLES.map(|role| role.to_string());
    match words.iter().position(|known| *known == word) {
        Some(at) => Ok((pattern, ROLES[at])),
        None => Err(format!(
            "`{word}` is not a role; the roles are {}",
            words.join(", ")
        )),
    }
}
