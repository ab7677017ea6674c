//! Writes a tree of blocks as BPMN.

use std::collections::BTreeSet;

use super::parts::{CANCEL, COMPENSATE, E0};
use super::{Activity, Block, Body, Handler, Looping, Model, Scope};
use crate::workload::shorthand::file;

impl Model {
    pub fn to_xml(&self, id: &str) -> String {
        let mut writer = Writer::default();
        let mut start = writer.node("startEvent", "", "");
        if let Some(trigger) = self.starter {
            let starts = vec![start, writer.node("startEvent", "", trigger)];
            start = writer.merge("exclusiveGateway", starts);
        }
        writer.scope(start, &self.scope, false);
        file(id, &writer.xml)
    }
}

/// A node is known by its number, and each method gives the one that its part ends on.
#[derive(Default)]
struct Writer {
    xml: String,
    last_id: u32,
    is_in_transaction: bool,
}

impl Writer {
    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn node(&mut self, element: &str, attributes: &str, content: &str) -> u32 {
        let id = self.id();
        self.xml += &format!("\n<{element} id=\"n{id}\" {attributes}>{content}</{element}>");
        id
    }

    fn flow(&mut self, from: u32, to: u32, condition: Option<&str>) -> u32 {
        let condition = condition.map(|text| format!("<conditionExpression>{text}</conditionExpression>"));
        self.node(
            "sequenceFlow",
            &format!(r#"sourceRef="n{from}" targetRef="n{to}""#),
            &condition.unwrap_or_default(),
        );
        to
    }

    fn then(&mut self, from: u32, element: &str, attributes: &str, content: &str) -> u32 {
        let node = self.node(element, attributes, content);
        self.flow(from, node, None)
    }

    fn merge(&mut self, gateway: &str, ends: Vec<u32>) -> u32 {
        let join = self.node(gateway, "", "");
        ends.into_iter().fold(join, |join, end| self.flow(end, join, None))
    }

    /// A gateway, and the node that its default flow leads to.
    fn choice(&mut self, from: u32, gateway: &str) -> (u32, u32) {
        let (split, otherwise) = (self.last_id + 1, self.last_id + 2);
        self.node(gateway, &format!(r#"default="n{}""#, otherwise + 1), "");
        self.then(split, "task", "", "");
        (self.flow(from, split, None), otherwise)
    }

    fn script(&mut self, from: u32, name: &str, expression: &str) -> u32 {
        let script = format!(r#"<zeebe:script expression="={expression}" resultVariable="{name}"/>"#);
        self.then(from, "scriptTask", "", &format!("<extensionElements>{script}</extensionElements>"))
    }

    fn nested(&mut self, is_transaction: bool, write: impl FnOnce(&mut Self)) -> String {
        let mut inner = Self { xml: String::new(), last_id: self.last_id, is_in_transaction: is_transaction };
        write(&mut inner);
        self.last_id = inner.last_id;
        inner.xml
    }

    fn path_to_end(&mut self, from: u32, path: &Block) {
        let last = self.block(from, path);
        self.then(last, "endEvent", "", "");
    }

    fn scope(&mut self, start: u32, scope: &Scope, may_compensate: bool) {
        self.path_to_end(start, &scope.body);
        let mut seen = BTreeSet::new();
        for handler in &scope.event_subprocesses {
            if seen.insert(handler.trigger) && (may_compensate || handler.trigger != COMPENSATE) {
                let content = self.nested(false, |inner| {
                    let attribute = format!(r#"isInterrupting="{}""#, handler.interrupts());
                    let start = inner.node("startEvent", &attribute, handler.trigger);
                    inner.path_to_end(start, &handler.path);
                });
                self.node("subProcess", r#"triggeredByEvent="true""#, &content);
            }
        }
    }

    fn block(&mut self, from: u32, block: &Block) -> u32 {
        match block {
            Block::Activity(activity) => self.activity(from, activity),
            Block::Catch(triggers, all) => self.then(
                from,
                "intermediateCatchEvent",
                &format!(r#"parallelMultiple="{all}""#),
                &triggers.concat(),
            ),
            Block::Throw(thrown) => self.then(from, "intermediateThrowEvent", "", thrown),
            Block::MayEnd(condition, end) => {
                let (split, otherwise) = self.choice(from, "exclusiveGateway");
                let end = self.node(
                    "endEvent",
                    "",
                    if *end == CANCEL && !self.is_in_transaction { E0 } else { end },
                );
                self.flow(split, end, Some(condition));
                otherwise
            }
            Block::Link => {
                let link = format!(r#"<linkEventDefinition name="link{}"/>"#, self.id());
                self.then(from, "intermediateThrowEvent", "", &link);
                self.node("intermediateCatchEvent", "", &link)
            }
            Block::Sequence(blocks) => blocks.iter().fold(from, |from, block| self.block(from, block)),
            Block::Branches { split, join, has_default, branches } => {
                let is_conditional = *split != "parallelGateway";
                let (gateway, mut ends) = if *has_default && is_conditional {
                    let (gateway, otherwise) = self.choice(from, split);
                    (gateway, vec![otherwise])
                } else {
                    (self.then(from, split, "", ""), Vec::new())
                };
                for (condition, branch) in branches {
                    let first = self.node("task", "", "");
                    self.flow(gateway, first, is_conditional.then_some(condition));
                    ends.push(self.block(first, branch));
                }
                self.merge(join.unwrap_or(split), ends)
            }
            Block::Race(arms) => {
                let gateway = self.then(from, "eventBasedGateway", "", "");
                let ends = arms.iter().map(|(trigger, path)| {
                    let arm = self.then(gateway, "intermediateCatchEvent", "", trigger);
                    self.block(arm, path)
                });
                let ends = ends.collect();
                self.merge("exclusiveGateway", ends)
            }
            Block::Twice(body) => {
                let passes = format!("passes{}", self.id());
                let reset = self.script(from, &passes, "0");
                let top = self.script(reset, &passes, &format!("{passes} + 1"));
                let last = self.block(top, body);
                let (split, otherwise) = self.choice(last, "exclusiveGateway");
                self.flow(split, top, Some(&format!("={passes} = 1")));
                otherwise
            }
        }
    }

    fn activity(&mut self, from: u32, activity: &Activity) -> u32 {
        let ((element, attributes, extensions), content) = match &activity.body {
            Body::Task(task) => (*task, String::new()),
            Body::Scope { scope, is_transaction } => {
                let content = self.nested(*is_transaction, |inner| {
                    let start = inner.node("startEvent", "", "");
                    inner.scope(start, scope, !activity.is_compensable);
                });
                ((if *is_transaction { "transaction" } else { "subProcess" }, "", ""), content)
            }
        };
        let mapping = activity.mapping.map(|mapping| format!("<zeebe:ioMapping>{mapping}</zeebe:ioMapping>"));
        let looping = activity.looping.as_ref().map(Looping::to_xml).unwrap_or_default();
        let extensions =
            format!("<extensionElements>{extensions}{}</extensionElements>", mapping.unwrap_or_default());
        let node = self.then(from, element, attributes, &(extensions + &looping + &content));

        let attached = format!(r#"attachedToRef="n{node}""#);
        if activity.is_compensable {
            let event = self.node("boundaryEvent", &attached, COMPENSATE);
            let undo =
                self.node(["task", "serviceTask"][event as usize % 2], r#"isForCompensation="true""#, "");
            self.node("association", &format!(r#"sourceRef="n{event}" targetRef="n{undo}""#), "");
        }
        let mut ends = vec![node];
        if element == "transaction" {
            ends.push(self.node("boundaryEvent", &attached, CANCEL));
        }
        let mut seen = BTreeSet::from([COMPENSATE]);
        for (handler, rejoins) in
            activity.boundaries.iter().filter(|(handler, _)| seen.insert(handler.trigger))
        {
            let attributes = format!(r#"{attached} cancelActivity="{}""#, handler.interrupts());
            let event = self.node("boundaryEvent", &attributes, handler.trigger);
            if *rejoins {
                ends.push(self.block(event, &handler.path));
            } else {
                self.path_to_end(event, &handler.path);
            }
        }
        if ends.len() > 1 {
            self.merge(["exclusiveGateway", "inclusiveGateway"][node as usize % 2], ends)
        } else {
            node
        }
    }
}

impl Handler {
    fn interrupts(&self) -> bool {
        self.interrupts || self.trigger.starts_with("<error")
    }
}

impl Looping {
    fn to_xml(&self) -> String {
        match self {
            Self::Standard { tests_before, condition } => format!(
                r#"<standardLoopCharacteristics testBefore="{tests_before}" loopMaximum="2">
<loopCondition>{condition}</loopCondition></standardLoopCharacteristics>"#
            ),
            Self::Each { is_sequential, items, until } => format!(
                r#"<multiInstanceLoopCharacteristics isSequential="{is_sequential}"><extensionElements>
<zeebe:loopCharacteristics inputCollection="{items}" inputElement="item" outputCollection="all" outputElement="=item"/>
</extensionElements>{}</multiInstanceLoopCharacteristics>"#,
                until
                    .map(|until| format!("<completionCondition>{until}</completionCondition>"))
                    .unwrap_or_default()
            ),
        }
    }
}
