//! Which module may use which, and where SQL, tasks, files and public methods may be.
//! `docs/architecture.md` draws the layers.

use std::collections::{BTreeMap, BTreeSet};

use syn::{ImplItem, Item, Stmt, Visibility};

use crate::source::{Module, modules, text};

/// Lowest first. A module may use its own layer, and those before it.
const LAYERS: &[&str] = &[
    "codes",
    "timestamp",
    "error",
    "model",
    "keys",
    "platform",
    "files",
    "store",
    "ledger::text",
    "ledger::trust",
    "ledger::timeline",
    "ledger::outbox",
    "ledger::intake",
    "ledger::plans",
    "ledger::rollback",
    "views",
    "remote",
    "flows::core",
    "flows::context",
    "flows::fetch",
    "flows::ingest",
    "flows::publish",
    "flows::healing",
    "flows::send",
    "flows::upkeep",
    "flows::driver",
    "flows::sync",
    "flows::chats",
    "flows::account",
    "flows::live",
    "api",
];

/// Each of these paths, and all under it, may be named only within the folders given.
const CONFINED: &[(&str, &[&str])] = &[
    ("rusqlite", &["store"]),
    ("hpke", &["keys"]),
    ("reqwest", &["platform"]),
    ("tokio_tungstenite", &["platform"]),
    ("tempfile", &["platform"]),
    ("tokio::spawn", &["platform"]),
    ("tokio::task", &["platform"]),
    ("tokio::time", &["platform"]),
    ("tokio::fs", &["platform"]),
    ("tokio::net", &["platform"]),
    ("std::env", &["platform"]),
    ("std::fs", &["platform"]),
    ("std::net", &["platform"]),
    ("std::thread", &["platform"]),
    ("std::time::Instant", &["platform"]),
    ("SystemTime::now", &[]),
    // `remote` comes after these, and has no need of them.
    (
        "crate::store",
        &["store", "ledger", "views", "flows", "api"],
    ),
    ("crate::ledger", &["ledger", "views", "flows", "api"]),
    ("crate::views", &["views", "flows", "api"]),
    // Only the driver starts healing.
    ("crate::flows::healing::comparison", &["flows::driver"]),
];

fn is_within(path: &str, parent: &str) -> bool {
    path == parent || path.starts_with(&format!("{parent}::"))
}

fn layer_of(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| is_within(module, layer))
        .unwrap_or_else(|| panic!("{module} is in no layer; add it to LAYERS"))
}

/// The modules that have code, which leaves out the lists in `mod.rs` and `lib.rs`.
fn code_modules() -> Vec<Module> {
    let mut all = modules();
    all.retain(|module| !module.is_folder);
    assert!(all.len() > 100);
    all
}

/// For each module with code, the other modules of this crate that it names.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let all = modules();
    let mut dependencies = BTreeMap::new();
    for module in code_modules() {
        let mut used = BTreeSet::new();
        for path in module.paths() {
            assert!(
                !is_within(&path, "super"),
                "{} names {path}; write it from `crate`",
                module.name
            );
            let Some(path) = path.strip_prefix("crate::") else {
                continue;
            };
            let target = all
                .iter()
                .filter(|other| is_within(path, &other.name))
                .max_by_key(|other| other.name.len());
            // A re-export of the crate, or of the module's own folder, could hide a cycle.
            match target {
                Some(target) if target.name == module.name => {}
                Some(target) if !is_within(&module.name, &target.name) => {
                    used.insert(target.name.clone());
                }
                _ => panic!(
                    "{} names {path} through a re-export; name its own module",
                    module.name
                ),
            }
        }
        dependencies.insert(module.name, used);
    }
    dependencies
}

#[test]
fn each_module_uses_only_its_own_layer_and_lower_ones() {
    for (module, used) in dependencies() {
        for other in used {
            assert!(
                layer_of(&other) <= layer_of(&module),
                "{module} uses {other}, which is above it"
            );
        }
    }
}

