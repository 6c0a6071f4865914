//! Holds the structure of src/: its layers, its freedom from circles, and its pure modules.
//!
//! The source is parsed, not compiled, so the code of every feature is seen, for Unix and for
//! Windows. Test code is left out. Method calls are not resolved: a file depends only on the paths
//! that it names.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Lit, Meta, Token, UseTree};

const MOST_IMPL_FILES: usize = 3;
const PURE_MODULES: [&str; 3] = ["engine", "prd", "text"];
const IMPURE_NAMES: [&str; 7] = [
    "std::fs",
    "std::env",
    "std::process",
    "fs_err",
    "SystemTime::now",
    "Instant",
    "Local::now",
];

#[test]
fn each_module_uses_only_lower_rows() {
    assert_none(
        Source::layer_breaches,
        "A module may use only the rows below its own in the table in src/lib.rs. Move the item \
         down to a row that both modules may use, or pass it in as an argument.",
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_none(
        Source::circles,
        "These files import each other in a circle. Move what they share into a file that \
         imports none of them.",
    );
}

#[test]
fn no_type_has_methods_in_more_than_three_files() {
    assert_none(
        Source::scattered_types,
        "These types have `impl` blocks in too many files. Keep a type's methods beside it, and \
         make the others functions where they are used.",
    );
}

#[test]
fn pure_modules_do_no_io_and_only_git_runs_git() {
    assert_none(
        Source::misplaced_effects,
        "engine/, prd/ and text/ must be given files, variables and the time as arguments. To run \
         git, call a function in git/.",
    );
}

#[track_caller]
fn assert_none(check: fn(&Source) -> Vec<String>, advice: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |file: &str| std::fs::read_to_string(root.join(file)).ok();
    let mut findings = BTreeSet::new();
    for platform in ["unix", "windows"] {
        findings.extend(check(&Source::load(&read, platform)));
    }
    let findings = Vec::from_iter(findings).join("\n");
    assert!(findings.is_empty(), "{advice}\n\n{findings}\n");
}

/// The segments of a path. A module or an item is identified by its segments below `crate`.
type Segments = Vec<String>;

fn joined(start: &[String], rest: &[String]) -> Segments {
    [start, rest].concat()
}

/// The names that one module defines and imports.
#[derive(Default)]
struct Module {
    children: BTreeSet<String>,
    /// The file that defines each item.
    items: BTreeMap<String, String>,
    /// Each imported name, with its path as written.
    imports: Vec<(String, Segments)>,
    globs: Vec<Segments>,
}

/// A path as it is written in a file.
struct Mention {
    file: String,
    module: Segments,
    path: Segments,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Use,
    /// A `pub use`, which alone makes no circle.
    ReExport,
    /// The type of an inherent `impl` block.
    Impl,
    /// A function that is called with the argument "git".
    CalledWithGit,
}

/// What a path names.
enum Target {
    Module(Segments),
    Item {
        path: Segments,
        file: String,
    },
    /// Something outside the crate, with its imports expanded, or a local variable.
    Other(Segments),
}

/// A crate's modules and the paths that they mention. Files are named from src/, with slashes.
#[derive(Default)]
struct Source {
    /// The rows of the table in lib.rs, top first.
    rows: Vec<Vec<String>>,
    modules: BTreeMap<Segments, Module>,
    mentions: Vec<Mention>,
}

impl Source {
    /// Follows the `mod` lines from lib.rs, so a file that only tests declare is never read.
    fn load(read: &dyn Fn(&str) -> Option<String>, platform: &str) -> Self {
        let mut source = Self {
            rows: rows(&read("lib.rs").expect("there is a lib.rs")),
            ..Self::default()
        };
        let mut reader = Reader {
            source: &mut source,
            read,
            platform,
            file: "lib.rs".to_owned(),
            module: Vec::new(),
        };
        reader.read_file();
        source
    }

    /// Follows a path through imports and re-exports to its definition.
    fn resolve(&self, module: &[String], path: &[String], depth: usize) -> Target {
        let mut target = Target::Module(module.to_vec());
        for (index, name) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            target = match target {
                Target::Module(at) => match self.look_up(&at, name, rest.is_empty(), depth) {
                    Some(found) => found,
                    None => return Target::Other(path[index..].to_vec()),
                },
                Target::Other(start) => return Target::Other(joined(&start, &path[index..])),
                // The rest names a variant or a method of the item.
                item @ Target::Item { .. } => return item,
            };
        }
        target
    }

    /// A function may have the name of a module. The last segment of a path prefers the function,
    /// and any other segment prefers the module.
    fn look_up(&self, at: &[String], name: &str, is_last: bool, depth: usize) -> Option<Target> {
        match name {
            "crate" => return Some(Target::Module(Vec::new())),
            "self" => return Some(Target::Module(at.to_vec())),
            "super" => return Some(Target::Module(at.split_last()?.1.to_vec())),
            // Imports such as `use serde;` refer to themselves.
            _ if depth > 8 => return None,
            _ => {}
        }
        let module = self.modules.get(at)?;
        let path = joined(at, &[name.to_owned()]);
        let mut found = Vec::new();
        if module.children.contains(name) {
            if !is_last {
                return Some(Target::Module(path));
            }
            found.push(Target::Module(path.clone()));
        }
        if let Some(file) = module.items.get(name) {
            let file = file.clone();
            found.push(Target::Item { path, file });
        }
        for (_, import) in module.imports.iter().filter(|(alias, _)| alias == name) {
            if !is_last {
                // `use a::b` imports both the module and the function, if `a` has both.
                let inside = joined(import, &["self".to_owned()]);
                if let module @ Target::Module(_) = self.resolve(at, &inside, depth + 1) {
                    return Some(module);
                }
            }
            found.push(self.resolve(at, import, depth + 1));
        }
        if found.is_empty() {
            for glob in &module.globs {
                if glob[0] != name
                    && let Target::Module(other) = self.resolve(at, glob, depth + 1)
                {
                    found.extend(self.look_up(&other, name, is_last, depth + 1));
                }
            }
        }
        found.into_iter().min_by_key(|target| match target {
            Target::Item { .. } if is_last => 0,
            // Only a type can have a segment after it. `json::read` is not in a function `json`.
            Target::Item { .. } if name.starts_with(char::is_uppercase) => 0,
            Target::Item { .. } => 2,
            _ => 1,
        })
    }

    fn targets(&self) -> impl Iterator<Item = (&Mention, Target)> {
        self.mentions
            .iter()
            .map(|mention| (mention, self.resolve(&mention.module, &mention.path, 0)))
    }

    fn layer_breaches(&self) -> Vec<String> {
        let row = |name: &String| self.rows.iter().position(|row| row.contains(name));
        let modules = &self.modules[&Vec::new()].children;
        let mut findings = BTreeSet::new();
        for name in modules {
            if row(name).is_none() && name != "fuzzing" {
                findings.insert(format!("{name} is in no row: add it to the table"));
            }
        }
        for name in self.rows.iter().flatten() {
            if !modules.contains(name) {
                findings.insert(format!("{name} is no module: remove it from the table"));
            }
        }
        for (mention, target) in self.targets() {
            let path = match target {
                Target::Item { path, .. } => path,
                // A lone name may be a variable that is called like a module.
                Target::Module(path) if mention.path.len() > 1 => path,
                _ => continue,
            };
            if let (Some(user), Some(used)) = (mention.module.first(), path.first())
                && user != used
                && modules.contains(used)
                && let Some(user_row) = row(user)
                && row(used).is_none_or(|used_row| used_row <= user_row)
            {
                findings.insert(format!("src/{} uses {}", mention.file, path.join("::")));
            }
        }
        findings.into_iter().collect()
    }

    /// Describes each group of files that can all reach each other, with the imports that join it.
    fn circles(&self) -> Vec<String> {
        let mut imports: BTreeMap<String, BTreeMap<String, BTreeSet<String>>> = BTreeMap::new();
        for (mention, target) in self.targets() {
            if let Target::Item { mut path, file } = target
                && mention.role != Role::ReExport
                && file != mention.file
            {
                let of_file = imports.entry(mention.file.clone()).or_default();
                of_file.entry(file).or_default().extend(path.pop());
            }
        }
        let reachable = |start| {
            let mut reached = BTreeSet::new();
            let mut waiting = VecDeque::from([start]);
            while let Some(file) = waiting.pop_front() {
                let next = imports.get(file).into_iter().flat_map(BTreeMap::keys);
                waiting.extend(next.filter(|&other| reached.insert(other)));
            }
            reached
        };
        let reach: BTreeMap<&String, BTreeSet<&String>> =
            imports.keys().map(|file| (file, reachable(file))).collect();
        let groups: BTreeSet<Vec<&String>> = reach
            .iter()
            .filter(|(file, reached)| reached.contains(*file))
            .map(|(file, reached)| {
                let leads_back =
                    |other: &&String| reach.get(other).is_some_and(|it| it.contains(file));
                reached.iter().copied().filter(leads_back).collect()
            })
            .collect();
        let describe = |group: &Vec<&String>| {
            let mut lines = vec!["circle:".to_owned()];
            for &file in group {
                for (other, names) in &imports[file] {
                    if group.contains(&other) {
                        let names = names.iter().cloned().collect::<Vec<_>>().join(", ");
                        lines.push(format!("  src/{file} -> src/{other} ({names})"));
                    }
                }
            }
            lines.join("\n")
        };
        groups.iter().map(describe).collect()
    }

    fn scattered_types(&self) -> Vec<String> {
        let mut files: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (mention, target) in self.targets() {
            if let (Role::Impl, Target::Item { path, .. }) = (mention.role, target) {
                let file = format!("src/{}", mention.file);
                files.entry(path.join("::")).or_default().insert(file);
            }
        }
        files
            .into_iter()
            .filter(|(_, files)| files.len() > MOST_IMPL_FILES)
            .map(|(name, files)| format!("{name}: {}", Vec::from_iter(files).join(", ")))
            .collect()
    }

    fn misplaced_effects(&self) -> Vec<String> {
        let mut findings = BTreeSet::new();
        for (mention, target) in self.targets() {
            let Target::Other(path) = target else {
                continue;
            };
            let path = format!("::{}::", path.join("::"));
            let top = mention.module.first().map_or("", String::as_str);
            for name in IMPURE_NAMES {
                if PURE_MODULES.contains(&top) && path.contains(&format!("::{name}::")) {
                    findings.insert(format!("src/{} names {name}", mention.file));
                }
            }
            if mention.role == Role::CalledWithGit
                && path.ends_with("::Command::new::")
                && top != "git"
            {
                findings.insert(format!("src/{} runs git", mention.file));
            }
        }
        findings.into_iter().collect()
    }
}

