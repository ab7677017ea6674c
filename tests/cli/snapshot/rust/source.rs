//! A crate's modules, and which of their items it exports.

use std::collections::BTreeMap;
use std::path::Path;

use quote::ToTokens;
use syn::{Attribute, Item, UseTree, Visibility};

use super::{macros, tidy};

/// It begins with `crate`, or with the name of another.
type FullPath = Vec<String>;

pub struct Crate {
    /// Without those that are hidden, or only for tests.
    pub modules: BTreeMap<FullPath, Module>,
    /// By where each is declared.
    pub exports: BTreeMap<FullPath, Export>,
    /// The items that each macro gives, by its name.
    pub macros: BTreeMap<String, Vec<Item>>,
}

pub struct Module {
    path: FullPath,
    pub items: Vec<Item>,
    /// The `cfg` attributes on the way to it.
    pub features: Vec<String>,
    is_public: bool,
    /// By the name that each brings in: its path as written, and if it is exported, its `cfg` attributes.
    imports: BTreeMap<String, (Vec<String>, Option<Vec<String>>)>,
}

pub struct Export {
    /// As a program names it, after the crate.
    pub path: String,
    pub features: Vec<String>,
}

impl Crate {
    pub fn read(folder: &str) -> Self {
        let mut source = Self { modules: BTreeMap::new(), exports: BTreeMap::new(), macros: BTreeMap::new() };
        let folder = Path::new(folder);
        source.read_module(&folder.join("lib.rs"), folder, vec!["crate".into()], Vec::new(), true);
        source.exports = source.modules.values().flat_map(|module| source.exports_of(module)).collect();
        source
    }

    fn read_module(
        &mut self,
        file: &Path,
        folder: &Path,
        path: FullPath,
        features: Vec<String>,
        is_public: bool,
    ) {
        let mut items = syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap().items;
        let mut imports = BTreeMap::new();
        for item in &items {
            match item {
                Item::Mod(inner) if !is_hidden(&inner.attrs) => {
                    assert!(inner.content.is_none(), "{}: an inline module is not listed", file.display());
                    let (name, features) =
                        (inner.ident.to_string(), [features.clone(), self::features(&inner.attrs)]);
                    let files = [folder.join(format!("{name}.rs")), folder.join(&name).join("mod.rs")];
                    let file = files.iter().find(|file| file.exists()).unwrap();
                    let (folder, is_public) = (folder.join(&name), is_public && self::is_public(&inner.vis));
                    self.read_module(
                        file,
                        &folder,
                        [path.clone(), vec![name]].concat(),
                        features.concat(),
                        is_public,
                    );
                }
                Item::Use(import) => {
                    let is_export = is_public && self::is_public(&import.vis) && !is_hidden(&import.attrs);
                    for (name, path) in leaves(&import.tree, Vec::new()) {
                        assert!(name != "*" || !is_export, "{}: a glob is not listed", file.display());
                        imports.insert(name, (path, is_export.then(|| self::features(&import.attrs))));
                    }
                }
                Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. }) => {
                    self.macros
                        .entry(name.to_string())
                        .or_default()
                        .extend(macros::items(mac.tokens.clone()));
                }
                _ => {}
            }
        }
        items.retain(|item| !matches!(item, Item::Mod(_)));
        self.modules.insert(path.clone(), Module { path, items, features, is_public, imports });
    }

    fn exports_of(&self, module: &Module) -> Vec<(FullPath, Export)> {
        let imported =
            module.imports.iter().filter_map(|(name, (_, features))| Some((name.clone(), features.clone()?)));
        let declared = module.items.iter().filter(|_| module.is_public).filter_map(|item| match item {
            Item::Struct(syn::ItemStruct { vis, ident, .. })
            | Item::Enum(syn::ItemEnum { vis, ident, .. })
            | Item::Trait(syn::ItemTrait { vis, ident, .. })
            | Item::Type(syn::ItemType { vis, ident, .. })
            | Item::Const(syn::ItemConst { vis, ident, .. })
            | Item::Fn(syn::ItemFn { vis, sig: syn::Signature { ident, .. }, .. }) => {
                is_public(vis).then(|| (ident.to_string(), Vec::new()))
            }
            _ => None,
        });
        let export = |(name, features)| {
            let name = [name];
            let origin = self.resolve(module, &name);
            assert_eq!(origin[0], "crate", "{origin:?} is another crate's, and must not be exported");
            (origin, Export { path: [&module.path[1..], &name].concat().join("::"), features })
        };
        imported.chain(declared).map(export).collect()
    }

    /// Where a path that is written in a module leads. One of the prelude counts as the module's own.
    pub fn resolve(&self, module: &Module, path: &[String]) -> FullPath {
        let own = [&module.path[..], &path[..1]].concat();
        let found = match &*path[0] {
            "crate" => vec!["crate".into()],
            "self" => module.path.clone(),
            "super" => module.path[..module.path.len() - 1].to_vec(),
            _ if self.modules.contains_key(&own) => own,
            name => match module.imports.get(name) {
                Some((imported, _)) if imported[0] != name => self.resolve(module, imported),
                _ if path.len() > 1 && name.starts_with(char::is_lowercase) => return path.to_vec(),
                _ => own,
            },
        };
        match self.modules.get(&found) {
            Some(inner) if path.len() > 1 && inner.imports.contains_key(&path[1]) => {
                self.resolve(inner, &path[1..])
            }
            Some(inner) if path.len() > 2 => match self.resolve(inner, &path[1..]) {
                // It is in a module that is hidden.
                foreign if foreign[0] != "crate" && foreign == path[1..] => [&found[..], &foreign].concat(),
                resolved => resolved,
            },
            _ => [&found[..], &path[1..]].concat(),
        }
    }
}

fn leaves(tree: &UseTree, mut path: Vec<String>) -> Vec<(String, Vec<String>)> {
    let (name, alias) = match tree {
        UseTree::Group(group) => {
            return group.items.iter().flat_map(|tree| leaves(tree, path.clone())).collect();
        }
        UseTree::Path(step) => return leaves(&step.tree, [path, vec![step.ident.to_string()]].concat()),
        UseTree::Glob(_) => return vec![("*".into(), path)],
        UseTree::Name(leaf) => (&leaf.ident, None),
        UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
    };
    path.extend((name != "self").then(|| name.to_string()));
    vec![(alias.unwrap_or_else(|| path.last().unwrap().clone()), path)]
}

pub fn names(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

pub fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

pub fn is_hidden(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|one| ["doc(hidden)", "cfg(test)"].contains(&&*tidy(&one.meta.to_token_stream())))
}

pub fn features(attributes: &[Attribute]) -> Vec<String> {
    attributes.iter().filter(|one| one.path().is_ident("cfg")).map(tidy).collect()
}
