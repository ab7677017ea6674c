//! What sound files become.

use perdure_expr::{Environment, Expression, Value};
use perdure_model::{Items, Job, Kind, Passes, ROOT, Repeat, Thrown, Trigger, read};

use crate::{LIMITS, definition, document, node, people, reading};

/// The expression's value as JSON, where `n` is 1 and `items` is `[7]`.
fn value(expression: &Expression) -> String {
    let variables = [("n".into(), Value::from(1u64)), ("items".into(), vec![Value::from(7u64)].into())];
    let variables: perdure_expr::Object = variables.into_iter().collect();
    let environment =
        Environment { variables: &variables, now_ms: 0, seed: [0; 32], max_steps: 1000, max_depth: 16 };
    expression.evaluate(&environment).unwrap().to_json()
}

#[track_caller]
fn job(body: &str) -> Job {
    match definition(body).nodes.remove(1).kind {
        Kind::Job(job) => job,
        other => panic!("{body} is {other:?}"),
    }
}

#[test]
#[rustfmt::skip]
fn job_types() {
    for (expected, body) in [
        ("first", "<serviceTask id='x' c:topic='second'><ext><z:taskDefinition type='first'/></ext></serviceTask>"),
        ("topic", "<serviceTask id='x' c:topic='topic' c:class='a.B'/>"),
        ("a.B", "<serviceTask id='x' c:topic='' f:class='a.B'/>"),
        ("mailer", "<sendTask id='x' messageRef='m' c:delegateExpression='#{ mailer }'/>"),
        ("${bank.pay(n)}", "<serviceTask id='x' c:expression='${bank.pay(n)}'/>"),
        ("script:groovy", "<scriptTask id='x' scriptFormat='groovy'><script>go()</script></scriptTask>"),
        ("decision:risk", "<businessRuleTask id='x' c:decisionRef='risk'/>"),
        ("decision:1", "<businessRuleTask id='x'><ext><z:calledDecision decisionId='=string(n)'/></ext></businessRuleTask>"),
        ("notify", "<endEvent id='x'><messageEventDefinition c:topic='notify'/></endEvent>"),
        ("x", "<sendTask id='x'/>"),
    ] {
        assert_eq!(value(&job(body).job_type), format!("{expected:?}"));
    }
}

