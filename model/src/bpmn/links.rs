//! Joins each link's throw event to its catch event.

use std::collections::HashMap;

use super::process::Process;
use crate::definition::{Kind, NodeIx};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::Bpmn;

/// How a throw event may point at a catch event.
#[derive(PartialEq, Eq, Hash)]
enum Handle<'d> {
    Name(&'d str),
    /// The catch's own definition, which a `target` names.
    Target(usize),
    /// A throw's definition, which the catch names as a `source`.
    Source(usize),
}

impl<'d> Process<'_, 'd> {
    pub fn join_links(&mut self) {
        let file = self.file;
        let (catches, throws): (Vec<_>, Vec<_>) = std::mem::take(&mut self.links)
            .into_iter()
            .partition(|&(place, _)| matches!(self.node(place).kind, Kind::LinkCatch { .. }));
        let named = |reference: Element<'d>| Some(file.find(reference.text()?)?.index());

        let mut targets = HashMap::new();
        for (place, link) in catches {
            let scope = self.node(place).scope;
            targets.insert((scope, Handle::Target(link.index())), place);
            targets.extend(
                link.all(Bpmn, "source").filter_map(named).map(|at| ((scope, Handle::Source(at)), place)),
            );
            if let Some(name) = self.link_name(place, link)
                && let Some(other) = targets.insert((scope, Handle::Name(name)), place)
            {
                let (name, other) = (quoted(name), quoted(&self.node(other).id));
                file.error(link, format!("the link {name} is already caught by {other}; rename one of them"));
            }
        }
        for (place, link) in throws {
            let (scope, name) = (self.node(place).scope, self.link_name(place, link));
            let handles = [
                link.child("target").and_then(named).map(Handle::Target),
                name.map(Handle::Name),
                Some(Handle::Source(link.index())),
            ];
            let Some(&target) =
                handles.into_iter().flatten().find_map(|handle| targets.get(&(scope, handle)))
            else {
                let name = name.map_or("with no name".into(), quoted);
                let message =
                    format!("the link {name} has no target; add a catch event of its name in the same scope");
                file.error(self.element(place), message);
                continue;
            };
            self.node_mut(place).kind = Kind::LinkThrow { target };
            if let Kind::LinkCatch { sources } = &mut self.node_mut(target).kind {
                sources.push(place);
            }
        }
    }

    /// Some modelers name only the event.
    fn link_name(&self, place: NodeIx, link: Element<'d>) -> Option<&'d str> {
        link.attribute("name").or_else(|| self.element(place).attribute("name"))
    }
}
