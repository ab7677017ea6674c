//! The standard's notation for each element.

use std::collections::HashMap;

use perdure_model::xml::Element;
use perdure_model::xml::Namespace::Bpmn;

use super::elements::find;
use crate::scene::{Activity, Border, Event, Figure, Fold, Glyph, Ring};

pub fn flag(element: Element<'_>, name: &str) -> Option<bool> {
    element.attribute(name).map(|text| text == "1" || text.eq_ignore_ascii_case("true"))
}

fn is(element: Element<'_>, name: &str) -> bool {
    flag(element, name) == Some(true)
}

pub fn figure(element: Element<'_>, ids: &HashMap<&str, Element<'_>>) -> Option<Figure> {
    let event = |ring, throws| {
        let interrupts =
            ["cancelActivity", "isInterrupting"].iter().all(|name| flag(element, name) != Some(false));
        Figure::Event(Event { ring, glyph: trigger(element, ids), throws, interrupts })
    };
    let task = |icon| activity(element, icon, Border::Plain, Fold::None);
    let folded = |border| activity(element, None, border, Fold::Collapsed);
    let data = |arrow| {
        let object = element.attribute("dataObjectRef").and_then(|object| find(ids, object));
        let is_collection =
            is(element, "isCollection") || object.is_some_and(|object| is(object, "isCollection"));
        Figure::DataObject { arrow, is_collection }
    };
    Some(match element.name() {
        "startEvent" => event(Ring::Start, false),
        "intermediateCatchEvent" | "boundaryEvent" => event(Ring::Intermediate, false),
        "intermediateThrowEvent" => event(Ring::Intermediate, true),
        "endEvent" => event(Ring::End, true),
        "task" => task(None),
        "userTask" => task(Some(Glyph::User)),
        "manualTask" => task(Some(Glyph::Manual)),
        "serviceTask" => task(Some(Glyph::Service)),
        "scriptTask" => task(Some(Glyph::Script)),
        "sendTask" => task(Some(Glyph::Send)),
        "receiveTask" => task(Some(Glyph::Message)),
        "businessRuleTask" => task(Some(Glyph::Rule)),
        "callActivity" => folded(Border::Call),
        "transaction" => folded(Border::Transaction),
        "subProcess" if is(element, "triggeredByEvent") => folded(Border::EventSubprocess),
        "subProcess" | "adHocSubProcess" => folded(Border::Plain),
        "exclusiveGateway" => Figure::Gateway(Some(Glyph::Exclusive)),
        "parallelGateway" => Figure::Gateway(Some(Glyph::Parallel)),
        "inclusiveGateway" => Figure::Gateway(Some(Glyph::Inclusive)),
        "complexGateway" => Figure::Gateway(Some(Glyph::Complex)),
        "eventBasedGateway" => Figure::Gateway(Some(match element.attribute("eventGatewayType") {
            Some(kind) if kind.eq_ignore_ascii_case("parallel") => Glyph::ParallelEventStart,
            _ if is(element, "instantiate") => Glyph::EventStart,
            _ => Glyph::EventBased,
        })),
        "participant" | "process" => Figure::Pool { is_upright: false, is_black_box: false },
        "lane" => Figure::Lane { is_upright: false },
        "textAnnotation" => Figure::Annotation,
        "group" => Figure::Group,
        "dataObject" | "dataObjectReference" => data(None),
        "dataInput" => data(Some((Glyph::Link, false))),
        "dataOutput" => data(Some((Glyph::Link, true))),
        "dataStore" | "dataStoreReference" => Figure::DataStore,
        "message" => Figure::Message,
        _ => return None,
    })
}

fn trigger(event: Element<'_>, ids: &HashMap<&str, Element<'_>>) -> Option<Glyph> {
    let mut glyphs = event.children().filter_map(|child| {
        let name = if child.name() == "eventDefinitionRef" {
            find(ids, child.text()?)?.name()
        } else {
            child.name()
        };
        Some(match name.strip_suffix("EventDefinition")? {
            "message" => Glyph::Message,
            "timer" => Glyph::Timer,
            "signal" => Glyph::Signal,
            "conditional" => Glyph::Conditional,
            "error" => Glyph::Error,
            "escalation" => Glyph::Escalation,
            "compensate" => Glyph::Compensation,
            "cancel" => Glyph::Cancel,
            "link" => Glyph::Link,
            "terminate" => Glyph::Terminate,
            _ => return None,
        })
    });
    match (glyphs.next(), glyphs.next()) {
        (only, None) => only,
        _ if is(event, "parallelMultiple") => Some(Glyph::ParallelMultiple),
        _ => Some(Glyph::Multiple),
    }
}

fn activity(element: Element<'_>, icon: Option<Glyph>, border: Border, fold: Fold) -> Figure {
    let each = element.first(Bpmn, "multiInstanceLoopCharacteristics");
    let markers = [
        element.first(Bpmn, "standardLoopCharacteristics").map(|_| Glyph::Loop),
        each.map(|each| if is(each, "isSequential") { Glyph::SequentialLoop } else { Glyph::ParallelLoop }),
        is(element, "isForCompensation").then_some(Glyph::Compensation),
        (element.name() == "adHocSubProcess").then_some(Glyph::AdHoc),
    ];
    Figure::Activity(Activity { icon, border, markers: markers.into_iter().flatten().collect(), fold })
}
