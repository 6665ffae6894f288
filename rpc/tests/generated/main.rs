//! The OpenRPC document and the TypeScript types are those of today's code.
//!
//! After changing a method or an object, write them again:
//!
//! `HEIRLOOM_REWRITE=1 cargo test --workspace --test generated`

mod typescript;

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn document() -> Value {
    serde_json::to_value(heirloom_rpc::discover().unwrap()).unwrap()
}

fn assert_current(file: &str, generated: &str) {
    let path = root().join(file);
    if env::var_os("HEIRLOOM_REWRITE").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "{file} is stale; run `HEIRLOOM_REWRITE=1 cargo test --workspace --test generated`"
    );
}

#[test]
fn the_openrpc_document_is_current() {
    assert_current("docs/openrpc.json", &format!("{:#}\n", document()));
}

#[test]
fn the_typescript_types_are_current() {
    assert_current("web/js/rpc.d.ts", &typescript::declarations(&document()));
}

#[test]
fn every_method_has_a_name_of_its_own_and_a_summary_and_takes_no_sequence() {
    let document = document();
    let mut names = HashSet::new();
    for method in document["methods"].as_array().unwrap() {
        assert!(names.insert(method["name"].as_str().unwrap()), "{method}");
        assert!(
            method["summary"].as_str().unwrap().ends_with('.'),
            "{method}"
        );
        assert!(!method["params"].to_string().contains("seq\""), "{method}");
    }
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources(&path));
        } else {
            files.push(path);
        }
    }
    files
}

/// Clippy cannot check this, because the schemas' derive macro uses both.
#[test]
fn no_product_code_builds_json_by_hand() {
    let files = ["cli/src", "rpc/src"]
        .map(|folder| sources(&root().join(folder)))
        .concat();
    assert!(files.len() > 50);
    for path in files {
        let source = fs::read_to_string(&path).unwrap();
        let product = source.split("#[cfg(test)]").next().unwrap();
        for statement in product.split(';') {
            let mut words =
                statement.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let names_a_value = statement.contains("serde_json::")
                && words.any(|word| ["Value", "Map", "to_value"].contains(&word));
            assert!(
                !statement.contains("json!") && !names_a_value,
                "{} builds JSON by hand; give it a type:{statement}",
                path.display()
            );
        }
    }
}
