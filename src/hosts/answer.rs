//! What a hook prints for its host to read.

use serde_json::{Value, json};

use super::Dialect;

/// `None` for the hosts that show their model the hook's stderr.
pub fn denial(dialect: Dialect, reason: &str) -> Option<Value> {
    match dialect {
        Dialect::Copilot => Some(json!({
            "decision": "block", "reason": reason,
            "permissionDecision": "deny", "permissionDecisionReason": reason,
        })),
        Dialect::Cursor => {
            Some(json!({"permission": "deny", "agent_message": reason, "user_message": reason}))
        }
        Dialect::Claude | Dialect::Codex | Dialect::Gemini => None,
    }
}

/// Text for the model's context, at `event`: a start, or the end of a tool call.
pub fn context(dialect: Dialect, event: Option<&str>, text: &str) -> Value {
    match dialect {
        Dialect::Copilot => json!({"additionalContext": text}),
        Dialect::Cursor => json!({"additional_context": text}),
        Dialect::Claude | Dialect::Codex | Dialect::Gemini => {
            let event = event.unwrap_or("SessionStart");
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
        }
    }
}

/// Keeps an agent from stopping.
pub fn back_to_work(dialect: Dialect, reason: &str) -> Value {
    match dialect {
        Dialect::Cursor => json!({"followup_message": reason}),
        _ => json!({"decision": "block", "reason": reason}),
    }
}
