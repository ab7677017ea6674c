//! Random nested models, and their BPMN.

use std::collections::BTreeSet;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::shorthand::file;

type Xml = &'static str;

/// The variable `odd` is a boolean only at times, so that some steps fail until it is set.
const CONDITIONS: &[Xml] = &["=x = 0", "=x != 0", "=y = 1", "=y != 2", "=true", "=false", "=odd"];
const GATEWAYS: &[Xml] = &["exclusiveGateway", "parallelGateway", "inclusiveGateway"];
const JOINS: &[Xml] = &["exclusiveGateway", "parallelGateway", "inclusiveGateway", "complexGateway"];

const M0: Xml = r#"<messageEventDefinition messageRef="m0"/>"#;
const M1: Xml = r#"<messageEventDefinition messageRef="m1"/>"#;
const S0: Xml = r#"<signalEventDefinition signalRef="s0"/>"#;
const S1: Xml = r#"<signalEventDefinition signalRef="s1"/>"#;
const E0: Xml = r#"<errorEventDefinition errorRef="e0"/>"#;
const X0: Xml = r#"<escalationEventDefinition escalationRef="x0"/>"#;
const CYCLE: Xml = "<timerEventDefinition><timeCycle>R3/PT10M</timeCycle></timerEventDefinition>";
const CRON: Xml = "<timerEventDefinition><timeCycle>0 * * * *</timeCycle></timerEventDefinition>";
const COMPENSATE: Xml = "<compensateEventDefinition/>";
const CANCEL: Xml = "<cancelEventDefinition/>";

const CATCHES: &[Xml] = &[
    M0,
    M1,
    S0,
    S1,
    CYCLE,
    CRON,
    "<timerEventDefinition><timeDuration>PT5M</timeDuration></timerEventDefinition>",
    "<timerEventDefinition><timeDate>2030-01-01T01:30:00Z</timeDate></timerEventDefinition>",
    r#"<timerEventDefinition><timeDuration>=if odd = true then "PT1M" else 0</timeDuration></timerEventDefinition>"#,
    "<conditionalEventDefinition><condition>=x = 2</condition></conditionalEventDefinition>",
    "<conditionalEventDefinition><condition>=y = 1</condition></conditionalEventDefinition>",
];
const FROM_WITHIN: &[Xml] = &[E0, "<errorEventDefinition/>", X0, "<escalationEventDefinition/>"];
const THROWS: &[Xml] = &["", M0, M1, S0, S1, X0, COMPENSATE, COMPENSATE];
const ENDS: &[Xml] = &[
    "",
    M1,
    S1,
    E0,
    r#"<errorEventDefinition errorRef="e1"/>"#,
    X0,
    COMPENSATE,
    CANCEL,
    "<terminateEventDefinition/>",
];

