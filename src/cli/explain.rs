//! `git msd explain`

use anyhow::Result;
use owo_colors::OwoColorize;
use serde_json::json;

use super::{Context, Output};
use crate::capability::Capability;
use crate::guard;
use crate::report::escape::terminal;
use crate::report::{Answer, Code, Finding};
use crate::worktree::Caller;

/// Show your role and why you have it, or what a shell line needs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git msd explain --role executor --command 'git -C . reset --hard'"
)]
pub struct Args {
    /// Judge this shell line as `guard` would, without running it; exit 1 if it is denied
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    command: Option<String>,
    /// Answer as for a host's agent of this type
    #[arg(long, value_name = "TYPE")]
    agent_type: Option<String>,
    /// List every finding code with its meaning
    #[arg(long, conflicts_with_all = ["command", "agent_type"])]
    codes: bool,
}

impl Args {
    pub fn run(&self, context: &Context) -> Result<Output> {
        if self.codes {
            return Ok(codes());
        }
        let mut session = context.session()?;
        session.around.narrowing.agent_type = self.agent_type.clone();
        let caller = session.caller()?;
        let (role, capabilities) = (&caller.authority.role, caller.authority.capabilities);
        let mut output = Output {
            text: describe(&caller),
            fields: json!({"role": role, "capabilities": capabilities}),
            ..Output::default()
        };
        let Some(line) = &self.command else { return Ok(output) };
        let assessment = guard::assess(&session, &caller, line).or_else(|error| {
            let refusals = if caller.policy.is_unrestricted(&caller.authority) {
                Vec::new()
            } else {
                Finding::all_of(&error)
            };
            error
                .is::<Finding>()
                .then_some(guard::Assessment { needs: Capability::Unknown.into(), refusals })
                .ok_or(error)
        })?;
        let allowed = assessment.refusals.is_empty();
        output.text += &format!(
            "needs:   {}\nallowed: {}\n",
            assessment.needs,
            if allowed { "yes" } else { "no" }
        );
        output.fields["allowed"] = json!(allowed);
        output.fields["needs"] = json!(assessment.needs.without(Capability::Outside));
        output.fields["outside"] = json!(assessment.needs.has(Capability::Outside));
        Ok(Output {
            findings: assessment.refusals,
            answer: Some(if allowed { Answer::Yes } else { Answer::No }),
            ..output
        })
    }
}

fn describe(caller: &Caller) -> String {
    let mut text = format!("role:    {}\n", terminal(&caller.authority.role).bold());
    for (role, reason) in &caller.authority.roles {
        text += &format!("because: {}\n", terminal(format!("{role}, since {reason}")));
    }
    let policy = match (&caller.policy.home, &caller.policy.branch) {
        (None, _) => "built in".to_owned(),
        (Some(home), Some(branch)) => format!("{}/, as committed on {branch}", home.path),
        (Some(home), None) => format!("{}/, in this checkout", home.path),
    };
    text + &format!("policy:  {}\nmay:     {}\n", terminal(policy), caller.authority.capabilities)
}

fn codes() -> Output {
    let exit = |code: &Code| if code.answer() == Answer::No { 1 } else { 2 };
    let each = |line: &dyn Fn(&Code) -> String| Code::ALL.iter().map(line).collect::<String>();
    let text = each(&|code| format!("{:<20} {}\n", code.name(), code.meaning()));
    let rows =
        each(&|code| format!("| `{}` | {} | {} |\n", code.name(), exit(code), code.meaning()));
    let codes: Vec<_> = Code::ALL
        .iter()
        .map(|code| json!({"code": code.name(), "exit": exit(code), "meaning": code.meaning()}))
        .collect();
    Output {
        text,
        markdown: format!("| Code | Exit | Meaning |\n|---|---|---|\n{rows}"),
        fields: json!({"codes": codes}),
        ..Output::default()
    }
}
