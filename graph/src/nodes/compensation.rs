//! Compensation undoes completed activities one at a time, the last completed first.

use std::collections::BTreeMap;

use perdure_journal::{InstanceEvent, NodeIx, TokenId};
use serde::{Deserialize, Serialize};

use super::scope;
use crate::run::Run;
use crate::{Instance, Locals, NodeState, Phase, Role, Token};

/// One completion of an activity, as its scope remembers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Completion {
    node: NodeIx,
    locals: Locals,
    inner: BTreeMap<u64, Completion>,
    /// Its undoing was cancelled halfway. Its handler does not run again, and only what is inside it is left.
    is_half_undone: bool,
}

/// Which completions a token is to undo.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    scopes: Vec<TokenId>,
    activity: Option<NodeIx>,
    /// Those from this number on are done, or came after the throw.
    before: u64,
    /// Of an undoing token: the scope that had its completion, and that one's number.
    origin: Option<(TokenId, u64)>,
    /// Of an undoing token: the completions inside it are being undone, by itself or by a throw in its handler.
    undoes_inner: bool,
}

impl Cover {
    fn takes(&self, node: NodeIx) -> bool {
        self.activity.is_none_or(|activity| activity == node)
    }
}

/// Has a completing token remembered, if there is a way to undo it.
pub(crate) fn arm(run: &mut Run, id: TokenId) {
    let (token, node) = (run.token(id), run.node_of(id));
    if run.template.compensates
        && matches!(token.role, Role::Plain | Role::Iteration(_))
        && (node.compensation_handler.is_some() || !token.completions.is_empty())
        // What a compensation handler has done is not undone in its turn.
        && run.token(token.scope).role != Role::Undoing
    {
        run.emit(InstanceEvent::CompensationArmed { token: id });
    }
}

/// Makes a token that has thrown undo what has completed in `scope`, and round it if that is an event subprocess.
pub(super) fn throw(run: &mut Run, token: TokenId, scope: TokenId, activity: Option<NodeIx>) {
    let mut scopes = vec![scope];
    if run.template.scope(run.token(scope).node).is_some_and(|scope| scope.triggered) {
        scopes.push(run.token(scope).scope);
    }
    run.emit(InstanceEvent::CompensationThrown { token, scopes, activity });
}

/// Begins to undo the next completion, or ends a token that has undone its own. False for a thrower that is done.
pub(super) fn step(run: &mut Run, token: TokenId) -> bool {
    if let Some(until) = undone_elsewhere(run.instance(), token) {
        run.emit(InstanceEvent::HeldBack { token, until });
        return true;
    }
    let cover = run.token(token).state.cover();
    let last_in = |scope: &TokenId| {
        let mut remembered = run.token(*scope).completions.range(..cover.before).rev();
        let (number, completion) = remembered.find(|(_, completion)| cover.takes(completion.node))?;
        let handler = run.template.node(completion.node).compensation_handler;
        Some((*number, *scope, handler.filter(|_| !completion.is_half_undone)))
    };
    let Some((completion, scope, handler)) = cover.scopes.iter().filter_map(last_in).max() else {
        let is_undoing = run.token(token).role == Role::Undoing;
        if is_undoing {
            run.complete(token, Vec::new());
        }
        return is_undoing;
    };
    let undoing = run.instance().next_token;
    run.emit(InstanceEvent::UndoBegan { token, scope, completion, by_handler: handler.is_some() });
    if let Some(handler) = handler {
        match run
            .template
            .scope(handler)
            .filter(|scope| scope.triggered)
            .and_then(|scope| scope.starts.first())
        {
            Some(&start) => _ = scope::place_event_subprocess(run, undoing, start, Vec::new()),
            None => _ = run.place(undoing, handler),
        }
    }
    true
}

/// A token of another throw that is undoing a completion which this one covers.
fn undone_elsewhere(instance: &Instance, token: TokenId) -> Option<TokenId> {
    let cover = instance.token(token).state.cover();
    let undoing =
        cover.scopes.iter().flat_map(|scope| instance.undoing.range((*scope, 0)..(*scope, cover.before)));
    undoing.map(|(_, other)| *other).find(|other| {
        cover.takes(instance.token(*other).node) && instance.chain(token).all(|(outer, _)| outer != *other)
    })
}

pub(crate) fn remember(instance: &mut Instance, id: TokenId) {
    let token = instance.token_mut(id);
    let completion = Completion {
        node: token.node,
        locals: token.locals.clone(),
        inner: std::mem::take(&mut token.completions),
        is_half_undone: false,
    };
    let (scope, _) = instance
        .chain(id)
        .skip(1)
        .find(|(_, outer)| outer.role != Role::Loop)
        .expect("an activity is in a scope");
    let number = instance.next_completion;
    instance.next_completion += 1;
    instance.token_mut(scope).completions.insert(number, completion);
}

pub(crate) fn cover(instance: &mut Instance, token: TokenId, scopes: Vec<TokenId>, activity: Option<NodeIx>) {
    *instance.token_mut(token).state.cover_mut() =
        Cover { scopes, activity, before: instance.next_completion, ..Cover::default() };
}

pub(crate) fn revive(
    instance: &mut Instance,
    parent: TokenId,
    scope: TokenId,
    number: u64,
    by_handler: bool,
) {
    let remembered = instance.token_mut(scope).completions.remove(&number);
    let Completion { node, locals, inner, .. } = remembered.expect("events name remembered completions");
    instance.token_mut(parent).state.cover_mut().before = number;
    if instance.token(scope).role == Role::Undoing {
        instance.token_mut(scope).state.cover_mut().undoes_inner = true;
    }
    instance.undoing.insert((scope, number), instance.next_token);
    let (origin, undoes_inner) = (Some((scope, number)), !by_handler);
    let scopes = if by_handler { Vec::new() } else { vec![instance.next_token] };
    instance.add_token(Token {
        node,
        scope: parent,
        role: Role::Undoing,
        phase: Phase::Active,
        state: NodeState::Thrown(Box::new(Cover {
            scopes,
            activity: None,
            before: number,
            origin,
            undoes_inner,
        })),
        locals,
        completions: inner,
        streak: instance.token(parent).streak,
        ..Token::default()
    });
}

/// For an undoing token that has ended.
pub(crate) fn forget(instance: &mut Instance, token: &Token) {
    if let Some(origin) = token.state.cover().origin {
        instance.undoing.remove(&origin);
    }
}

/// For a token that has been cancelled: what it had yet to undo goes back to its scope, for the next throw.
pub(crate) fn give_back(instance: &mut Instance, token: Token) {
    let Token { node, locals, completions: inner, state: NodeState::Thrown(cover), .. } = token else {
        return;
    };
    if let Some((scope, number)) = cover.origin.filter(|_| cover.undoes_inner && !inner.is_empty()) {
        instance
            .token_mut(scope)
            .completions
            .insert(number, Completion { node, locals, inner, is_half_undone: true });
    }
}
