//! Each function links only the parts that it uses.

use std::process::Command;

use crate::stack::BINARIES;

/// As a symbol spells a module's path, with the length of the module's name before it.
const PARTS: [(&str, &str); 8] = [
    ("ingest", "usher_adapters6ingest"),
    ("driver", "usher_adapters6driver"),
    ("models", "usher_adapters5model6remote"),
    ("executing machine", "Execution4step"),
    ("backends", "usher_adapters7backend"),
    ("MCP client", "streamable_http_client"),
    ("charts", "11usher_chart"),
    ("labelled cases", "usher_eval5cases"),
];

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no symbols")]
fn a_function_links_only_what_it_uses() {
    let linked = BINARIES.map(|(function, binary)| {
        let has = |symbol| {
            Command::new("grep").env("LC_ALL", "C").args(["-qaF", symbol, binary]).status().unwrap().success()
        };
        let parts: Vec<_> = PARTS.iter().filter(|(_, symbol)| has(symbol)).map(|(part, _)| *part).collect();
        format!("{function}: {}", parts.join(", "))
    });
    assert_eq!(
        linked,
        [
            "Ingest: ingest",
            "Route: driver, models",
            "Verify: driver, models",
            "Execute: driver, executing machine, backends, MCP client, charts",
            "Replay: models",
        ]
    );
}
