//! `gemelo demo`: each kind of answer, on a simulated house whose truth is known.

use std::path::PathBuf;

use clap::Args;
use gemelo::house::{ACTUATORS, SOUND_RATE, START, STEP, kitchen_sound};
use gemelo::live::Live;
use gemelo::perceive::{Chunk, Event, Memory, Mind, Modality, Senses, Stream};
use gemelo::{
    Candidate, Choice, Config, Error, Estimates, FalseAlarms, Form, FuseOptions, History, House,
    Origins, Period, Plan, Span, Time, Twin,
};
use gemelo_series::plural;
use serde_json::{Value, json};

use crate::service;
use crate::terminal::Terminal;
use crate::text::estimates::{interval, spelled};
use crate::text::twin::{self, Detail};
use crate::text::{Page, alarms, figure, fusion, moment, percent, perception, reading, whatif};

const LEARNED_DAYS: u32 = 56;
const LATER_DAYS: u32 = 7;

/// Simulate a house, learn its twin, and show each kind of answer
#[derive(Args)]
#[command(
    after_help = "Examples:\n  gemelo demo\n  gemelo demo -o playground\n  gemelo demo --serve"
)]
pub(crate) struct Demo {
    /// Keep the history, the twin and the answers in this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Keep the house running, with the dashboard
    #[arg(long)]
    serve: bool,
    /// Where to serve it [default: 127.0.0.1:8470]
    #[arg(long, value_name = "ADDRESS", requires = "serve")]
    listen: Option<String>,
}

/// The house, its twin, and the page that tells their story.
struct Tour {
    /// All days, including those that the twin has not seen.
    truth: History,
    /// The end of the days that it learned from.
    now: Time,
    twin: Twin,
    config: Config,
    folder: Option<PathBuf>,
    page: Page,
}

impl Demo {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<(), Error> {
        if let Some(folder) = &self.output {
            std::fs::create_dir_all(folder).map_err(|source| Error::Write {
                path: folder.clone(),
                source,
            })?;
        }
        let mut config = Config::default();
        config.progress = terminal.progress();
        config.actuators = ACTUATORS.map(String::from).into();
        config.timezone = Some("UTC".into());
        let truth = House::new(LEARNED_DAYS + LATER_DAYS, 0).history();
        let now = START + Span::DAY * LEARNED_DAYS.into();
        let history = truth.during(|time| time <= now);
        let twin = Twin::learn(&history, &config)?;
        let page = twin::page(&twin, "house.twin", Detail::Screenful);
        let mut tour = Tour {
            truth,
            now,
            twin,
            config,
            folder: self.output,
            page,
        };
        tour.keep("house.csv", |path| gemelo::write_history(&history, path))?;
        tour.keep("house.twin", |path| tour.twin.save(path))?;
        let json = json!({ "twin": tour.twin.summary(), "fill": tour.dead_sensor()?, "forecast": tour.forecast(&history)?, "whatif": tour.cold_radiator()?, "check": tour.broken_sensor()?, "fuse": tour.rule_of_thumb(&history)?, "habits": tour.habits()?, "perceive": tour.kettle()? });

        tour.page.heading("Next");
        tour.page.line(&match &tour.folder {
            Some(folder) => format!(
                "The history, the twin, the answers and report.html are in {}.",
                folder.display()
            ),
            None => {
                "`gemelo demo -o playground` keeps these files to try the other commands on.".into()
            }
        });
        tour.page
            .line("For your own readings: `gemelo learn history.csv -o home.twin`");
        terminal.result("-", &json, || tour.page.finish())?;
        if self.serve {
            service::run(
                terminal,
                serve(&tour.twin, tour.config, self.listen.as_deref()),
            )
        } else {
            Ok(())
        }
    }
}

/// Runs the house at a minute a second, with the bedroom's thermometer broken since the morning and the kitchen's dead.
async fn serve(twin: &Twin, mut config: Config, address: Option<&str>) -> Result<(), Error> {
    let interrupted = service::interrupted();
    let site = service::site(address).await?;
    let folder = service::scratch()?;
    let mut house = House::new(365, 0).history();
    let learned = twin.world().grid().end();
    let today = learned + Span::HOUR * 90;
    offset(
        &mut house,
        "bedroom/temperature",
        Period {
            start: today - Span::HOUR * 9,
            end: today + Span::DAY,
        },
    );
    let dead = [Period {
        start: today - Span::HOUR * 20,
        end: today + Span::DAY * 2,
    }];
    for series in house
        .series
        .iter_mut()
        .filter(|series| series.name == "kitchen/temperature")
    {
        series.blank(&dead);
    }
    twin.save(folder.path().join("house.twin"))?;
    config.live.data = Some(folder.path().into());
    config.live.twin = Some(folder.path().join("house.twin"));
    config.progress = gemelo::Progress::default();
    let live = Live::for_replay(config, learned + Span(1)).await?;
    live.import(&house.during(|time| time <= learned))?;
    live.replay(
        &house.during(|time| time > learned && time <= today),
        None,
        false,
    )
    .await?;
    let rest = house.during(|time| time > today);
    tokio::select! { () = interrupted => {}, () = site.serve(live.clone()) => {}, ended = live.replay(&rest, Some(60.0), false) => { ended?; } }
    live.stop().await;
    Ok(())
}

