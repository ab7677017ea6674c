//! The public Rust API, read from its source: every item that a program can name, with its signature.
//!
//! Macros are not expanded. Each is shown once, with its `$name` as `_name`, and then what it is called with.

mod macros;
mod source;

use std::collections::{BTreeMap, BTreeSet};

use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Attribute, Fields, FnArg, ImplItem, Item, Pat, Signature, TraitItem, Type, Visibility};

use source::{Crate, Module, is_hidden, is_public};

#[test]
fn snapshot_of_the_rust_api() {
    let (engine, server) = (describe("engine", "perdure"), describe("server", "perdure_server"));
    // A type of any other crate, an inner one too, would tie the API to that crate's releases.
    assert_eq!(Vec::from_iter(engine.foreign_crates), ["serde", "std"]);
    assert_eq!(Vec::from_iter(server.foreign_crates), ["axum", "perdure", "std", "tokio"]);
    expect_test::expect_file!["../../../snapshots/rust.txt"].assert_eq(&(engine.text + &server.text));
}

struct Api {
    text: String,
    foreign_crates: BTreeSet<String>,
}

fn describe(folder: &str, name: &str) -> Api {
    let source = Crate::read(&format!("{}/{folder}/src", env!("CARGO_MANIFEST_DIR")));
    let mut listing = Listing { source: &source, lines: BTreeMap::new(), foreign_crates: BTreeSet::new() };
    for export in source.exports.values() {
        listing.lines.insert(export.path.clone(), export.features.iter().cloned().collect());
    }
    for module in source.modules.values() {
        module.items.iter().for_each(|item| listing.add(module, item, None));
    }
    let mut text = String::new();
    for (heading, lines) in listing.lines {
        text += &format!("{name}::{heading}\n");
        lines.iter().for_each(|line| text += &format!("  {line}\n"));
    }
    Api { text, foreign_crates: listing.foreign_crates }
}

struct Listing<'a> {
    source: &'a Crate,
    /// By the public path of what they belong to. They are sorted, so that moving code changes nothing.
    lines: BTreeMap<String, BTreeSet<String>>,
    foreign_crates: BTreeSet<String>,
}

impl Listing<'_> {
    /// All that a macro gives is listed under the macro's name.
    fn add(&mut self, module: &Module, item: &Item, of_macro: Option<&str>) {
        let (name, attributes, parts) = match item {
            Item::Macro(call) => return self.add_macro(module, call),
            _ if let Some(described) = public_parts(item) => described,
            _ => return,
        };
        let export = self.source.exports.get(&self.source.resolve(module, &name));
        let heading = match (export, of_macro) {
            (Some(_), Some(of_macro)) => of_macro,
            (None, Some(of_macro)) if name[0].starts_with('_') => of_macro,
            (Some(export), None) => &export.path,
            (None, _) => return,
        };
        let features = [&module.features[..], &source::features(attributes)].concat();
        for part in parts.into_iter().filter(|_| !is_hidden(attributes)) {
            let mut paths = Paths::default();
            (part.visit)(&mut paths);
            let roots = paths.0.iter().map(|path| self.source.resolve(module, path).swap_remove(0));
            self.foreign_crates.extend(roots.filter(|root| root != "crate"));
            let line = [&features[..], &[part.text]].concat().join(" ");
            self.lines.entry(heading.into()).or_default().insert(line);
        }
    }

    fn add_macro(&mut self, module: &Module, call: &syn::ItemMacro) {
        let name = call.mac.path.segments.last().unwrap().ident.to_string();
        let Some(items) = self.source.macros.get(&name) else { return };
        let heading = format!("{name}!");
        items
            .iter()
            .filter(|item| !matches!(item, Item::Macro(_)))
            .for_each(|item| self.add(module, item, Some(&heading)));
        if let Some(lines) = self.lines.get_mut(&heading) {
            lines.extend(
                macros::arguments(call.mac.tokens.clone()).iter().map(|one| format!("with {}", tidy(one))),
            );
        }
    }
}

/// One line of the listing, and the way to the paths in it.
struct Part<'a> {
    text: String,
    visit: Box<dyn Fn(&mut Paths) + 'a>,
}

fn part<'a>(text: impl ToTokens, visit: impl Fn(&mut Paths) + 'a) -> Part<'a> {
    Part { text: tidy(&text), visit: Box::new(visit) }
}

