//! Reading `macro_rules!` without expanding it.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// What the rules of a macro give, with each repetition once. A rule that gives an expression has none.
pub fn items(rules: TokenStream) -> Vec<syn::Item> {
    // Each rule is its matcher, the two tokens of `=>`, its transcriber and `;`.
    let transcribers = rules.into_iter().skip(3).step_by(5).map(|tree| match tree {
        TokenTree::Group(group) => once(group.stream()),
        other => panic!("expected a macro's transcriber, found `{other}`"),
    });
    let parse = |tokens: TokenStream| match syn::parse2::<syn::File>(tokens.clone()) {
        Ok(file) => file.items,
        Err(_) if syn::parse2::<syn::Expr>(tokens.clone()).is_ok() => Vec::new(),
        Err(error) => panic!("{error} in {tokens}"),
    };
    transcribers.flat_map(parse).collect()
}

fn once(tokens: TokenStream) -> TokenStream {
    let (mut tokens, mut plain) = (tokens.into_iter(), TokenStream::new());
    while let Some(tree) = tokens.next() {
        match tree {
            _ if is(&tree, '$') => match tokens.next() {
                Some(TokenTree::Group(repeated)) => {
                    plain.extend(once(repeated.stream()));
                    tokens.find(|tree| is(tree, '*') || is(tree, '+') || is(tree, '?'));
                }
                Some(TokenTree::Ident(name)) if name == "crate" => plain.extend([TokenTree::from(name)]),
                name => {
                    let name = name.unwrap();
                    plain.extend([TokenTree::from(Ident::new(&format!("_{name}"), name.span()))]);
                }
            },
            TokenTree::Group(group) => plain.extend([regrouped(&group, once)]),
            other => plain.extend([other]),
        }
    }
    plain
}

/// What a macro is called with, cut at each `;` or, if it has none, at each `,`.
pub fn arguments(tokens: TokenStream) -> Vec<TokenStream> {
    let trees: Vec<_> = without_docs(tokens).into_iter().collect();
    let separator = if trees.iter().any(|tree| is(tree, ';')) { ';' } else { ',' };
    let parts = trees.split(|tree| is(tree, separator)).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

pub fn without_docs(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::new();
    for tree in tokens {
        match tree {
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Bracket
                    && group.stream().to_string().starts_with("doc =") =>
            {
                // Its `#`.
                kept.pop();
            }
            TokenTree::Group(group) => kept.push(regrouped(&group, without_docs)),
            other => kept.push(other),
        }
    }
    kept.into_iter().collect()
}

fn regrouped(group: &Group, change: fn(TokenStream) -> TokenStream) -> TokenTree {
    Group::new(group.delimiter(), change(group.stream())).into()
}

fn is(tree: &TokenTree, mark: char) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == mark)
}
