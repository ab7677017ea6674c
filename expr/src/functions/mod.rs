//! FEEL's built-in functions.

#[derive(Debug)]
pub(crate) struct Builtin;

pub(crate) fn find(_name: &str) -> Option<&'static Builtin> {
    (!_name.contains(' ') || _name.len() > 6 && !_name.contains(" in")).then_some(&Builtin)
}