/// Reads the names before the colon on each line of the `text` block in lib.rs's doc comment.
fn rows(lib: &str) -> Vec<Vec<String>> {
    lib.lines()
        .filter_map(|line| line.strip_prefix("//!"))
        .map(str::trim)
        .skip_while(|line| *line != "```text")
        .skip(1)
        .take_while(|line| *line != "```")
        .map(|line| {
            let (names, _) = line.split_once(':').expect("a row's names end in a colon");
            names.split_whitespace().map(str::to_owned).collect()
        })
        .collect()
}

fn arguments(meta: &Meta) -> Vec<Meta> {
    meta.require_list()
        .and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated))
        .map(Vec::from_iter)
        .unwrap_or_default()
}

/// Whether the attributes have `cfg(test)` or `cfg(all(test, …))`.
fn is_test_only(attributes: &[Attribute]) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        condition.path().is_ident("test")
            || (condition.path().is_ident("all") && arguments(condition).iter().any(needs_test))
    }
    attributes
        .iter()
        .any(|it| it.path().is_ident("cfg") && arguments(&it.meta).iter().any(needs_test))
}

/// The file that `#[cfg_attr(platform, path = "…")]` gives a module.
fn platform_file(attributes: &[Attribute], platform: &str) -> Option<String> {
    attributes
        .iter()
        .find_map(|it| match arguments(&it.meta).as_slice() {
            [condition, Meta::NameValue(path)]
                if condition.path().is_ident(platform) && path.path.is_ident("path") =>
            {
                string_in(&path.value)
            }
            _ => None,
        })
}