/// Makes a thermometer read 2 °C high.
fn offset(history: &mut History, signal: &str, period: Period) {
    for series in history
        .series
        .iter_mut()
        .filter(|series| series.name == signal)
    {
        for (time, value) in series.times.iter().zip(&mut series.values) {
            if period.contains(*time) {
                *value += 2.0;
            }
        }
    }
}

impl Tour {
    fn keep(
        &self,
        name: &str,
        write: impl FnOnce(PathBuf) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.folder
            .as_ref()
            .map_or(Ok(()), |folder| write(folder.join(name)))
    }

    fn dead_sensor(&mut self) -> Result<Value, Error> {
        const SIGNAL: &str = "kitchen/temperature";
        let mut history = self.truth.clone();
        for series in history
            .series
            .iter_mut()
            .filter(|series| series.name == SIGNAL)
        {
            series.select(
                &(0..series.times.partition_point(|time| *time <= self.now)).collect::<Vec<_>>(),
            );
        }
        let filled = self
            .twin
            .world()
            .fill(&history, Form::Live, &self.config.progress)?;
        self.keep("filled.csv", |path| gemelo::write_estimates(&filled, path))?;
        self.page.heading(
            "The kitchen's thermometer dies for a week. What would it read? (gemelo fill --live)",
        );
        Ok(self.compare(&filled, SIGNAL, Span::HOUR * 39))
    }

    fn forecast(&mut self, history: &History) -> Result<Value, Error> {
        let forecast = self
            .twin
            .world()
            .forecast(history, Span::DAY, Origins::End)?;
        self.keep("forecast.csv", |path| {
            gemelo::write_estimates(&forecast, path)
        })?;
        self.page
            .heading("How warm will the living room be tomorrow? (gemelo forecast --horizon 1d)");
        Ok(self.compare(&forecast, "living/temperature", Span::HOUR * 6))
    }

    fn cold_radiator(&mut self) -> Result<Value, Error> {
        const HEATER: &str = "living/heater";
        self.now = self.now + Span::HOUR * 17;
        let plan = Plan::Hold(vec![(HEATER.into(), "off".into())], Span::HOUR * 6);
        let answer = self
            .twin
            .world()
            .whatif(&self.truth.during(|time| time <= self.now), &plan)?;
        self.keep("whatif.csv", |path| {
            gemelo::write_estimates(&answer.estimates, path)
        })?;
        self.page.heading(
            "What if the living room's heater stays off this evening? (gemelo whatif --set living/heater=off --for 6h)",
        );
        whatif::changes(&mut self.page, &answer, self.twin.world());
        self.page.line("");

        let truth = House::new(LEARNED_DAYS + LATER_DAYS, 0)
            .forcing(HEATER, self.now, 0.0)
            .history();
        let unforced = std::mem::replace(&mut self.truth, truth);
        let comparison = self.compare(&answer.estimates, "living/temperature", Span::HOUR * 2);
        self.truth = unforced;
        self.now = self.now - Span::HOUR * 17;
        Ok(comparison)
    }

    fn broken_sensor(&mut self) -> Result<Value, Error> {
        const SIGNAL: &str = "bedroom/temperature";
        let mut history = self.truth.clone();
        let start = self.now + Span::HOUR * 81;
        offset(
            &mut history,
            SIGNAL,
            Period {
                start,
                end: start + Span::DAY,
            },
        );
        self.keep("report.html", |path| {
            gemelo::web::write_report(&self.twin, Some(&history), "house", &path)
        })?;
        self.keep("broken.csv", |path| gemelo::write_history(&history, path))?;
        let check = self.twin.world().check(&history, FalseAlarms::default())?;
        self.page.heading(&format!(
            "From {}, the bedroom's thermometer reads 2 °C high for a day. (gemelo check)",
            moment(start)
        ));
        self.page.line(&format!(
            "{} in all nine weeks:",
            plural(check.alarms.len(), "alarm")
        ));
        alarms::list(&mut self.page, &check.alarms);
        Ok(json!({ "signal": SIGNAL, "start": start, "alarms": check.alarms }))
    }

