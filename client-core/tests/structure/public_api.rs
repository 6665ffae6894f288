//! A snapshot of all that an app can name, so that no change to it goes unseen.
//!
//! After a change that is meant, run this test with `HEIRLOOM_REWRITE=1`, and read the
//! difference. A line that goes or changes breaks apps, and needs its step in `CHANGELOG.md`.

use std::{collections::BTreeSet, fs, path::Path};

use syn::{Attribute, Fields, FnArg, ImplItem, Item, ItemImpl, Signature, Visibility};

use crate::source::{add_leaves, has_attribute, modules, text};

#[test]
fn the_public_api_is_as_recorded() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/structure/public-api.txt");
    let current = public_api();
    if std::env::var_os("HEIRLOOM_REWRITE").is_some() {
        fs::write(
            &path,
            Vec::from_iter(current.iter().map(String::as_str)).join("\n") + "\n",
        )
        .unwrap();
    }
    let recorded: BTreeSet<String> = fs::read_to_string(&path)
        .unwrap()
        .lines()
        .map(String::from)
        .collect();
    let gone: Vec<_> = recorded.difference(&current).collect();
    let new: Vec<_> = current.difference(&recorded).collect();
    assert!(
        gone.is_empty() && new.is_empty(),
        "gone: {gone:#?}\nnew: {new:#?}"
    );
}

/// A line for each exported name, and for each of its fields, variants, traits and methods.
fn public_api() -> BTreeSet<String> {
    let modules = modules();
    let mut exported = Vec::new();
    for item in &modules[0].syntax.items {
        match item {
            Item::Use(import) if is_public(&import.vis) => {
                add_leaves(&import.tree, "", &mut exported)
            }
            Item::Const(constant) if is_public(&constant.vis) => {
                exported.push(constant.ident.to_string())
            }
            _ => {}
        }
    }
    let exported: BTreeSet<&str> = exported
        .iter()
        .filter_map(|path| path.rsplit("::").next())
        .collect();

    let mut lines: BTreeSet<String> = exported.iter().map(|name| name.to_string()).collect();
    for item in modules.iter().flat_map(|module| &module.syntax.items) {
        let Some((name, facts)) = describe(item) else {
            continue;
        };
        if exported.contains(name.as_str()) {
            lines.extend(facts.iter().map(|fact| {
                format!(
                    "{name}: {}",
                    fact.replace("crate::", "").replace("std::fmt", "fmt")
                )
            }));
        }
    }
    lines
}

/// The name that an item concerns, and what it tells an app about that name.
fn describe(item: &Item) -> Option<(String, Vec<String>)> {
    match item {
        Item::Struct(item) if is_public(&item.vis) => {
            let mut facts = attributes(&item.attrs);
            if let Fields::Named(fields) = &item.fields {
                for field in fields.named.iter().filter(|field| is_public(&field.vis)) {
                    facts.push(format!("field {}: {}", text(&field.ident), text(&field.ty)));
                }
            }
            Some((item.ident.to_string(), facts))
        }
        Item::Enum(item) if is_public(&item.vis) => {
            let mut facts = attributes(&item.attrs);
            for variant in &item.variants {
                let mut fields = variant.fields.clone();
                for field in &mut fields {
                    field.attrs.clear();
                }
                let marks = attributes(&variant.attrs).join(" ");
                facts.push(
                    format!("variant {}{} {marks}", variant.ident, text(&fields))
                        .trim_end()
                        .to_owned(),
                );
            }
            Some((item.ident.to_string(), facts))
        }
        Item::Fn(item) if is_public(&item.vis) => {
            Some((item.sig.ident.to_string(), vec![signature(&item.sig)]))
        }
        Item::Type(item) if is_public(&item.vis) => Some((
            item.ident.to_string(),
            vec![format!("type{} = {}", text(&item.generics), text(&item.ty))],
        )),
        Item::Impl(block) => Some(describe_impl(block)),
        Item::Macro(item) if item.mac.path.is_ident("codes") => {
            Some(describe_codes(item.mac.tokens.clone()))
        }
        _ => None,
    }
}

fn describe_impl(block: &ItemImpl) -> (String, Vec<String>) {
    let name = text(&block.self_ty).split('<').next().unwrap().to_owned();
    let mut facts = Vec::new();
    // `OrStorage` is this crate's one trait that is implemented for a public type, and it is
    // private.
    if let Some((_, implemented, _)) = &block.trait_
        && !text(implemented).starts_with("OrStorage")
    {
        facts.push(format!(
            "impl{} {}",
            text(&block.generics),
            text(implemented)
        ));
    }
    for item in &block.items {
        if let ImplItem::Fn(method) = item
            && is_public(&method.vis)
            && !has_attribute(&method.attrs, "cfg(feature = \"hazmat\")")
        {
            facts.push(signature(&method.sig));
        }
    }
    (name, facts)
}

/// The macro's input is `Name { Variant = "code": "meaning", ... }`.
fn describe_codes(input: proc_macro2::TokenStream) -> (String, Vec<String>) {
    let input: Vec<_> = input.into_iter().collect();
    let [.., name, proc_macro2::TokenTree::Group(variants)] = &input[..] else {
        panic!("the input of `codes!` has changed")
    };
    let tokens: Vec<_> = variants.stream().into_iter().collect();
    (
        name.to_string(),
        tokens
            .chunks(6)
            .map(|variant| format!("variant {} = {}", variant[0], variant[2]))
            .collect(),
    )
}

/// The names of parameters mean nothing to a caller, and are left out.
fn signature(signature: &Signature) -> String {
    let mut inputs = Vec::new();
    for input in &signature.inputs {
        inputs.push(match input {
            FnArg::Receiver(receiver) => text(&receiver.ty),
            FnArg::Typed(typed) => text(&typed.ty),
        });
    }
    let kind = if signature.asyncness.is_some() {
        "async fn"
    } else {
        "fn"
    };
    format!(
        "{kind} {}{}({}) {}",
        signature.ident,
        text(&signature.generics),
        inputs.join(", "),
        text(&signature.output)
    )
    .trim_end()
    .to_owned()
}

fn attributes(attributes: &[Attribute]) -> Vec<String> {
    attributes
        .iter()
        .filter(|attribute| {
            attribute.path().is_ident("derive") || attribute.path().is_ident("non_exhaustive")
        })
        .map(|attribute| text(&attribute.meta))
        .collect()
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}