fn string_in(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

fn segments(path: &syn::Path) -> Segments {
    path.segments
        .iter()
        .map(|it| it.ident.to_string())
        .collect()
}

/// Walks the syntax of a module and its children, and fills in a [`Source`].
struct Reader<'a> {
    source: &'a mut Source,
    read: &'a dyn Fn(&str) -> Option<String>,
    platform: &'a str,
    file: String,
    module: Segments,
}

impl Reader<'_> {
    fn read_file(&mut self) {
        let file = &self.file;
        let text = (self.read)(file).unwrap_or_else(|| panic!("cannot read src/{file}"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|cause| panic!("src/{file}: {cause}"));
        if !is_test_only(&syntax.attrs) {
            self.read_items(&syntax.items);
        }
    }

    fn read_items(&mut self, items: &[Item]) {
        self.current();
        for item in items {
            if let (attributes, Some(name)) = attributes_and_name(item)
                && !is_test_only(attributes)
            {
                let file = self.file.clone();
                self.current().items.insert(name.to_string(), file);
            }
            self.visit_item(item);
        }
    }

    fn current(&mut self) -> &mut Module {
        self.source.modules.entry(self.module.clone()).or_default()
    }

    fn mention(&mut self, path: Segments, role: Role) {
        self.source.mentions.push(Mention {
            file: self.file.clone(),
            module: self.module.clone(),
            path,
            role,
        });
    }

    /// A `use` inside a function is treated as if it stood at the top of its module.
    fn import(&mut self, start: &[String], tree: &UseTree, role: Role) {
        let (name, alias) = match tree {
            UseTree::Path(path) => {
                return self.import(&joined(start, &[path.ident.to_string()]), &path.tree, role);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(start, tree, role);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.current().globs.push(start.to_vec());
                return self.mention(start.to_vec(), role);
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let mut path = start.to_vec();
        if name != "self" {
            path.push(name.to_string());
        }
        let alias = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.current().imports.push((alias, path.clone()));
        self.mention(path, role);
    }

    /// Finds the paths in the arguments of a macro or an attribute, which `syn` leaves unparsed.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let is_mark =
            |token: &TokenTree, mark| matches!(token, TokenTree::Punct(it) if it.as_char() == mark);
        let mut rest = tokens.as_slice();
        let mut is_member = false;
        while let [token, after @ ..] = rest {
            rest = after;
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(first) if !is_member => {
                    let mut path = vec![first.to_string()];
                    while let [
                        TokenTree::Punct(colon),
                        second,
                        TokenTree::Ident(next),
                        after @ ..,
                    ] = rest
                        && colon.as_char() == ':'
                        && colon.spacing() == Spacing::Joint
                        && is_mark(second, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    let takes_git = matches!(rest, [TokenTree::Group(group), ..]
                        if group.delimiter() == Delimiter::Parenthesis
                            && group.stream().to_string() == "\"git\"");
                    self.mention(
                        path,
                        if takes_git {
                            Role::CalledWithGit
                        } else {
                            Role::Use
                        },
                    );
                }
                _ => {}
            }
            is_member = is_mark(token, '.');
        }
    }
}

/// An item's attributes, and the name that it defines if it is not a module.
fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&syn::Ident>) {
    match item {
        Item::Const(it) => (&it.attrs, Some(&it.ident)),
        Item::Enum(it) => (&it.attrs, Some(&it.ident)),
        Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
        Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
        Item::Static(it) => (&it.attrs, Some(&it.ident)),
        Item::Struct(it) => (&it.attrs, Some(&it.ident)),
        Item::Trait(it) => (&it.attrs, Some(&it.ident)),
        Item::Type(it) => (&it.attrs, Some(&it.ident)),
        Item::Union(it) => (&it.attrs, Some(&it.ident)),
        Item::ForeignMod(it) => (&it.attrs, None),
        Item::Impl(it) => (&it.attrs, None),
        Item::Mod(it) => (&it.attrs, None),
        Item::Use(it) => (&it.attrs, None),
        _ => (&[], None),
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_item(&mut self, item: &'ast Item) {
        if !is_test_only(attributes_and_name(item).0) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &'ast syn::ImplItemFn) {
        if !is_test_only(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        self.current().children.insert(item.ident.to_string());
        self.module.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            self.read_items(items);
        } else {
            let parent = self.file.clone();
            let folder = &parent[..parent.rfind('/').map_or(0, |at| at + 1)];
            let stem = self.module.join("/");
            self.file = match platform_file(&item.attrs, self.platform) {
                Some(name) => format!("{folder}{name}"),
                None if (self.read)(&format!("{stem}.rs")).is_some() => format!("{stem}.rs"),
                None => format!("{stem}/mod.rs"),
            };
            self.read_file();
            self.file = parent;
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &'ast syn::ItemUse) {
        let role = match item.vis {
            syn::Visibility::Inherited => Role::Use,
            _ => Role::ReExport,
        };
        self.import(&[], &item.tree, role);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        if let (None, syn::Type::Path(name)) = (&item.trait_, &*item.self_ty) {
            self.mention(segments(&name.path), Role::Impl);
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_expr_call(&mut self, call: &'ast syn::ExprCall) {
        if let Expr::Path(function) = &*call.func
            && call.args.first().and_then(string_in).as_deref() == Some("git")
        {
            self.mention(segments(&function.path), Role::CalledWithGit);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.mention(segments(path), Role::Use);
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &'ast TokenStream) {
        self.scan(tokens.clone());
    }

    /// `pub(super)` names a module without using it.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}
}

/// Each check is run on a small crate with known faults, so that none can pass by finding nothing.
mod on_a_known_crate {
    use super::Source;

    const LIB: &str = "
//! ```text
//! top side:  two modules in one row
//! git:       runs git
//! engine:    is pure
//! gone:      does not exist
//! ```
mod engine; mod fuzzing; mod git; mod side; mod top; mod unlisted;
#[cfg(test)] mod never_read;";

    const FILES: [(&str, &str); 11] = [
        ("lib.rs", LIB),
        ("fuzzing.rs", "use crate::top::Wide;"),
        ("unlisted.rs", ""),
        (
            "top/mod.rs",
            r#"mod a; mod b; #[cfg_attr(windows, path = "other.rs")] mod c;
               pub use self::a::first; pub use b::Second as Renamed;
               pub struct Wide; impl Wide {}"#,
        ),
        (
            "top/a.rs",
            "use super::{Renamed, Wide}; pub fn first() {} impl Wide {}",
        ),
        (
            "top/b.rs",
            "use crate::top::{self, c}; pub struct Second; impl top::Wide {}
             fn f() { println!(\"{}\", c::third()); }",
        ),
        (
            "top/other.rs",
            "use super::*; pub fn third() { first() } impl Wide {}",
        ),
        (
            "side.rs",
            r#"use std::process::Command as Program;
               fn f() { crate::top::first(); crate::git::run(); Program::new("git"); }
               impl Clone for crate::top::Wide {}"#,
        ),
        (
            "git.rs",
            r#"pub fn run() { std::process::Command::new("git"); }"#,
        ),
        (
            "engine/mod.rs",
            "mod clock; use std::{fs, time::Duration}; fn f() { crate::git::run() }
             #[cfg(all(test, unix))] mod tests { use crate::top::Wide; use std::env; }",
        ),
        (
            "engine/clock.rs",
            "use std::time::SystemTime as Time; fn f() { dbg!(Time::now()); }",
        ),
    ];

    fn source() -> Source {
        let read = |wanted: &str| {
            let (_, text) = FILES.iter().find(|(file, _)| *file == wanted)?;
            Some((*text).to_owned())
        };
        Source::load(&read, "windows")
    }

    #[test]
    fn breaches_are_found() {
        let expected = [
            "gone is no module: remove it from the table",
            "src/engine/mod.rs uses git::run",
            "src/side.rs uses top::Wide",
            "src/side.rs uses top::a::first",
            "unlisted is in no row: add it to the table",
        ];
        assert_eq!(source().layer_breaches(), expected);
    }

    #[test]
    fn a_circle_is_found_through_re_exports_macros_and_globs() {
        let expected = "circle:
  src/top/a.rs -> src/top/b.rs (Second)
  src/top/b.rs -> src/top/other.rs (third)
  src/top/other.rs -> src/top/a.rs (first)";
        assert_eq!(source().circles(), [expected]);
    }

    #[test]
    fn a_scattered_type_is_found() {
        let expected = "top::Wide: src/top/a.rs, src/top/b.rs, src/top/mod.rs, src/top/other.rs";
        assert_eq!(source().scattered_types(), [expected]);
    }

    #[test]
    fn misplaced_effects_are_found() {
        let expected = [
            "src/engine/clock.rs names SystemTime::now",
            "src/engine/mod.rs names std::fs",
            "src/side.rs runs git",
        ];
        assert_eq!(source().misplaced_effects(), expected);
    }
}
