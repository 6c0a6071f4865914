//! Which version of each protected file a loop holds its agent to.

use std::collections::BTreeMap;

/// The SHA-256 of each protected file, by its path.
pub type Seal = BTreeMap<String, String>;

/// The files of the `old` seal that a `new` one has changed or lacks.
pub fn differing(old: &Seal, new: &Seal) -> Vec<String> {
    old.iter()
        .filter(|(name, digest)| new.get(*name) != Some(digest))
        .map(|(name, _)| name.clone())
        .collect()
}

/// The `new` seal, but with the `old` version of each file that `must_stay`.
pub fn carried_over(old: &Seal, mut new: Seal, must_stay: impl Fn(&str) -> bool) -> Seal {
    for name in differing(old, &new)
        .into_iter()
        .filter(|name| must_stay(name))
    {
        new.insert(name.clone(), old[&name].clone());
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seal(files: &[(&str, &str)]) -> Seal {
        files
            .iter()
            .map(|(name, digest)| ((*name).to_owned(), (*digest).to_owned()))
            .collect()
    }

    #[test]
    fn a_changed_or_deleted_file_keeps_its_old_digest_where_it_must() {
        let old = seal(&[
            ("changed", "1"),
            ("deleted", "1"),
            ("edited by a person", "1"),
            ("same", "1"),
        ]);
        let new = seal(&[
            ("added", "2"),
            ("changed", "2"),
            ("edited by a person", "2"),
            ("same", "1"),
        ]);
        let carried = carried_over(&old, new, |name| name != "edited by a person");
        assert_eq!(differing(&old, &carried), ["edited by a person"]);
        assert_eq!(carried["added"], "2");
    }
}
