//! What agent hosts tell their hooks, and the answers that each understands.

use anyhow::Result;
use serde_json::{Value, json};

use crate::tracker::engine::Tracker;

/// Marks that the last stop was turned back, for a host that does not say so.
const TURNED_BACK: &str = "turned-back";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Host {
    /// Also Codex and Gemini CLI
    #[default]
    Claude,
    Cursor,
    Copilot,
}

pub struct HookEvent {
    host: Host,
    input: Value,
}

impl HookEvent {
    pub fn new(host: Host, input: &str) -> HookEvent {
        HookEvent {
            host,
            input: serde_json::from_str(input).unwrap_or_default(),
        }
    }

    /// The agent's session, by the id that its commands have in their environment.
    pub fn session(&self) -> Option<String> {
        Some(self.input["session_id"].as_str()?.to_owned())
    }

    /// Whether the agent must be let go: it was turned back just before, so that asking again would
    /// be a loop, or a person has stopped it.
    pub fn must_stop(&self, tracker: &Tracker) -> Result<bool> {
        let input = &self.input;
        Ok(match (self.host, input["stop_hook_active"].as_bool()) {
            (_, Some(again)) => again,
            (Host::Claude, None) => false,
            (Host::Cursor, None) => {
                input["loop_count"].as_u64() > Some(0) || input["status"] == "aborted"
            }
            (Host::Copilot, None) => {
                std::fs::remove_file(tracker.local().path(&mark(tracker)?)).is_ok()
            }
        })
    }

    /// The answer that sends the agent back to work.
    pub fn turn_back(&self, tracker: &Tracker, reason: &str) -> Result<Value> {
        if self.host == Host::Copilot && self.input["stop_hook_active"].is_null() {
            tracker.local().write(&mark(tracker)?, "1")?;
        }
        Ok(match self.host {
            Host::Cursor => json!({"followup_message": reason}),
            Host::Claude | Host::Copilot => json!({"decision": "block", "reason": reason}),
        })
    }

    /// The answer that adds to what the agent knows.
    pub fn add_context(&self, event: &str, text: &str) -> Value {
        match self.host {
            Host::Claude => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
            Host::Cursor => json!({"additional_context": text}),
            Host::Copilot => json!({"additionalContext": text}),
        }
    }
}

fn mark(tracker: &Tracker) -> Result<String> {
    Ok(format!("{TURNED_BACK}-{}", tracker.holder()?.place))
}
