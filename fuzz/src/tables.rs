//! The engine indexes a definition's tables without checking, so all that points into them must agree.

use std::collections::HashSet;

use perdure_model::{Definition, Kind, NodeIx, ROOT};

pub(crate) fn check(definition: &Definition) {
    let mut ids = HashSet::new();
    for (place, node) in (0..).zip(&definition.nodes) {
        assert!(place == ROOT || ids.insert(&node.id), "two nodes are called {:?}", node.id);
        assert!(node.scope < place || node.scope == ROOT);
        assert!(matches!(definition.node(node.scope).kind, Kind::Scope(_)));
        assert!(node.incoming.iter().all(|&flow| definition.flow(flow).target == place));
        assert!(node.outgoing.iter().all(|&flow| definition.flow(flow).source == place));
        assert!(node.default_flow.is_none_or(|flow| node.outgoing.contains(&flow)));
        assert!(node.compensation_handler.is_none_or(|handler| (handler as usize) < definition.nodes.len()));
        for boundary in node.boundaries.iter().map(|&boundary| definition.node(boundary)) {
            assert!(matches!(&boundary.kind, Kind::Catch(catch) if catch.attached_to == Some(place)));
            assert_eq!(boundary.scope, node.scope);
        }
        check_kind(definition, place);
    }
    for (place, flow) in (0..).zip(&definition.flows) {
        let (source, target) = (definition.node(flow.source), definition.node(flow.target));
        assert!(source.outgoing.contains(&place) && target.incoming.contains(&place));
        assert!(flow.source != ROOT && flow.target != ROOT && source.scope == target.scope);
    }
    if let Some(pipeline) = &definition.pipeline {
        assert_eq!(pipeline.lines.len(), definition.nodes.len());
    }
}

fn check_kind(definition: &Definition, place: NodeIx) {
    let node = definition.node(place);
    match &node.kind {
        Kind::Scope(scope) => {
            let mut members = scope.starts.iter().chain(&scope.entry).chain(&scope.event_subprocesses);
            assert!(members.all(|&member| member != ROOT && definition.node(member).scope == place));
        }
        Kind::Catch(catch) => assert!(!catch.triggers.is_empty()),
        Kind::LinkThrow { target } => {
            let target = definition.node(*target);
            assert!(matches!(&target.kind, Kind::LinkCatch { sources } if sources.contains(&place)));
            assert_eq!(target.scope, node.scope);
        }
        Kind::EventGateway { .. } => {
            let mut targets = node.outgoing.iter().map(|&flow| definition.node(definition.flow(flow).target));
            assert!(targets.all(|target| matches!(target.kind, Kind::Catch(_))));
        }
        _ => {}
    }
}
