//! Timer definitions.

use super::file::File;
use crate::definition::Timer;
use crate::schedule::{Schedule, TimerForm};
use crate::xml::Element;
use crate::xml::Namespace::Bpmn;

const FORMS: [(&str, TimerForm); 3] =
    [("timeDate", TimerForm::Date), ("timeDuration", TimerForm::Duration), ("timeCycle", TimerForm::Cycle)];

/// None if it gives no time.
pub(super) fn read<'d>(file: &File<'d>, definition: Element<'d>) -> Option<Timer> {
    let mut times = definition.children().filter_map(|child| {
        let (_, form) = FORMS.iter().find(|(name, _)| child.is(Bpmn, name))?;
        Some((child, *form, child.text()?))
    });
    let (element, form, text) = times.next()?;
    if let Some((second, ..)) = times.next() {
        let (first, other) = (element.name(), second.name());
        file.error(second, format!("a timer has one time, but this has `{first}` and `{other}`; remove one"));
    }
    let text = file.expression(element, "timer", text);
    if let Some(value) = text.constant() {
        let written = value.as_text().map(String::from).or_else(|| value.temporal_text());
        if let Err(cause) = Schedule::parse(form, &written.unwrap_or_else(|| value.to_json())) {
            file.error(element, format!("the timer does not parse: {cause}"));
        }
    }
    Some(Timer { form, text })
}
