//! A configuration in several files.

use usher_core::config::{Config, SourceFile, Sources};

const BACKEND: &str = "\n[backends.ops]\nkind = 'http'\nurl = 'https://example.org'\n";

/// A line `---` ends a file. The first is the main one, and a pattern matches each name that starts as it does.
pub fn an_included_file_adds_only_commands(text: &str) {
    let file = |(number, text): (usize, &str)| {
        let name = format!("teams/{number}.toml");
        let text = if number == 0 { format!("{text}{BACKEND}") } else { text.to_owned() };
        SourceFile { path: name.clone(), name, text }
    };
    let files: Vec<_> = text.split("\n---\n").enumerate().map(file).collect();
    let sources = Sources::gather(files[0].clone(), |pattern| match pattern.split('*').next() {
        None | Some("") => Err("it names no folder".into()),
        Some(start) => Ok(files.iter().filter(|file| file.name.starts_with(start)).cloned().collect()),
    });
    let problems = match Config::check_sources(&sources) {
        Ok((config, warnings)) => {
            assert!(Config::load_sources(&sources).is_ok());
            // A role or a trigger of the main file may need an included command.
            if let Ok(alone) = Config::load_sources(&Sources::gather(files[0].clone(), |_| Ok(Vec::new()))) {
                assert!(config.backends.keys().eq(alone.backends.keys()));
                assert!(config.clients.keys().eq(alone.clients.keys()));
                assert!(config.triggers.keys().eq(alone.triggers.keys()));
            }
            warnings
        }
        Err(errors) => errors,
    };
    for problem in problems {
        let text = &files.iter().find(|file| file.path == problem.file).expect("it names no file").text;
        assert!(text.get(problem.span.clone()).is_some(), "{problem}");
        assert!((1..=text.split('\n').count()).contains(&problem.line), "{problem}");
    }
}
