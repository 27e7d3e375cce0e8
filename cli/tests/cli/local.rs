use crate::folder::Folder;

#[test]
fn an_empty_folder_becomes_a_working_door() {
    let folder = Folder::new();
    assert_eq!(folder.usher(&["init"]).code, 0);
    folder.write("usher.toml", &format!("\u{feff}{}", folder.read("usher.toml").replace('\n', "\r\n")));
    let help = folder.usher(&["run", "help"]);
    assert!(help.out.contains("deploy start <service> --env staging|production"), "{}", help.err);
}
