//! Random nested processes, as trees of blocks.

mod parts;
mod xml;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use parts::*;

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
