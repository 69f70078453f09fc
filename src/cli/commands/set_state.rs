use super::prelude::*;
use crate::tracker::edit::states::{self, StateRequest};

pub const EXAMPLE: &str = "set-state app-a1b2 health=failing --reason \"The disk is full\"";

/// Replace a bead's label DIMENSION:VALUE, and record the change as an event below it
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[arg(value_name = "DIMENSION=VALUE")]
    state: String,
    /// Why it changed
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(Args { id, state, reason }: Args, context: &Context<'_>) -> Result<Report> {
    let (dimension, value) = flags::key_value(&state)?;
    let request = StateRequest {
        id,
        dimension,
        value,
        reason,
    };
    let change = context.write(|tx| states::set_state(tx, &request))?;
    let (dimension, value) = (request.dimension, request.value.trim());
    Ok(Report::done(
        json!({
            "issue_id": change.id, "dimension": dimension, "value": value, "old_value": change.old_value,
            "new_value": value, "event_id": change.event_id, "changed": change.event_id.is_some(),
        }),
        [format!("Set {dimension} = {value} on {}", change.id)],
    ))
}
