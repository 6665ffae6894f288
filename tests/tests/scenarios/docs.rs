//! What the docs point at exists.

use std::{
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| {
        if path.is_dir() {
            files(&path, extension)
        } else {
            vec![path]
        }
    });
    found
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect()
}

#[test]
fn every_test_and_file_that_the_auditors_pages_name_exists() {
    let sources = ["tests/tests", "cli/tests", "server/src"]
        .iter()
        .flat_map(|folder| files(&root().join(folder), "rs"));
    let sources: String = sources
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    let is_test = |name: &str| {
        sources.contains(&format!("]\nasync fn {name}()"))
            || sources
                .replace("]\n    fn", "]\nfn")
                .contains(&format!("]\nfn {name}()"))
    };
    let pages = ["threat-model.md", "key-custody.md"]
        .map(|page| fs::read_to_string(root().join("docs").join(page)).unwrap())
        .concat();
    let quoted: Vec<_> = pages
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(|it| !it.contains(char::is_whitespace))
        .collect();
    let (paths, tests): (Vec<&str>, Vec<_>) = quoted
        .into_iter()
        .filter(|it| it.contains(['/', '_']))
        .partition(|it| it.contains('/'));
    assert!(paths.len() > 40 && tests.len() > 40);
    paths
        .iter()
        .for_each(|path| assert!(root().join(path).exists(), "{path}"));
    tests
        .iter()
        .for_each(|name| assert!(is_test(name), "{name}"));
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in files(&root().join("docs"), "md")
        .into_iter()
        .chain([root().join("README.md")])
    {
        for link in fs::read_to_string(&page)
            .unwrap()
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
        {
            assert!(
                page.with_file_name(link).exists(),
                "{link} in {}",
                page.display()
            );
        }
    }
}
