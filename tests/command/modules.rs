//! The shape of the code itself: no modules use each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{Item, UseTree};

use crate::sandbox::source;

/// Every path that a file names, in `use` items and elsewhere.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

fn flatten(tree: &UseTree, prefix: &[String], paths: &mut Vec<Vec<String>>) {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident), paths),
        UseTree::Name(name) => paths.push(with(&name.ident)),
        UseTree::Rename(rename) => paths.push(with(&rename.ident)),
        UseTree::Glob(_) => paths.push(prefix.to_vec()),
        UseTree::Group(group) => group.items.iter().for_each(|item| flatten(item, prefix, paths)),
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        flatten(tree, &[], &mut self.0);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    /// Tests may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

fn parse(path: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap()
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned())),
    }
}

/// For each module at the top of a crate, the others that it uses, directly or through the root's exports.
fn uses_in(root: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let (folder, mut homes, mut exports) = (root.parent().unwrap(), BTreeMap::new(), Vec::new());
    for item in parse(root).items {
        match item {
            Item::Mod(module) => _ = homes.insert(module.ident.to_string(), module.ident.to_string()),
            Item::Use(export) => flatten(&export.tree, &[], &mut exports),
            _ => {}
        }
    }
    let modules: Vec<String> = homes.keys().cloned().collect();
    homes.extend(
        exports.iter().filter(|it| modules.contains(&it[0])).map(|it| (it[it.len() - 1].clone(), it[0].clone())),
    );
    let uses_of = |module: &String| {
        let mut paths = Paths::default();
        let files = [folder.join(module), folder.join(format!("{module}.rs"))].into_iter().filter(|it| it.exists());
        files
            .flat_map(|it| files_under(&it))
            .filter(|it| !it.ends_with("tests.rs"))
            .for_each(|it| paths.visit_file(&parse(&it)));
        let used = paths.0.iter().filter(|path| path[0] == "crate").filter_map(|path| homes.get(path.get(1)?));
        (module.clone(), used.filter(|other| *other != module).cloned().collect())
    };
    modules.iter().map(uses_of).collect()
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    let mut roots = files_under(&source("harness"));
    roots.retain(|path| path.ends_with("src/lib.rs") || path.ends_with("command/main.rs"));
    assert!(roots.len() > 10);
    let mut circles = Vec::new();
    for root in roots {
        let mut uses = uses_in(&root);
        let is_at_an_end = |uses: &BTreeMap<String, BTreeSet<String>>, name: &String| {
            uses[name].iter().all(|used| !uses.contains_key(used)) || uses.values().all(|used| !used.contains(name))
        };
        while let Some(name) = uses.keys().find(|name| is_at_an_end(&uses, name)).cloned() {
            uses.remove(&name);
            uses.values_mut().for_each(|used| _ = used.remove(&name));
        }
        circles.extend((!uses.is_empty()).then(|| format!("{}: {uses:?}", root.display())));
    }
    assert!(circles.is_empty(), "{circles:#?}");
}
