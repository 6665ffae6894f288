//! Reads this crate's source files, without their unit tests.

use std::{fs, path::Path};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, Item, UseTree};

pub struct Module {
    /// Such as `ledger::trust::vault`. The crate's root has an empty name.
    pub name: String,
    /// Whether it only lists and re-exports the modules of its folder.
    pub is_folder: bool,
    pub syntax: syn::File,
}

pub fn modules() -> Vec<Module> {
    let mut modules = Vec::new();
    read_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut modules,
    );
    modules.sort_by(|one, other| one.name.cmp(&other.name));
    modules
}

fn read_folder(folder: &Path, folder_name: &str, modules: &mut Vec<Module>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let is_folder = matches!(stem, "mod" | "lib");
        let name = match folder_name {
            _ if is_folder => folder_name.to_owned(),
            "" => stem.to_owned(),
            _ => format!("{folder_name}::{stem}"),
        };
        if path.is_dir() {
            read_folder(&path, &name, modules);
        } else if path.extension().is_some_and(|ending| ending == "rs") && stem != "tests" {
            let mut syntax = syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap();
            syntax.items.retain(|item| !matches!(item, Item::Mod(module) if has_attribute(&module.attrs, "cfg(test)")));
            modules.push(Module {
                name,
                is_folder,
                syntax,
            });
        }
    }
}

pub fn has_attribute(attributes: &[Attribute], wanted: &str) -> bool {
    attributes
        .iter()
        .any(|attribute| text(&attribute.meta) == wanted)
}

/// Prints syntax on one line, spaced about as a person would write it.
pub fn text(syntax: &impl ToTokens) -> String {
    let mut text = syntax.to_token_stream().to_string();
    for (spaced, tight) in [
        (" :: ", "::"),
        (" < ", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" : ", ": "),
        ("& ", "&"),
        (" (", "("),
        ("? ", "?"),
        ("->(", "-> ("),
        (",)", ")"),
    ] {
        text = text.replace(spaced, tight);
    }
    text
}

impl Module {
    /// Every path that the module names: each leaf of each `use`, and each `a::b` in its code and
    /// macros.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for item in &self.syntax.items {
            match item {
                Item::Use(import) => add_leaves(&import.tree, "", &mut paths),
                other => add_paths(other.to_token_stream(), &mut paths),
            }
        }
        paths
    }

    /// Every token of the module as text, without its doc comments.
    pub fn tokens(&self) -> Vec<String> {
        let mut tokens = Vec::new();
        flatten(self.syntax.to_token_stream(), &mut tokens);
        tokens
    }
}

pub fn add_leaves(tree: &UseTree, prefix: &str, paths: &mut Vec<String>) {
    match tree {
        UseTree::Path(path) => add_leaves(&path.tree, &format!("{prefix}{}::", path.ident), paths),
        UseTree::Name(leaf) => paths.push(format!("{prefix}{}", leaf.ident).replace("::self", "")),
        UseTree::Rename(leaf) => paths.push(format!("{prefix}{}", leaf.ident)),
        UseTree::Glob(_) => paths.push(format!("{prefix}*")),
        UseTree::Group(group) => {
            for tree in &group.items {
                add_leaves(tree, prefix, paths);
            }
        }
    }
}

fn add_paths(code: TokenStream, paths: &mut Vec<String>) {
    let mut tokens = Vec::new();
    flatten(code, &mut tokens);
    let mut path = String::new();
    for token in tokens {
        let continues = if token == ":" {
            !path.is_empty()
        } else {
            path.ends_with("::")
        };
        if !continues {
            if path.contains("::") {
                paths.push(path.clone());
            }
            path.clear();
        }
        if token == ":"
            || token
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
        {
            path.push_str(&token);
        }
    }
}

fn flatten(code: TokenStream, tokens: &mut Vec<String>) {
    for token in code {
        match token {
            TokenTree::Group(group) if group.stream().to_string().starts_with("doc =") => {}
            TokenTree::Group(group) => {
                tokens.push("(".into());
                flatten(group.stream(), tokens);
                tokens.push(")".into());
            }
            other => tokens.push(other.to_string()),
        }
    }
}
