//! The pieces of BPMN that random processes are made of.

pub(super) type Xml = &'static str;

/// The variable `odd` is a boolean only at times, so that some steps fail until it is set.
pub(super) const CONDITIONS: &[Xml] = &["=x = 0", "=x != 0", "=y = 1", "=y != 2", "=true", "=false", "=odd"];
pub(super) const GATEWAYS: &[Xml] = &["exclusiveGateway", "parallelGateway", "inclusiveGateway"];
pub(super) const JOINS: &[Xml] =
    &["exclusiveGateway", "parallelGateway", "inclusiveGateway", "complexGateway"];

pub(super) const M0: Xml = r#"<messageEventDefinition messageRef="m0"/>"#;
pub(super) const M1: Xml = r#"<messageEventDefinition messageRef="m1"/>"#;
pub(super) const S0: Xml = r#"<signalEventDefinition signalRef="s0"/>"#;
pub(super) const S1: Xml = r#"<signalEventDefinition signalRef="s1"/>"#;
pub(super) const E0: Xml = r#"<errorEventDefinition errorRef="e0"/>"#;
pub(super) const X0: Xml = r#"<escalationEventDefinition escalationRef="x0"/>"#;
pub(super) const CYCLE: Xml = "<timerEventDefinition><timeCycle>R3/PT10M</timeCycle></timerEventDefinition>";
pub(super) const CRON: Xml = "<timerEventDefinition><timeCycle>0 * * * *</timeCycle></timerEventDefinition>";
pub(super) const COMPENSATE: Xml = "<compensateEventDefinition/>";
pub(super) const CANCEL: Xml = "<cancelEventDefinition/>";

pub(super) const CATCHES: &[Xml] = &[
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
pub(super) const FROM_WITHIN: &[Xml] = &[E0, "<errorEventDefinition/>", X0, "<escalationEventDefinition/>"];
pub(super) const THROWS: &[Xml] = &["", M0, M1, S0, S1, X0, COMPENSATE, COMPENSATE];
pub(super) const ENDS: &[Xml] = &[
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
pub(super) const TASKS: &[(Xml, Xml, Xml)] = &[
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
pub(super) const MAPPINGS: &[Xml] = &[
    r#"<zeebe:input source="=y" target="x"/>"#,
    r#"<zeebe:input source="=assert(1, odd = true)" target="checked"/>"#,
    r#"<zeebe:output source="=x" target="y"/>"#,
    r#"<zeebe:output source="=x" target="z.x"/><zeebe:output source="=assert(1, odd = true)" target="checked"/>"#,
];
