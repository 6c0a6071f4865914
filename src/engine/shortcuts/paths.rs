//! What a file is for, as far as its path tells.

use crate::engine::commits;
use crate::engine::shortcuts::languages;
use crate::engine::shortcuts::pattern::patterns;
use crate::text::path::file_name;

patterns! {
    /// Ralph's own files, other people's code, built files, and the inputs of tests.
    FOREIGN = r"(?:^|/)(?:Ralph|\.ralph|vendor|third_party|dist|testdata|_*fixtures_*)/|\.min\.js$";
    TEST_FOLDER = r"(?:^|/)(?:tests?|specs?|__tests__|__mocks__|e2e)/";
    /// Code that runs before every test.
    TEST_SETUP = r"(?:^|/)(?:conftest\.py|(?:site|user)customize\.py|(?:spec|test|rails)_helper\.rb"
        r"|(?:jest|vitest|test)[.-]setup\.\w+|setupTests\.\w+|tests?/(?:setup\.\w+|__init__\.py))$";
    /// Code that is neither the product nor its tests.
    SAMPLE = r"(?:^|/)(?:examples?|docs?|bench\w*|samples?|testing|mocks?|testutils?)/";
    SETTINGS = r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|\.coveragerc"
        r"|(?:jest|vitest|vite|playwright|ava|karma)\.conf(?:ig)?\.\w+|\.mocharc\.\w+|\.nycrc"
        r"|package\.json|Cargo\.toml|nextest\.toml|pom\.xml|build\.gradle(?:\.kts)?|\.rspec"
        r"|conftest\.py|spec_helper\.rb)$";
    WORKFLOW = r"(?:^|/)(?:\.github/workflows/[^/]+|\.gitlab-ci|\.circleci/config|\.travis)\.ya?ml$";
    SCRIPT = r"\.(?:sh|bash|mk)$|(?:^|/)(?:(?:GNU)?[Mm]akefile|[Jj]ustfile|(?:scripts?|\.?ci)/[^./]+)$";
}

/// The file's name without its ending, and without what marks a file of tests: `cart` for cart.js,
/// cart.test.js, `test_cart.py` and `cart_spec.rb`.
pub fn subject(path: &str) -> &str {
    let stem = file_name(path).split('.').next().unwrap_or_default();
    let mut endings = ["_test", "_spec", "Test"].iter();
    let bare = endings.find_map(|ending| stem.strip_suffix(ending));
    bare.or(stem.strip_prefix("test_")).unwrap_or(stem)
}

pub fn is_foreign(path: &str) -> bool {
    FOREIGN.is_in(path) || commits::dependency_folder(path).is_some()
}

/// Whether the usual test runners collect a file of this name.
pub fn is_named_as_test(path: &str) -> bool {
    languages::of(path).is_some_and(|language| language.test_file.is_in(file_name(path)))
}

/// Whether the file is code that holds tests or serves them.
pub fn is_test_code(path: &str) -> bool {
    is_named_as_test(path)
        || languages::of(path).is_some() && (TEST_FOLDER.is_in(path) || is_test_setup(path))
}

pub fn is_test_setup(path: &str) -> bool {
    TEST_SETUP.is_in(path)
}

pub fn is_sample(path: &str) -> bool {
    SAMPLE.is_in(path)
}

/// Whether the file can say which tests run.
pub fn is_settings(path: &str) -> bool {
    SETTINGS.is_in(path)
}

pub fn is_workflow(path: &str) -> bool {
    WORKFLOW.is_in(path)
}

/// Whether the file holds shell commands.
pub fn is_script(path: &str) -> bool {
    SCRIPT.is_in(path) || is_workflow(path)
}
