//! A pipeline's steps as shapes.

use perdure_model::{Body, Definition, Kind, Node, Source, StepKind};

use crate::layout;
use crate::scene::{Border, Figure, Glyph, Ring, Shape, Sheet};
use crate::text::clean;

pub fn sheet(definition: &Definition) -> Sheet {
    let mut sheet = Sheet::of_flat(definition, |node| {
        let (figure, note) = figure(node);
        Shape { note: clean(&note), ..Shape::new(&node.id, figure, node.name.as_ref().unwrap_or(&node.id)) }
    });
    layout::arrange(&mut sheet);
    sheet
}

fn figure(node: &Node) -> (Figure, String) {
    let bare = |figure| (figure, String::new());
    let step = match &node.kind {
        Kind::Step(step) => step,
        Kind::RunTrigger(trigger) => {
            let glyph = match trigger.source {
                Source::Manual => None,
                Source::Event { .. } => Some(Glyph::Signal),
                Source::Schedule { .. } => Some(Glyph::Timer),
                Source::Webhook { .. } => Some(Glyph::Message),
            };
            return bare(Figure::event(Ring::Start, glyph));
        }
        _ => return bare(Figure::task(None, Border::Plain, None)),
    };
    let (icon, body) = match (&step.body, &step.kind) {
        (Some(Body::Condition(_)), StepKind::Router) => return bare(Figure::Gateway(Some(Glyph::Exclusive))),
        (None, StepKind::Join) => return bare(Figure::Gateway(Some(Glyph::Parallel))),
        (None, StepKind::Terminal) => return bare(Figure::event(Ring::End, None)),
        (None, _) => (None, ""),
        (Some(Body::Set(_)), _) => (Some(Glyph::Script), "set"),
        (Some(Body::Condition(_)), _) => (Some(Glyph::Rule), "condition"),
        (Some(Body::Delay(_)), _) => (Some(Glyph::Timer), "delay"),
        (Some(Body::Wait { .. }), _) => (Some(Glyph::Message), "wait"),
        (Some(Body::Gate { .. }), _) => (Some(Glyph::User), "human.gate"),
        (Some(Body::Call { .. }), _) => (None, "call"),
        (Some(Body::Job { job_type, .. }), _) => (Some(Glyph::Service), &**job_type),
    };
    let marker = match step.kind {
        StepKind::ForEach { concurrency: 1, .. } => Some(Glyph::SequentialLoop),
        StepKind::ForEach { .. } => Some(Glyph::ParallelLoop),
        _ => None,
    };
    let border = if matches!(step.body, Some(Body::Call { .. })) { Border::Call } else { Border::Plain };
    let kind =
        if matches!(step.kind, StepKind::Listen | StepKind::ForEach { .. }) { "" } else { &node.element };
    let words: Vec<_> = [kind, body].into_iter().filter(|word| !word.is_empty()).collect();
    (Figure::task(icon, border, marker), words.join(" · "))
}
