//! The rules of `docs/internals/architecture.md` that the compiler does not enforce.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn rust_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Each match of `pattern` in the product's code below `folder`, apart from the `exempt` folders of
/// `src`.
fn occurrences(folder: &str, exempt: &[&str], pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let mut found = Vec::new();
    for file in rust_files(&source(folder)) {
        if exempt.iter().any(|folder| file.starts_with(source(folder))) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        for hit in pattern.find_iter(code) {
            found.push(format!("{}: {}", file.display(), hit.as_str()));
        }
    }
    found
}

#[test]
fn a_module_uses_only_those_declared_above_it() {
    let declaration = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    for (root, folder, path) in [
        ("lib.rs", "", "crate"),
        ("tracker/mod.rs", "tracker/", "crate::tracker"),
    ] {
        let text = fs::read_to_string(source(root)).unwrap();
        let mut modules: Vec<&str> = declaration
            .captures_iter(&text)
            .map(|found| found.get(1).unwrap().as_str())
            .collect();
        modules.dedup();
        assert!(modules.len() > 5);
        for (place, module) in modules[..modules.len() - 1].iter().enumerate() {
            let later = format!(r"{path}::({})\b", modules[place + 1..].join("|"));
            assert_eq!(
                occurrences(&format!("{folder}{module}"), &[], &later),
                [""; 0]
            );
        }
    }
}

#[test]
fn only_the_engine_gives_its_types_methods() {
    let block = r"(?m)^impl(<[^>]*>)? (Tx|View|Tracker)\b";
    assert!(!occurrences("tracker/engine", &[], block).is_empty());
    assert_eq!(occurrences("", &["tracker/engine"], block), [""; 0]);
}

#[test]
fn a_stored_field_is_named_by_a_string_only_where_records_are_defined_merged_or_exchanged() {
    let access = r#"record(\(\)|_mut\(\))?\s*\.(get|text|flag|time|init|put|set|set_text|set_flag|clear)\(\s*""#;
    assert!(!occurrences("model", &[], access).is_empty());
    let exempt = ["model", "merge", "jsonl", "simulation", "fuzzing"];
    assert_eq!(occurrences("", &exempt, access), [""; 0]);
}