#[test]
fn job_settings() {
    let job = job("<serviceTask id='x'><ext>
        <c:failedJobRetryTimeCycle>R5/PT2S</c:failedJobRetryTimeCycle>
        <z:taskHeaders><z:header key='url' value='=raw &amp; ready'/></z:taskHeaders>
        <c:field name='to'><c:string><![CDATA[<ann>]]></c:string></c:field>
        <c:properties><c:property name='idempotent' value='false'/></c:properties>
      </ext></serviceTask>");
    assert_eq!((value(&job.attempts.unwrap()).as_str(), job.backoff_ms, job.idempotent), ("5", 2000, false));
    assert_eq!(job.headers, [("url".into(), "=raw & ready".into()), ("to".into(), "<ann>".into())]);
}

#[test]
fn mappings() {
    let definition = definition(
        "<task id='x'><ext><z:ioMapping><z:output source='=n + 1' target='order.total'/></z:ioMapping>
           <c:inputOutput><c:inputParameter name='all'><c:list><c:value>a</c:value>
             <c:map><c:entry key='k'>${n}</c:entry></c:map></c:list></c:inputParameter></c:inputOutput>
         </ext></task>",
    );
    let task = node(&definition, "x");
    assert_eq!(value(&task.inputs[0].source), r#"["a",{"k":1}]"#);
    assert_eq!(task.outputs[0].target, ["order", "total"]);
}

#[test]
#[rustfmt::skip]
fn calls() {
    for (extensions, passes, returns_all) in [
        ("", Passes::All, true),
        ("<z:calledElement propagateAllParentVariables='false' propagateAllChildVariables='false'/>", Passes::Locals, false),
        ("<z:ioMapping><z:output source='=a' target='b'/></z:ioMapping>", Passes::All, false),
        ("<c:in source='a' target='b'/>", Passes::Nothing, false),
        ("<c:in variables='all'/><c:out variables='all'/>", Passes::All, true),
    ] {
        let definition = definition(&format!("<callActivity id='x' calledElement='own:q'><ext>{extensions}</ext></callActivity>"));
        let Kind::Call(call) = &node(&definition, "x").kind else { panic!() };
        assert_eq!((value(&call.target).as_str(), call.passes, call.returns_all), ("\"q\"", passes, returns_all));
    }
}

#[test]
#[rustfmt::skip]
fn multi_instance_in_each_dialect() {
    for (first_counter, attributes, inside) in [
        (1, "", "<ext><z:loopCharacteristics inputCollection='=items' inputElement='item'/></ext>"),
        (0, "c:collection='items' c:elementVariable='item'", ""),
        (0, "f:collection='${items}' f:elementVariable='item'", ""),
        (0, "", "<loopDataInputRef>in</loopDataInputRef><inputDataItem name='item'/>"),
    ] {
        let definition = definition(&format!(
            "<dataObject id='data' name='items'/><task id='x'>
               <dataInputAssociation><sourceRef>data</sourceRef><targetRef>in</targetRef></dataInputAssociation>
               <multiInstanceLoopCharacteristics {attributes}>{inside}</multiInstanceLoopCharacteristics></task>"
        ));
        let Some(Repeat::MultiInstance(repeat)) = &node(&definition, "x").repeat else { panic!() };
        assert!(matches!(&repeat.items, Items::Collection(items) if value(items) == "[7]"));
        assert_eq!((repeat.element.as_deref(), repeat.first_counter), (Some("item"), first_counter));
    }
}

#[test]
fn xpath_reads_data_objects_as_variables() {
    let definition = definition(
        "<dataObject id='data' name='n'/><task id='a'/><sequenceFlow sourceRef='a' targetRef='a'>
           <conditionExpression>bpmn:getDataObject('n') = 1 and not(getDataObject('data') = 2) and 'x' != 'y'
             and true()</conditionExpression></sequenceFlow>",
    );
    assert_eq!(value(definition.flow(0).condition.as_ref().unwrap()), "true");
}

#[test]
fn potential_owners() {
    let definition = definition(
        "<userTask id='x' c:assignee='ann'><potentialOwner><resourceAssignmentExpression>
           <formalExpression>user(bob), group(sales), legal</formalExpression>
         </resourceAssignmentExpression></potentialOwner></userTask>",
    );
    let Kind::Human(human) = &node(&definition, "x").kind else { panic!() };
    assert_eq!([people(&human.users), people(&human.groups)], [["ann", "bob"], ["sales", "legal"]]);
}

#[test]
fn people_are_split_at_commas_outside_expressions() {
    let definition = definition(
        r#"<userTask id='x' c:assignee='applicant' c:candidateGroups='applicant, =["a", "b"]'
             c:candidateUsers=' u1,, ${a ? "},\"" : [b, c]} ,u-#{n},applicant2'/>"#,
    );
    let Kind::Human(human) = &node(&definition, "x").kind else { panic!() };
    assert_eq!(people(&human.users), ["@", "u1", r#"<${a ? "},\"" : [b, c]}>"#, "<u-#{n}>", "applicant2"]);
    assert_eq!(people(&human.groups), ["applicant", r#"<=["a", "b"]>"#]);
}

#[test]
fn handlers_are_named_by_attribute_header_or_property() {
    let reading = reading(
        "<userTask id='a' perdure:assignmentHandler='com.mldong.jeeflow.interceptor.impl.OperatorAssignmentHandler'/>
         <userTask id='b'><ext><z:taskHeaders><z:header key='assignmentHandler' value='onCall'/>
           <z:header key='excludeInitiator' value='true'/></z:taskHeaders></ext></userTask>
         <inclusiveGateway id='c'><ext><c:properties><c:property name='decisionHandler' value='risk'/>
           </c:properties></ext></inclusiveGateway>
         <exclusiveGateway id='g' perdure:decisionHandler='coin'/>
         <sequenceFlow sourceRef='g' targetRef='a'/><sequenceFlow sourceRef='g' targetRef='b'/>",
    );
    assert_eq!((&reading.errors, &reading.warnings), (&vec![], &vec![]));
    let definition = &reading.definitions[0];
    let settings = |id| match &node(definition, id).kind {
        Kind::Human(human) => (human.handler.as_deref(), human.exclude_initiator),
        _ => (node(definition, id).decision_handler.as_deref(), false),
    };
    assert_eq!(
        ["a", "b", "c", "g"].map(settings),
        [(Some("initiator"), false), (Some("onCall"), true), (Some("risk"), false), (Some("coin"), false)]
    );
}

#[test]
fn flows_are_tried_in_the_order_of_the_outgoing_list() {
    let definition = definition(
        "<exclusiveGateway id='x' default='f1'><outgoing>own:f2</outgoing><outgoing>f1</outgoing></exclusiveGateway>
         <task id='a'/><sequenceFlow id='f0' sourceRef='x' targetRef='a'/>
         <sequenceFlow id='f1' sourceRef='x' targetRef='a'/><sequenceFlow id='f2' sourceRef='x' targetRef='a'/>",
    );
    let gateway = node(&definition, "x");
    assert_eq!((&gateway.outgoing[..], gateway.default_flow), (&[2, 1, 0][..], Some(1)));
}

#[test]
fn a_scope_without_starts_is_entered_where_nothing_leads() {
    let definition = definition(
        "<task id='one'/><task id='two' isForCompensation='true'/>
         <boundaryEvent id='three' attachedToRef='one'><compensateEventDefinition/></boundaryEvent>
         <association sourceRef='three' targetRef='two'/>
         <subProcess id='four' triggeredByEvent='true'>
           <startEvent id='five' isInterrupting='false'><eventDefinitionRef>own:hourly</eventDefinitionRef></startEvent>
         </subProcess>
         <intermediateThrowEvent id='six'><linkEventDefinition name='on'/></intermediateThrowEvent>
         <intermediateCatchEvent id='seven'><linkEventDefinition name='on'/></intermediateCatchEvent>",
    );
    let Kind::Scope(root) = &definition.node(ROOT).kind else { panic!() };
    assert_eq!((&root.entry[..], &root.event_subprocesses[..]), (&[1, 6][..], &[4][..]));
    assert_eq!((definition.node(1).compensation_handler, definition.node(1).boundaries.len()), (Some(2), 0));
    let Kind::Catch(start) = &definition.node(5).kind else { panic!() };
    assert!(!start.interrupting && matches!(start.triggers[..], [Trigger::Timer(_)]));
    assert!(matches!(definition.node(6).kind, Kind::LinkThrow { target: 7 }));
}

#[test]
fn what_ends_the_scope_is_thrown_last() {
    let definition = definition(
        "<endEvent id='x'><terminateEventDefinition/><messageEventDefinition messageRef='m'/></endEvent>",
    );
    let Kind::Throw(results) = &node(&definition, "x").kind else { panic!() };
    assert!(matches!(results[..], [Thrown::Message(0), Thrown::Terminate]));
}

#[test]
fn correlation_properties_belong_to_their_message() {
    let property = "<correlationProperty id='c'><correlationPropertyRetrievalExpression messageRef='m'>\
                    <messagePath>n</messagePath></correlationPropertyRetrievalExpression></correlationProperty>";
    let source = document("<receiveTask id='a' messageRef='m'/><sendTask id='b' messageRef='own:m'/>")
        .replace("</definitions>", &format!("{property}</definitions>"));
    let reading = read(source.as_bytes(), LIMITS);
    let [message] = &reading.definitions[0].messages[..] else { panic!() };
    assert_eq!(message.properties.iter().map(value).collect::<Vec<_>>(), ["1"]);
}