#[test]
fn no_modules_use_each_other_in_a_cycle() {
    // A module that uses none of those that are left is in no cycle, and is taken away.
    let mut left = dependencies();
    while let Some(free) = left
        .iter()
        .find(|(_, used)| used.iter().all(|other| !left.contains_key(other)))
        .map(|(name, _)| name.clone())
    {
        left.remove(&free);
    }
    assert!(
        left.is_empty(),
        "these are in a cycle, or use one: {:?}",
        left.keys()
    );
}

#[test]
fn the_database_the_machine_and_healing_are_each_reached_from_one_place() {
    for module in code_modules() {
        for path in module.paths() {
            for (confined, folders) in CONFINED {
                let is_allowed = folders.iter().any(|folder| is_within(&module.name, folder));
                assert!(
                    is_allowed || !is_within(&path, confined),
                    "{} names {path}, which belongs in {folders:?}",
                    module.name
                );
            }
        }
    }
}

#[test]
fn all_sql_is_in_the_store_and_names_its_columns() {
    let mut statements = 0;
    for module in code_modules() {
        for token in module.tokens() {
            let words: Vec<&str> = token.trim_matches('"').split_whitespace().collect();
            if !token.starts_with('"')
                || !matches!(
                    words.first(),
                    Some(&("SELECT" | "INSERT" | "UPDATE" | "DELETE" | "WHERE" | "PRAGMA"))
                )
            {
                continue;
            }
            statements += 1;
            assert!(
                is_within(&module.name, "store"),
                "{} has SQL: {token}",
                module.name
            );
            let has_unnamed_columns = words.windows(2).any(|pair| pair == ["SELECT", "*"])
                || words
                    .windows(3)
                    .any(|three| three[0] == "INTO" && !three[2].starts_with('('));
            assert!(
                !has_unnamed_columns,
                "{} names no columns in {token}",
                module.name
            );
        }
    }
    assert!(statements > 100);
}

#[test]
fn rules_and_views_never_wait() {
    for module in code_modules() {
        if is_within(&module.name, "ledger") || is_within(&module.name, "views") {
            assert!(
                !module.tokens().iter().any(|token| token == "async"),
                "{} is async",
                module.name
            );
        }
    }
}

#[test]
fn only_the_api_has_methods_of_the_client_and_only_the_store_of_a_transaction() {
    for module in code_modules() {
        for item in &module.syntax.items {
            let Item::Impl(block) = item else { continue };
            let folder = match text(&block.self_ty).split('<').next() {
                Some("Client") => "api",
                Some("Tx" | "Sql") => "store",
                _ => continue,
            };
            assert!(
                is_within(&module.name, folder),
                "{} has methods of {}",
                module.name,
                text(&block.self_ty)
            );
        }
    }
}

#[test]
fn every_async_method_of_the_client_boxes_its_future() {
    let mut methods = 0;
    for module in code_modules() {
        for item in &module.syntax.items {
            let Item::Impl(block) = item else { continue };
            for item in block
                .items
                .iter()
                .filter(|_| text(&block.self_ty) == "Client")
            {
                let ImplItem::Fn(method) = item else { continue };
                if method.sig.asyncness.is_none() {
                    continue;
                }
                let name = &method.sig.ident;
                assert!(
                    matches!(method.vis, Visibility::Public(_)),
                    "{name} is private; make it a flow"
                );
                let has_boxing_function = method.block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(Item::Fn(inner)) if inner.sig.ident == "boxed"));
                assert!(
                    has_boxing_function && text(&method.block).matches(". await").count() == 1,
                    "{name} should await only an inner `boxed`"
                );
                methods += 1;
            }
        }
    }
    assert!(methods > 50);
}

#[test]
fn every_module_opens_by_saying_what_it_does() {
    for module in modules() {
        assert!(
            module
                .syntax
                .attrs
                .iter()
                .any(|attribute| attribute.path().is_ident("doc")),
            "{} has no opening comment",
            module.name
        );
    }
}
