//! `infra/bundle`, which `sam build` runs.
#![cfg(unix)]

use std::process::Command;

/// What the script says of a binary with this machine and these symbol versions, and whether it copied it.
fn bundle(machine: u8, versions: &str) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    let binary = [b"\x7fELF".as_slice(), &[0; 14], &[machine, 0], versions.as_bytes()].concat();
    std::fs::write(folder.path().join("function"), binary).unwrap();
    let mut script = Command::new("bash");
    script.args([concat!(env!("CARGO_MANIFEST_DIR"), "/../infra/bundle"), "binary", "function", "out"]);
    let ran = script.current_dir(folder.path()).output().unwrap();
    let is_copied = folder.path().join("out/bootstrap").exists();
    assert_eq!(ran.status.success(), is_copied);
    (String::from_utf8(ran.stderr).unwrap(), is_copied)
}

#[test]
fn only_a_binary_that_lambda_can_start_is_bundled() {
    const X86_64: u8 = 0x3e;
    const ARM64: u8 = 0xb7;
    assert_eq!(bundle(X86_64, "GLIBC_2.4\0GLIBC_2.34\0GLIBC_2.2.5"), (String::new(), true));
    assert_eq!(bundle(X86_64, "static"), (String::new(), true));
    assert!(bundle(X86_64, "GLIBC_2.39\0GLIBC_2.4").0.contains("needs glibc 2.39, and Lambda has 2.34"));
    assert!(bundle(ARM64, "GLIBC_2.17").0.contains("is not a program for x86-64 Linux"));
}
