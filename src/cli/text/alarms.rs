//! Alarms in words.

use gemelo::Alarm;

use super::{Page, moment};

pub(crate) fn list(page: &mut Page, alarms: &[Alarm]) {
    page.bullets(alarms.iter().map(sentence));
}

fn sentence(alarm: &Alarm) -> String {
    let until = alarm.end.map_or("and still so".into(), |end| {
        format!("until {}", moment(end))
    });
    format!(
        "{}: since {}, {until}. Raised at {}. {}",
        alarm.headline(),
        moment(alarm.start),
        moment(alarm.raised),
        alarm.text()
    )
}
