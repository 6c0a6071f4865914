//! The page's files, which are part of the binary. They hold no secret, so they need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use regex::Regex;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const STYLES: &[(&str, &str)] = &files![
    "base.css",
    "board.css",
    "needs.css",
    "panel.css",
    "dialogs.css",
    "tasks.css"
];
const MODULES: &[(&str, &str)] = &files![
    "api.js",
    "approvals.js",
    "changes.js",
    "chip.js",
    "columns.js",
    "confirm.js",
    "dom.js",
    "earlier.js",
    "feed.js",
    "finish-preview.js",
    "finish.js",
    "format.js",
    "loops.js",
    "main.js",
    "move.js",
    "needs.js",
    "output.js",
    "panel.js",
    "prd-dialog.js",
    "prose.js",
    "ralph-dialog.js",
    "report.js",
    "settings.js",
    "settle.js",
    "state.js",
    "steering.js",
    "story-form.js",
    "task-form.js",
    "timeline.js",
    "toast.js",
    "work.js"
];

pub fn routes() -> Router {
    let files = [
        ("/", "text/html", include_str!("page/index.html").to_owned()),
        (
            "/style.css",
            "text/css",
            STYLES.iter().map(|(_, text)| *text).collect(),
        ),
        ("/main.js", "text/javascript", join(MODULES, "main.js")),
        (
            "/icon.svg",
            "image/svg+xml",
            include_str!("page/icon.svg").to_owned(),
        ),
    ];
    files
        .into_iter()
        .fold(Router::new(), |router, (path, kind, text)| {
            router.route(
                path,
                get(([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)),
            )
        })
}

/// Joins a module and all that it imports into one script, because a request for each module would
/// be most of the page's loading time. Each module keeps its own scope. The modules may use only
/// named imports and exported declarations, and may form no cycle.
fn join(modules: &[(&str, &str)], entry: &str) -> String {
    let [import, export] = [
        r"^import (\{[\w\s,]+\}) from '\./([\w.-]+)';",
        r"^export ((?:async )?(?:function|const) (\w+))",
    ]
    .map(|pattern| Regex::new(&format!("(?m-u){pattern}")).expect("the pattern is valid"));
    let mut script = "const modules = {};\n".to_owned();
    let (mut waiting, mut joined) = (vec![entry], Vec::new());
    while let Some(&name) = waiting.last() {
        let (_, text) = modules
            .iter()
            .find(|(known, _)| *known == name)
            .expect("every module is listed");
        let mut needed = import
            .captures_iter(text)
            .filter_map(|found| Some(found.get(2)?.as_str()));
        if let Some(first) = needed.find(|other| !joined.contains(other)) {
            assert!(
                !waiting.contains(&first),
                "{name} and {first} import each other"
            );
            waiting.push(first);
            continue;
        }
        let names: Vec<String> = export
            .captures_iter(text)
            .map(|found| found[2].to_owned())
            .collect();
        let body = import.replace_all(text, "const $1 = modules['$2'];");
        let body = export.replace_all(&body, "$1");
        script.extend([
            "modules['",
            name,
            "'] = (() => {\n",
            &body,
            "return { ",
            &names.join(", "),
            " };\n})();\n",
        ]);
        joined.extend(waiting.pop());
    }
    script
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_comes_once_and_before_those_that_import_it() {
        let modules = [
            (
                "a.js",
                "import { b } from './b.js';\nimport {\n  c,\n} from './c.js';\n",
            ),
            (
                "b.js",
                "import { c } from './c.js';\nexport async function b() {}\n",
            ),
            ("c.js", "export const c = 1;\n"),
        ];
        let expected = "const modules = {};
modules['c.js'] = (() => {\nconst c = 1;\nreturn { c };\n})();
modules['b.js'] = (() => {\nconst { c } = modules['c.js'];\nasync function b() {}\nreturn { b };\n})();
modules['a.js'] = (() => {\nconst { b } = modules['b.js'];\nconst {\n  c,\n} = modules['c.js'];\nreturn {  };\n})();\n";
        assert_eq!(join(&modules, "a.js"), expected);
    }

    #[test]
    fn the_page_uses_no_other_form_of_import_or_export() {
        let script = join(MODULES, "main.js");
        assert_eq!(
            script
                .lines()
                .find(|line| line.starts_with("import") || line.starts_with("export")),
            None
        );
    }
}
