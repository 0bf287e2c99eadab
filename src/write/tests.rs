use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

/// A checkout with `a` and `b`, and a change to both.
fn two_files() -> (TempDir, Checkout, Vec<FileChange>, Vec<Entry>) {
    let folder = tempfile::tempdir().unwrap();
    let change = |name: &str| {
        fs::write(folder.path().join(name), "old").unwrap();
        let entry = Entry { file: name.into(), digest: Some(digest("old")) };
        (FileChange { file: name.into(), before: Some("old".into()), after: "new".into() }, entry)
    };
    let (changes, entries) = ["a", "b"].into_iter().map(change).unzip();
    let checkout = Checkout::open(folder.path()).unwrap();
    (folder, checkout, changes, entries)
}

/// Every file, hidden ones too, as `name=contents`.
fn listing(folder: &TempDir) -> String {
    let show = |entry: fs::DirEntry| {
        format!("{}={}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap())
    };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(show).collect();
    files.sort();
    files.join(" ")
}

#[test]
fn a_mode_survives_and_nothing_is_left_behind() {
    let (folder, checkout, changes, _) = two_files();
    fs::set_permissions(folder.path().join("a"), fs::Permissions::from_mode(0o750)).unwrap();
    Writer::lock(&checkout).unwrap().write(&changes).unwrap();
    assert_eq!(listing(&folder), "a=new b=new");
    assert_eq!(fs::metadata(folder.path().join("a")).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn one_file_that_is_read_only_or_has_changed_stops_them_all() {
    let (folder, checkout, changes, _) = two_files();
    let (writer, b) = (Writer::lock(&checkout).unwrap(), folder.path().join("b"));
    fs::write(&b, "theirs").unwrap();
    assert!(writer.write(&changes).unwrap_err().to_string().contains("b has changed"));
    fs::set_permissions(&b, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(writer.write(&changes).unwrap_err().to_string().contains("b: it is read-only"));
    assert_eq!(listing(&folder), "a=old b=theirs");
}

#[test]
fn a_kill_before_the_commit_is_undone() {
    let (folder, checkout, changes, entries) = two_files();
    let writer = Writer::lock(&checkout).unwrap();
    writer.stage(&changes, &entries).unwrap();
    fs::rename(folder.path().join(COMMITTED), folder.path().join(STAGING)).unwrap();
    assert!(writer.recover().unwrap().unwrap().starts_with("undid"));
    assert_eq!(listing(&folder), "a=old b=old");
}

#[test]
fn a_kill_between_two_renames_is_finished() {
    let (folder, checkout, changes, entries) = two_files();
    let writer = Writer::lock(&checkout).unwrap();
    writer.stage(&changes, &entries).unwrap();
    fs::rename(writer.staged("a".as_ref()), folder.path().join("a")).unwrap();
    assert!(is_interrupted(&checkout));
    assert!(writer.recover().unwrap().unwrap().starts_with("finished"));
    assert_eq!(listing(&folder), "a=new b=new");
}

#[test]
fn finishing_does_not_overwrite_later_work() {
    let (folder, checkout, changes, entries) = two_files();
    let writer = Writer::lock(&checkout).unwrap();
    writer.stage(&changes, &entries).unwrap();
    fs::write(folder.path().join("b"), "theirs").unwrap();
    assert!(writer.recover().unwrap_err().to_string().contains("b: it has changed since"));
    assert_eq!(fs::read_to_string(folder.path().join("b")).unwrap(), "theirs");
}

#[test]
fn only_one_run_writes_at_a_time() {
    let (_folder, checkout, ..) = two_files();
    let _first = Writer::lock(&checkout).unwrap();
    assert!(Writer::lock(&checkout).is_err());
}
