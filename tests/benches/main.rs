//! Every speed, memory and cost figure of docs/performance.md. Arguments pick subjects by name.

mod alerts;
mod bolt;
mod chart;
mod cost;
mod deployed;
mod features;
mod files;
mod functions;
mod growth;
mod inputs;
mod kubernetes;
mod load;
mod measure;
mod outside;
mod project;
mod redaction;
mod surfaces;
mod teams;
mod tls;

use futures::FutureExt;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let subjects = [
        ("surfaces", surfaces::run().boxed_local()),
        ("features", features::run().boxed_local()),
        ("teams", teams::run().boxed_local()),
        ("alerts", alerts::run().boxed_local()),
        ("thread", growth::thread().boxed_local()),
        ("roles", growth::roles().boxed_local()),
        ("chart", chart::run().boxed_local()),
        ("redaction", redaction::run().boxed_local()),
        ("kubernetes", kubernetes::run().boxed_local()),
        ("audit", files::audit().boxed_local()),
        ("import", files::import().boxed_local()),
        ("eval", files::eval().boxed_local()),
        ("replay", files::replay().boxed_local()),
        ("load", load::minute().boxed_local()),
        ("soak", load::soak().boxed_local()),
        ("deployed", deployed::run().boxed_local()),
        ("cost", cost::run().boxed_local()),
        ("functions", functions::run().boxed_local()),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<_> = subjects.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no subject `{unknown}`. Choose from {}.", names.join(", "));
        std::process::exit(2);
    }
    project::build_binaries();
    for (name, subject) in subjects {
        // The soak takes ten minutes, so it runs only when it is named.
        if (wanted.is_empty() && name != "soak") || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}");
            subject.await;
        }
    }
}