    fn rule_of_thumb(&mut self, history: &History) -> Result<Value, Error> {
        const LAW: &str =
            "hall/temperature = a * {living/temperature} + b * {outside/temperature} + c";
        let fused = self.twin.fuse(
            history,
            &mut [Candidate::formula(LAW.parse()?)],
            &FuseOptions::default(),
        )?;
        self.page
            .heading("An engineer has a rule of thumb for the hall. Is it any good? (gemelo fuse)");
        fusion::list(&mut self.page, fused.world());
        Ok(json!(fused.summary().fusion))
    }

    fn habits(&mut self) -> Result<Value, Error> {
        let mut actions = self
            .twin
            .behaviour()
            .replay(&self.truth, &Choice::Offered)?;
        actions.retain(|action| action.time > self.now);
        self.keep("actions.csv", |path| gemelo::write_actions(&actions, path))?;
        // The seconds until the resident next touched the actuator, if that was within five minutes.
        let lead = |action: &gemelo::Action| {
            let next = self
                .truth
                .get(&action.signal)?
                .times
                .iter()
                .find(|time| **time > action.time)?;
            Some(*next - action.time).filter(|lead| *lead <= self.twin.behaviour().window())
        };
        let row = |action: &gemelo::Action| {
            let verdict =
                lead(action).map_or("did not".into(), |lead| format!("{} later", lead.roughly()));
            vec![
                moment(action.time),
                action.signal.clone(),
                action.value.clone(),
                verdict,
            ]
        };
        let right = actions.iter().filter_map(lead).count();
        self.page
            .heading("What would the habits have done in the next week? (gemelo habits)");
        self.page.table(
            &["time", "actuator", "set to", "the resident"],
            4,
            actions.iter().take(5).map(row),
        );
        self.page.line(&format!(
            "The resident did the same soon after {right} of its {}.",
            plural(actions.len(), "action")
        ));
        Ok(json!({ "actions": actions.len(), "right": right }))
    }

    fn kettle(&mut self) -> Result<Value, Error> {
        let settings = self.config.perception_settings();
        let start = self.now;
        let second = move |at: i64| Chunk::Samples(start + Span::SECOND * at, kitchen_sound(at));
        let microphone = Stream::new("kitchen", Modality::Sound, SOUND_RATE, (0..120).map(second));
        let senses = Senses::new(vec![microphone], start, &settings)?;
        let mut mind = Mind::new(senses.streams(), Memory::default(), &settings)?;
        let mut events: Vec<Event> = senses
            .filter_map(|observation| mind.perceive(&observation).ended)
            .collect();
        events.extend(mind.finish());
        self.page
            .heading("A kettle whistles twice in two minutes. What does a microphone make of it? (gemelo perceive)");
        perception::events(&mut self.page, events.iter());
        Ok(json!({ "events": events }))
    }

    /// Sets a signal's estimates beside the truth, showing one row in `every`.
    fn compare(&mut self, estimates: &Estimates, name: &str, every: Span) -> Value {
        let (Some(signal), Some(truth)) = (estimates.get(name), self.truth.get(name)) else {
            return Value::Null;
        };
        let true_at = |time: Time| truth.values[((time - START).0 / STEP.0) as usize];
        let rows: Vec<(usize, f64)> = (0..estimates.times.len())
            .filter(|row| signal.is_estimate(*row))
            .map(|row| (row, true_at(estimates.times[row])))
            .collect();
        let shown = rows
            .iter()
            .filter(|(row, _)| (estimates.times[*row] - self.now).0 % every.0 == 0);
        let cells = |&(row, truth): &(usize, f64)| {
            vec![
                moment(estimates.times[row]),
                spelled(signal, signal.values[row]),
                interval(signal, row),
                reading(truth),
            ]
        };
        self.page.table(
            &["time", "twin, °C", "90% interval", "truth"],
            1,
            shown.map(cells),
        );
        let mean = |term: &dyn Fn(usize, f64) -> f64| {
            rows.iter()
                .map(|(row, truth)| term(*row, *truth))
                .sum::<f64>()
                / rows.len() as f64
        };
        let error = mean(&|row, truth| (signal.values[row] - truth).abs());
        let naive = mean(&|_, truth| (true_at(self.now) - truth).abs());
        let inside =
            mean(&|row, truth| f64::from((signal.low[row]..=signal.high[row]).contains(&truth)));
        let off = figure(error);
        let held = figure(naive);
        let share = percent(inside);
        self.page.line(&format!(
            "Off by {off} °C on average, against {held} for holding the last reading; {share} inside the interval."
        ));
        json!({ "signal": name, "error": error, "naive": naive, "inside_interval": inside })
    }
}
