//! Keeps the files in `schemas/` equal to the types that they describe.

use std::{env, fs, path::Path};

use schemars::{Schema, schema_for};

use crate::config::Config;

#[track_caller]
pub(crate) fn assert_published(name: &str, schema: &Schema) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas").join(name);
    let text = serde_json::to_string_pretty(schema).unwrap() + "\n";
    if env::var_os("UPDATE_SCHEMAS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == text, "run with UPDATE_SCHEMAS=1");
}

#[test]
fn the_published_schema_is_that_of_the_config() {
    let mut schema = schema_for!(Config);
    schema.insert("title".into(), "plimsoll.yaml".into());
    schema.insert("required".into(), vec!["version"].into());
    assert_published("config.schema.json", &schema);
}
