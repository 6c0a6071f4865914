//! The names of a repository's branches.

use std::path::Path;

use crate::git::command::ask;

pub fn all(root: &Path) -> Vec<String> {
    let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
    let answer = ask(root, &listing).unwrap_or_default().concat();
    answer.lines().map(str::to_owned).collect()
}

/// Whether there is a local branch of exactly this name. A pattern such as `*` is none.
pub fn exists(root: &Path, name: &str) -> bool {
    let name = format!("refs/heads/{name}");
    ask(root, &["show-ref", "--verify", "--quiet", &name]).is_some()
}

/// Whether a branch can have this name, and no command would take the name for an option.
pub fn is_valid_name(root: &Path, name: &str) -> bool {
    !name.starts_with('-')
        && ask(root, &["check-ref-format", &format!("refs/heads/{name}")]).is_some()
}

/// `wanted`, unless another branch keeps git from making it, as `ralph` does for `ralph/shop`.
/// Then the name has dashes for its slashes. The branch may exist already: the same wish gets the
/// same answer again.
pub fn usable_name(root: &Path, wanted: &str) -> String {
    choose(wanted, &all(root))
}

fn choose(wanted: &str, branches: &[String]) -> String {
    // Each branch is a file, so on macOS and Windows `Ralph` is in the way too.
    let is_inside = |inner: &str, outer: &str| {
        let folder = format!("{}/", outer.to_lowercase());
        inner.to_lowercase().starts_with(&folder)
    };
    let is_usable = |name: &str| {
        let clashes = |other: &String| is_inside(name, other) || is_inside(other, name);
        branches.iter().any(|other| other == name) || !branches.iter().any(clashes)
    };
    if is_usable(wanted) {
        return wanted.to_owned();
    }
    let flat = wanted.replace('/', "-");
    let (mut name, mut number) = (flat.clone(), 1);
    while !is_usable(&name) {
        number += 1;
        name = format!("{flat}-{number}");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_steps_aside_only_for_a_branch_in_its_way() {
        for (branches, expected) in [
            ("main ralphy ralph/shopping ralph-shop", "ralph/shop"),
            ("ralph/shop", "ralph/shop"),
            ("ralph", "ralph-shop"),
            ("Ralph", "ralph-shop"),
            ("ralph ralph-shop", "ralph-shop"),
            ("ralph/shop/cart", "ralph-shop"),
            ("ralph ralph-shop/cart", "ralph-shop-2"),
        ] {
            let branches: Vec<String> = branches.split(' ').map(str::to_owned).collect();
            assert_eq!(choose("ralph/shop", &branches), expected, "{branches:?}");
        }
    }
}