/// Each an element, its attributes and its extensions.
const TASKS: &[(Xml, Xml, Xml)] = &[
    ("task", "", ""),
    ("serviceTask", "", r#"<zeebe:taskDefinition type="work" retries="2"/>"#),
    ("serviceTask", r#"perdure:retryBackoff="PT5M""#, r#"<zeebe:taskDefinition type="work"/>"#),
    ("serviceTask", r#"perdure:idempotent="false""#, r#"<zeebe:taskDefinition type="pay"/>"#),
    ("serviceTask", r#"perdure:idempotent="false""#, r#"<zeebe:taskDefinition type="pay" retries="2"/>"#),
    ("scriptTask", "", r#"<zeebe:script expression="=modulo(x + 1, 3)" resultVariable="x"/>"#),
    ("scriptTask", "", r#"<zeebe:script expression="=modulo(y + 1, 3)" resultVariable="y"/>"#),
    ("userTask", "", ""),
    ("receiveTask", r#"messageRef="m0""#, ""),
    ("callActivity", "", r#"<zeebe:calledElement processId="child"/>"#),
];
const MAPPINGS: &[Xml] = &[
    r#"<zeebe:input source="=y" target="x"/>"#,
    r#"<zeebe:input source="=assert(1, odd = true)" target="checked"/>"#,
    r#"<zeebe:output source="=x" target="y"/>"#,
    r#"<zeebe:output source="=x" target="z.x"/><zeebe:output source="=assert(1, odd = true)" target="checked"/>"#,
];

#[derive(Clone, Debug)]
enum Block {
    Activity(Box<Activity>),
    /// With several triggers it waits for one or, if true, for all.
    Catch(Vec<Xml>, bool),
    Throw(Xml),
    /// An end event, behind a condition.
    MayEnd(Xml, Xml),
    Link,
    Sequence(Vec<Block>),
    /// With no join of its own, it has the one that fits the split.
    Branches {
        split: Xml,
        join: Option<Xml>,
        has_default: bool,
        branches: Vec<(Xml, Block)>,
    },
    Race(Vec<(Xml, Block)>),
    /// By a flow that leads back.
    Twice(Box<Block>),
}

#[derive(Clone, Debug)]
struct Activity {
    body: Body,
    mapping: Option<Xml>,
    looping: Option<Looping>,
    /// If true, the handler's path joins the activity's own.
    boundaries: Vec<(Handler, bool)>,
    is_compensable: bool,
}

#[derive(Clone, Debug)]
enum Body {
    Task((Xml, Xml, Xml)),
    Scope { scope: Scope, is_transaction: bool },
}

#[derive(Clone, Debug)]
enum Looping {
    Standard { tests_before: bool, condition: Xml },
    Each { is_sequential: bool, items: Xml, until: Option<Xml> },
}

#[derive(Clone, Debug)]
struct Handler {
    trigger: Xml,
    interrupts: bool,
    path: Block,
}

#[derive(Clone, Debug)]
struct Scope {
    body: Block,
    event_subprocesses: Vec<Handler>,
}

#[derive(Clone, Debug)]
pub struct Model {
    scope: Scope,
    starter: Option<Xml>,
}

fn sometimes<S: Strategy>(share: f64, strategy: S) -> impl Strategy<Value = Option<S::Value>> {
    proptest::option::weighted(share, strategy)
}

fn handler(path: BoxedStrategy<Block>) -> impl Strategy<Value = Handler> {
    let trigger = prop_oneof![6 => select(CATCHES), 4 => select(FROM_WITHIN), 1 => Just(COMPENSATE)];
    (trigger, any::<bool>(), path).prop_map(|(trigger, interrupts, path)| Handler {
        trigger,
        interrupts,
        path,
    })
}

fn scope(inner: BoxedStrategy<Block>) -> impl Strategy<Value = Scope> {
    (vec(inner.clone(), 1..4), vec(handler(inner), 0..3))
        .prop_map(|(body, event_subprocesses)| Scope { body: Block::Sequence(body), event_subprocesses })
}

fn activity(
    body: impl Strategy<Value = Body>,
    boundaries: impl Strategy<Value = Vec<(Handler, bool)>>,
) -> impl Strategy<Value = Block> {
    let until = sometimes(0.3, select(&["=numberOfCompletedInstances = 2", "=x = 1", "=odd"][..]));
    let looping = prop_oneof![
        1 => (any::<bool>(), select(CONDITIONS))
            .prop_map(|(tests_before, condition)| Looping::Standard { tests_before, condition }),
        2 => (any::<bool>(), select(&["=[]", "=[1, 2]", "=[1, 2, 3]", "=if odd = true then [1] else 0"][..]), until)
            .prop_map(|(is_sequential, items, until)| Looping::Each { is_sequential, items, until }),
    ];
    (body, sometimes(0.2, select(MAPPINGS)), sometimes(0.25, looping), boundaries, weighted(0.6)).prop_map(
        |(body, mapping, looping, boundaries, is_compensable)| {
            Block::Activity(Box::new(Activity { body, mapping, looping, boundaries, is_compensable }))
        },
    )
}

fn block(depth: u32) -> BoxedStrategy<Block> {
    let task = || select(TASKS).prop_map(Body::Task);
    let leaf = prop_oneof![
        16 => activity(task(), Just(Vec::new())),
        2 => (vec(select(CATCHES), 1..3), any::<bool>()).prop_map(|(triggers, all)| Block::Catch(triggers, all)),
        4 => select(THROWS).prop_map(Block::Throw),
        2 => (select(CONDITIONS), select(ENDS)).prop_map(|(condition, end)| Block::MayEnd(condition, end)),
        1 => Just(Block::Link),
    ];
    let Some(inner) = depth.checked_sub(1).map(block) else { return leaf.boxed() };
    let boundaries = |least| vec((handler(inner.clone()), any::<bool>()), least..3);
    let nested = (scope(inner.clone()), any::<bool>());
    let branches = vec((select(CONDITIONS), inner.clone()), 2..4);
    prop_oneof![
        6 => leaf,
        3 => activity(task(), boundaries(1)),
        4 => activity(nested.prop_map(|(scope, is_transaction)| Body::Scope { scope, is_transaction }), boundaries(0)),
        2 => vec(inner.clone(), 2..4).prop_map(Block::Sequence),
        2 => (vec(inner.clone(), 1..4), select(&[COMPENSATE, CANCEL][..])).prop_map(|(done, undo)| {
            let undo = if undo == CANCEL { Block::MayEnd("=true", undo) } else { Block::Throw(undo) };
            Block::Sequence([done, vec![undo]].concat())
        }),
        4 => (select(GATEWAYS), sometimes(0.3, select(JOINS)), weighted(0.8), branches)
            .prop_map(|(split, join, has_default, branches)| Block::Branches { split, join, has_default, branches }),
        1 => vec((select(CATCHES), inner.clone()), 2..4).prop_map(Block::Race),
        1 => inner.prop_map(|body| Block::Twice(Box::new(body))),
    ]
    .boxed()
}

pub fn model(depth: u32) -> impl Strategy<Value = Model> {
    let starter = sometimes(0.4, select(&[M0, M1, S0, CYCLE, CRON][..]));
    (scope(block(depth)), starter).prop_map(|(scope, starter)| Model { scope, starter })
}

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
