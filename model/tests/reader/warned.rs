//! What would act and is not run gets a warning, and nothing else does.

use perdure_model::read;

use crate::{LIMITS, assert_only, document, reading};

#[rustfmt::skip]
const CASES: &[(&str, &str)] = &[
    ("listeners are not run", "<task id='x'><ext><c:executionListener class='a.B' event='end'/></ext></task>"),
    ("no flow enters", "<task id='a'><outgoing>pin</outgoing></task><boundaryEvent id='x' attachedToRef='a'><incoming>pin</incoming><errorEventDefinition/></boundaryEvent>"),
    ("z:neverHeardOf", "<task id='x'><ext><z:neverHeardOf does='much'/></ext></task>"),
    ("z:taskDefinition", "<task id='x'><ext><z:taskDefinition type='t'/></ext></task>"),
    ("f:skipExpression", "<userTask id='x' f:skipExpression='${quick}'/>"),
    ("bindingType", "<callActivity id='x'><ext><z:calledElement processId='q' bindingType='deployment'/></ext></callActivity>"),
    ("propagateAllParentVariables", "<callActivity id='x' calledElement='q'><multiInstanceLoopCharacteristics c:collection='${items}'/></callActivity>"),
    ("businessKey", "<callActivity id='x' calledElement='q'><ext><c:in businessKey='${k}'/></ext></callActivity>"),
    ("makes a job", "<userTask id='x' perdure:idempotent='false'/>"),
    ("makes a job", "<userTask id='x'><ext><z:properties><z:property name='idempotent' value='false'/></z:properties></ext></userTask>"),
    ("only to a user task", "<serviceTask id='x'><ext><z:taskHeaders><z:header key='assignmentHandler' value='h'/></z:taskHeaders></ext></serviceTask>"),
    ("only to a user task", "<task id='x'><ext><c:properties><c:property name='excludeInitiator' value='true'/></c:properties></ext></task>"),
    ("inclusive gateway", "<parallelGateway id='x' perdure:decisionHandler='h'/>"),
    ("names nobody", "<userTask id='x' c:candidateUsers=' , '/>"),
    ("behavior", "<task id='x'><multiInstanceLoopCharacteristics behavior='One'><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></task>"),
    ("found `-1`", "<task id='x'><multiInstanceLoopCharacteristics><loopCardinality>-1</loopCardinality></multiInstanceLoopCharacteristics></task>"),
    ("no node or flow", "<subProcess id='x'><servicetask id='t'/></subProcess>"),
    ("no `target`", "<task id='x'><ext><z:ioMapping><z:input source='=1' target=''/></z:ioMapping></ext></task>"),
    ("one attempt", "<serviceTask id='x'><ext><z:taskDefinition type='t' retries='0'/></ext></serviceTask>"),
    ("retry cycle", "<serviceTask id='x'><ext><c:failedJobRetryTimeCycle>${cycle}</c:failedJobRetryTimeCycle></ext></serviceTask>"),
    ("runs once", "<task id='x'><standardLoopCharacteristics/></task>"),
    ("one called `x`", "<receiveTask id='x'/>"),
    ("none is thrown", "<endEvent id='x'><signalEventDefinition/></endEvent>"),
    ("nothing leads", "<startEvent id='a'/><task id='x'/>"),
    ("tests none", "<parallelGateway id='a'/><task id='b'/><sequenceFlow id='x' sourceRef='a' targetRef='b'><conditionExpression>?!</conditionExpression></sequenceFlow>"),
    ("also catches", "<subProcess id='a'><subProcess id='b' triggeredByEvent='true'><startEvent id='c'><errorEventDefinition errorRef='e'/></startEvent></subProcess></subProcess><boundaryEvent id='x' attachedToRef='a'><errorEventDefinition errorRef='e'/></boundaryEvent>"),
];

#[test]
fn each_case_is_one_warning() {
    for (words, body) in CASES {
        let reading = reading(body);
        assert_eq!(reading.errors, []);
        assert_only(&reading.warnings, "x", words);
    }
}

#[test]
fn what_has_no_behaviour_gets_none() {
    let reading = reading(
        "<laneSet><lane id='l'/></laneSet><dataObject id='o'/><textAnnotation id='n'/>
         <serviceTask id='t' c:asyncBefore='true' c:type='external' c:topic='t' z:modelerTemplate='x' own:colour='red'>
           <ext><own:shape w='1'/><c:properties><c:property name='a' value='b'/></c:properties></ext>
         </serviceTask>",
    );
    assert_eq!((reading.errors, reading.warnings), (vec![], vec![]));
}

#[test]
fn a_nameless_message_goes_by_its_id() {
    assert_only(&reading("<receiveTask id='x' messageRef='nameless'/>").warnings, "nameless", "its id");
}

#[test]
fn a_sketch_deploys_with_its_details_open() {
    let sketch =
        document("<startEvent id='x'><timerEventDefinition/></startEvent>").replace("'true'", "'false'");
    let reading = read(sketch.as_bytes(), LIMITS);
    assert_eq!(reading.definitions.len(), 1);
    assert_only(&reading.warnings[..1], "p", "marked executable");
    assert_only(&reading.warnings[1..], "x", "never fires");
}
