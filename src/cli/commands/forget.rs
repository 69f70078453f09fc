use super::prelude::*;
use crate::tracker::edit::remembering;

pub const EXAMPLE: &str = "forget postgres";

/// Remove a memory
#[derive(clap::Args)]
pub struct Args {
    key: String,
}

pub fn run(Args { key }: Args, context: &Context<'_>) -> Result<Report> {
    match context.write(|tx| remembering::forget(tx, &key))? {
        true => Ok(Report::done(
            json!({"key": key, "deleted": "true"}),
            [format!("Forgot {key}")],
        )),
        false => super::kv::found(&key, None, "memories"),
    }
}