/// The path of what an item declares or implements, its attributes, and what a program sees of it.
fn public_parts(item: &Item) -> Option<(Vec<String>, &[Attribute], Vec<Part<'_>>)> {
    let named = |name: &syn::Ident| vec![name.to_string()];
    Some(match item {
        Item::Struct(syn::ItemStruct { attrs, ident, generics, fields, .. }) => {
            let public = || fields.iter().filter(|field| is_public(&field.vis));
            let rest = (public().count() < fields.len()).then(|| quote!({ .. }));
            let marks = marks(attrs);
            let head = part(quote!(#(#marks)* struct #ident #generics #rest), |_| ());
            let fields = public().map(|syn::Field { ident, ty, .. }| {
                part(quote!(field #ident: #ty), |paths| paths.visit_type(ty))
            });
            (named(ident), attrs, fields.chain([head]).collect())
        }
        Item::Enum(syn::ItemEnum { attrs, ident, generics, variants, .. }) => {
            let marks = marks(attrs);
            let head = part(quote!(#(#marks)* enum #ident #generics), |_| ());
            let variants = variants.iter().map(|syn::Variant { ident, fields, .. }| {
                let shown =
                    (!matches!(fields, Fields::Unit)).then(|| macros::without_docs(fields.to_token_stream()));
                part(quote!(variant #ident #shown), |paths| paths.visit_fields(fields))
            });
            (named(ident), attrs, variants.chain([head]).collect())
        }
        Item::Trait(syn::ItemTrait { attrs, ident, supertraits, items, .. }) => {
            let head = part(quote!(trait #ident: #supertraits), |paths| {
                supertraits.iter().for_each(|bound| paths.visit_type_param_bound(bound))
            });
            let methods = items.iter().map(|item| match item {
                TraitItem::Fn(method) => {
                    function(method.default.as_ref().map(|_| quote!(provided)), &method.sig)
                }
                other => {
                    part(macros::without_docs(other.to_token_stream()), |paths| paths.visit_trait_item(other))
                }
            });
            (named(ident), attrs, methods.chain([head]).collect())
        }
        Item::Fn(syn::ItemFn { attrs, sig, .. }) => {
            (named(&sig.ident), attrs, vec![function(None::<Type>, sig)])
        }
        Item::Type(syn::ItemType { attrs, ident, generics, ty, .. }) => (
            named(ident),
            attrs,
            vec![part(quote!(type #ident #generics = #ty), |paths| paths.visit_type(ty))],
        ),
        Item::Const(syn::ItemConst { attrs, ident, ty, .. }) => {
            (named(ident), attrs, vec![part(quote!(const #ident: #ty), |paths| paths.visit_type(ty))])
        }
        Item::Impl(block) => {
            let Type::Path(subject) = &*block.self_ty else { return None };
            (source::names(&subject.path), &block.attrs, implemented(block))
        }
        _ => return None,
    })
}

fn implemented(block: &syn::ItemImpl) -> Vec<Part<'_>> {
    let syn::ItemImpl { generics, self_ty, items, .. } = block;
    if let Some((_, name, _)) = &block.trait_ {
        let types =
            || items.iter().filter_map(|item| if let ImplItem::Type(one) = item { Some(one) } else { None });
        let (shown, bounds) = (types(), &generics.where_clause);
        return vec![part(quote!(impl #generics #name for #self_ty #bounds #(#shown)*), move |paths| {
            paths.visit_path(name);
            paths.visit_generics(generics);
            types().for_each(|one| paths.visit_type(&one.ty));
        })];
    }
    let is_shown = |vis: &Visibility, attributes: &[Attribute]| is_public(vis) && !is_hidden(attributes);
    let parts = items.iter().filter_map(|item| match item {
        ImplItem::Fn(syn::ImplItemFn { attrs, vis, sig, .. }) if is_shown(vis, attrs) => {
            let conditions = attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
            Some(function(quote!(#(#conditions)* #self_ty:), sig))
        }
        ImplItem::Const(syn::ImplItemConst { attrs, vis, ident, ty, .. }) if is_shown(vis, attrs) => {
            Some(part(quote!(#self_ty: const #ident: #ty), |paths| paths.visit_type(ty)))
        }
        _ => None,
    });
    parts.collect()
}

/// Without what only its body cares for: the names of its parameters, and `mut`.
fn function(lead: impl ToTokens, signature: &Signature) -> Part<'_> {
    let mut shown = signature.clone();
    for input in &mut shown.inputs {
        match input {
            FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
            FnArg::Receiver(_) => {}
            FnArg::Typed(typed) => *typed.pat = Pat::Verbatim(quote!(_)),
        }
    }
    let mut part = part(quote!(#lead #shown), |paths| paths.visit_signature(signature));
    part.text = part.text.replace("_: ", "");
    part
}

fn marks(attributes: &[Attribute]) -> Vec<&Attribute> {
    let is_mark =
        |one: &&Attribute| ["derive", "non_exhaustive"].iter().any(|name| one.path().is_ident(name));
    attributes.iter().filter(is_mark).collect()
}

#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Visit<'_> for Paths {
    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(source::names(path));
        syn::visit::visit_path(self, path);
    }
}

/// Tokens, spaced much as rustfmt would.
fn tidy(tokens: &impl ToTokens) -> String {
    #[rustfmt::skip]
    const SPACING: [(&str, &str); 16] = [
        ("# [", "#["), (" :: ", "::"), (" :", ":"), (" ,", ","), (" ;", ";"), (" < ", "<"), (" >", ">"),
        ("& ", "&"), ("? ", "?"), (" (", "("), ("->(", "-> ("),
        ("=(", "= ("), (":(", ": ("), (",(", ", ("), (",)", ")"), ("crate::", ""),
    ];
    let text = tokens.to_token_stream().to_string();
    SPACING.iter().fold(text, |text, (loose, tight)| text.replace(loose, tight)).trim_end_matches(',').into()
}
