//! Each fault gives one error, at its node.

use crate::{assert_only, reading};

#[rustfmt::skip]
const CASES: &[(&str, &str)] = &[
    ("already used", "<task id='x'/><task id='x'/>"),
    ("id of nothing", "<task id='a'/><sequenceFlow id='x' sourceRef='a' targetRef='b'/>"),
    ("id of nothing", "<task id='x'><outgoing>gone</outgoing></task>"),
    ("id of nothing", "<task id='x'><incoming>gone</incoming></task>"),
    ("cross scopes", "<task id='a'/><subProcess id='b'><task id='c'/></subProcess><sequenceFlow id='x' sourceRef='a' targetRef='c'/>"),
    ("leaves this node", "<task id='a'/><exclusiveGateway id='x' default='a'/>"),
    ("no incoming", "<task id='a'/><startEvent id='x'/><sequenceFlow sourceRef='a' targetRef='x'/>"),
    ("no outgoing", "<task id='a'/><endEvent id='x'/><sequenceFlow sourceRef='x' targetRef='a'/>"),
    ("instantiating", "<task id='a'/><receiveTask id='x' messageRef='m' instantiate='true'/><sequenceFlow sourceRef='a' targetRef='x'/>"),
    ("does not parse", "<task id='a'/><task id='b'/><sequenceFlow id='x' sourceRef='a' targetRef='b'><conditionExpression>=1 +</conditionExpression></sequenceFlow>"),
    ("condition is empty", "<task id='a'/><sequenceFlow id='x' sourceRef='a' targetRef='a'><conditionExpression/></sequenceFlow>"),
    ("file's messages", "<receiveTask id='x' messageRef='s'/>"),
    ("needs variables", "<startEvent id='x'><messageEventDefinition messageRef='computed'/></startEvent>"),
    ("no error definition", "<startEvent id='x'><errorEventDefinition/></startEvent>"),
    ("embedded", "<subProcess id='a'><startEvent id='x'><signalEventDefinition signalRef='s'/></startEvent></subProcess>"),
    ("needs a trigger", "<intermediateCatchEvent id='x'/>"),
    ("needs a start event", "<subProcess id='x' triggeredByEvent='true'><task id='a'/></subProcess>"),
    ("in a transaction", "<endEvent id='x'><cancelEventDefinition/></endEvent>"),
    ("on a transaction", "<task id='a'/><boundaryEvent id='x' attachedToRef='a'><cancelEventDefinition/></boundaryEvent>"),
    ("always interrupts", "<task id='a'/><boundaryEvent id='x' attachedToRef='a' cancelActivity='false'><errorEventDefinition/></boundaryEvent>"),
    ("no target", "<intermediateThrowEvent id='x'><linkEventDefinition name='on'/></intermediateThrowEvent>"),
    ("timer is empty", "<startEvent id='x'><timerEventDefinition><timeDate/></timerEventDefinition></startEvent>"),
    ("above zero", "<startEvent id='x'><timerEventDefinition><timeCycle>R/PT0S</timeCycle></timerEventDefinition></startEvent>"),
    ("one time", "<startEvent id='x'><timerEventDefinition><timeCycle>R/PT1S</timeCycle><timeDuration>PT1S</timeDuration></timerEventDefinition></startEvent>"),
    ("1 or more", "<task id='x' startQuantity='0'/>"),
    ("0 or more", "<task id='x'><standardLoopCharacteristics loopMaximum='-1'/></task>"),
    ("one kind of loop", "<task id='x'><standardLoopCharacteristics/><multiInstanceLoopCharacteristics/></task>"),
    ("waits for no event", "<eventBasedGateway id='x'/><task id='a'/><sequenceFlow sourceRef='x' targetRef='a'/>"),
    ("ad-hoc", "<adHocSubProcess id='x'/>"),
    ("choreography", "<choreographyTask id='x'/>"),
    ("global task", "<callActivity id='x' calledElement='global'/>"),
    ("`flase`", "<serviceTask id='x' perdure:idempotent='flase'/>"),
    ("idempotant", "<serviceTask id='x' perdure:idempotant='false'/>"),
    ("needs a prefix", "<serviceTask id='x' idempotent='false'/>"),
    ("both", "<serviceTask id='x' perdure:idempotent='true'><ext><z:taskHeaders><z:header key='idempotent' value='false'/></z:taskHeaders></ext></serviceTask>"),
    ("retryBackoff", "<serviceTask id='x' perdure:retryBackoff='soon'/>"),
    ("retries", "<serviceTask id='x'><ext><z:taskDefinition type='t' retries='many'/></ext></serviceTask>"),
    ("`ture`", "<userTask id='x' perdure:excludeInitiator='ture'/>"),
    ("needs a prefix", "<userTask id='x' excludeInitiator='true'/>"),
    ("the error code `E1`", "<task id='a'/><boundaryEvent id='b' attachedToRef='a'><errorEventDefinition errorRef='e'/></boundaryEvent><boundaryEvent id='x' attachedToRef='a'><errorEventDefinition errorRef='e'/></boundaryEvent>"),
    ("the message `paid`", "<subProcess id='a' triggeredByEvent='true'><startEvent id='b'><messageEventDefinition messageRef='m'/></startEvent></subProcess><subProcess id='c' triggeredByEvent='true'><startEvent id='x'><messageEventDefinition messageRef='m'/></startEvent></subProcess>"),
    ("refers to `gone`", "<task id='a'/><boundaryEvent id='x' attachedToRef='a'><compensateEventDefinition/></boundaryEvent><association sourceRef='x' targetRef='gone'/>"),
    ("refers to `gone`", "<task id='x' isForCompensation='true'/><association sourceRef='gone' targetRef='x'/>"),
    ("two compensation handlers", "<task id='a'/><task id='b'/><task id='c'/><boundaryEvent id='x' attachedToRef='a'><compensateEventDefinition/></boundaryEvent><association sourceRef='x' targetRef='b'/><association sourceRef='x' targetRef='c'/>"),
];

#[test]
fn each_fault_is_one_error() {
    for (words, body) in CASES {
        let reading = reading(body);
        assert_only(&reading.errors, "x", words);
        assert!(reading.definitions.is_empty());
    }
}

#[test]
fn all_errors_come_at_once_in_line_order() {
    let errors =
        reading("<adHocSubProcess id='a'/>\r\n  <sequenceFlow id='b' sourceRef='a'/>\r<task id='a'/>").errors;
    let places: Vec<_> = errors.iter().map(|error| (error.line, error.node.as_deref().unwrap())).collect();
    assert_eq!(places, [(2, "a"), (3, "b"), (4, "a")]);
    assert_eq!(errors[1].excerpt.as_deref(), Some("<sequenceFlow id='b' sourceRef='a'/>"));
}
