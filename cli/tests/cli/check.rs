use serde_json::Value;

use crate::folder::Folder;

#[test]
fn check_prints_each_class_or_the_file_line_and_fix() {
    let folder = Folder::new();
    assert!(folder.usher(&["check"]).err.contains("run `usher init`"));
    folder.usher(&["init"]);
    let listing = folder.usher(&["check"]).out.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "repo test exec",
        "repo offboard destructive",
        "deploy start write; destructive when env is production",
    ] {
        assert!(listing.contains(row), "{listing}");
    }

    folder.write("usher.toml", "[door]\nclik_ttl = \"5m\"\n");
    let broken = folder.usher(&["check", "--json"]);
    assert!(
        broken.err.contains("usher.toml:2") && broken.err.contains("did you mean `click_ttl`?"),
        "{}",
        broken.err
    );
    assert_eq!(
        (broken.code, &serde_json::from_str::<Value>(&broken.out).unwrap()["problems"][0]["line"]),
        (2, &2.into())
    );
}

/// A sample fenced as `toml` is a whole file; one fenced as `toml fragment` is only well formed.
#[test]
fn every_sample_in_the_manual_is_valid() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let mut whole_files = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for sample in std::fs::read_to_string(&page).unwrap().split("```toml").skip(1) {
            let (kind, sample) = sample.split("```").next().unwrap().split_once('\n').unwrap();
            let problems = match kind.trim() {
                "fragment" => sample.parse::<toml::Table>().err().map(|error| error.to_string()),
                _ => usher_core::config::Config::check(sample).err().map(|problems| format!("{problems:#?}")),
            };
            assert_eq!(problems, None, "{}:\n{sample}", page.display());
            whole_files += usize::from(kind.is_empty());
        }
    }
    assert!(whole_files > 5);
}
