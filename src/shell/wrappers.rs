//! Programs that run another command.

use super::options::Options;
use super::walk::{Stream, Walker};
use super::word::{self, Word};
use super::{git_line, powershell, writers};
use crate::finding::Result;

/// Names, options, and how many operands of its own stand before the command.
///
/// The option `chdir` moves the command, `command` is a script, and with `inspect` nothing runs.
#[rustfmt::skip]
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("env",      "u|unset= C|chdir= S|split-string= a|argv0= P=", 0),
    ("sudo",     "u|user= g|group= D|chdir= C= h|host= p|prompt= r|role= t|type= T= U= R= l|list|inspect", 0),
    ("doas",     "u= C=", 0),
    ("su runuser", "c|command= u|user= g|group= G= s|shell=", 0),
    ("command",  "v|V|inspect", 0),
    ("exec",     "a=", 0),
    ("builtin nohup setsid chronic unbuffer busybox noglob nocorrect caffeinate winpty", "", 0),
    ("time",     "f|format= o|output=", 0),
    ("timeout gtimeout", "k|kill-after= s|signal=", 1),
    ("nice",     "n|adjustment=", 0),
    ("ionice",   "c|class= n|classdata=", 0),
    ("stdbuf",   "i|input= o|output= e|error=", 0),
    ("chrt taskset chroot faketime", "", 1),
    ("flock",    "w|wait|timeout= E|conflict-exit-code= c|command=", 1),
    ("script",   "c|command=", 1),
    ("strace ltrace", "e= o= p= s= u= E= P=", 0),
    ("unshare",  "w|wd|chdir= R|root= S= G=", 0),
    ("xvfb-run", "s|server-args= n|server-num= f|auth-file= e|error-file=", 0),
    ("npx bunx", "p|package= c|call|command=", 0),
    ("nix-shell", "run|command= p|packages I=", 0),
    ("cross-env dotenv", "e=", 0),
];

/// Tools that run a command after a verb, as in `uv run git status`.
const RUNNERS: &[(&str, &str)] = &[
    ("uv poetry pipenv pdm hatch pixi conda mamba micromamba", "run"),
    ("npm pnpm yarn bundle mise asdf", "exec"),
];

/// Programs for which `git reset` among the arguments is text, or runs on another machine.
const NO_WRAPPERS: &str = "grep egrep fgrep rg ag ack man info help tldr cheat apropos whatis whereis which type hash ls cat \
    head tail less more wc sed awk test [ : true false yes logger say cowsay figlet notify-send mkdir touch rm cp mv tee diff \
    set apt apt-get brew dnf apk pip gh ssh docker podman kubectl cargo go pytest claude codex gemini";

impl Walker<'_> {
    /// Follows `words` into the command that they wrap, if `program` is a wrapper.
    pub fn wrapper(&mut self, program: &str, words: &[Word]) -> Result<()> {
        let args = &words[1..];
        let is = |names: &str| names.split(' ').any(|name| name == program);
        if let Some((_, spec, operand_count)) = WRAPPERS.iter().find(|wrapper| is(wrapper.0)) {
            // These two wrappers run a builtin in the shell itself, so that a `cd` lasts.
            let job = |walker: &mut Self| walker.plain_wrapper(program, spec, *operand_count, args);
            return if is("command builtin") { self.deeper(job) } else { self.subshell(job) };
        }
        if RUNNERS
            .iter()
            .any(|(names, verb)| is(names) && args.first().is_some_and(|arg| arg.text == *verb))
        {
            let dashes = args.iter().position(|arg| arg.text == "--").unwrap_or(0);
            let spec = "with= python= n|name= p|package= directory|chdir= c|command=";
            return self
                .subshell(|walker| walker.plain_wrapper(program, spec, 0, &args[dashes + 1..]));
        }

        match program {
            "xargs" | "gxargs" => self.xargs(args),
            "find" | "gfind" => self.each_found(args, &["-exec", "-execdir", "-ok", "-okdir"]),
            "fd" | "fdfind" => self.each_found(args, &["-x", "-X", "--exec", "--exec-batch"]),
            "watch" => {
                self.inline_script(&word::as_code(&Options::leading("n|interval=", args).operands))
            }
            "parallel" => self.parallel(args),
            "pwsh" | "powershell" | "cmd" => {
                self.subshell(|walker| walker.windows_shell(program, args))
            }
            _ if is(NO_WRAPPERS) => Ok(()),
            // There is no end of wrappers, and a git command among an unknown program's words is meant to run.
            _ => {
                let is_git = |&at: &usize| {
                    args[at].text == "git" && git_line::names_subcommand(&args[at + 1..])
                };
                (0..args.len().min(64))
                    .find(is_git)
                    .map_or(Ok(()), |at| self.run_apart(&args[at..]))
            }
        }
    }

    fn windows_shell(&mut self, program: &str, args: &[Word]) -> Result<()> {
        let place_of = |names: &[&str]| {
            args.iter().position(|arg| names.iter().any(|name| arg.text.eq_ignore_ascii_case(name)))
        };
        let code = match place_of(&["-c", "-command", "/c", "//c", "/k", "//k"]) {
            Some(at) => word::as_code(&args[at + 1..]),
            None if place_of(&["-e", "-ec", "-enc", "-encodedcommand"]).is_some() => {
                "iex $encoded".into()
            }
            None if place_of(&["-f", "-file"]).is_some() => return Ok(()),
            None => word::as_code(&Options::leading("", args).operands),
        };
        if let Some(folder) =
            place_of(&["-wd", "-workingdirectory"]).and_then(|at| args.get(at + 1))
        {
            self.scope.folder = self.path(folder);
        }
        let translate =
            if program == "cmd" { powershell::cmd_as_posix } else { powershell::as_posix };
        self.script(&translate(&code)?)
    }

    fn plain_wrapper(
        &mut self,
        program: &str,
        spec: &'static str,
        operand_count: usize,
        args: &[Word],
    ) -> Result<()> {
        let options = Options::leading(spec, args);
        // What follows `env -S STRING` belongs to the command in the string.
        if let Some(text) = options.value("split-string")
            && let Some(at) = args.iter().position(|arg| arg.text.ends_with(&text.text))
        {
            let spliced = [word::split(&text.text), args[at + 1..].to_vec()].concat();
            self.assign(&args[..at]);
            return self
                .deeper(|walker| walker.plain_wrapper(program, spec, operand_count, &spliced));
        }
        if options.has("inspect") {
            return Ok(());
        }
        if let Some(folder) = options.value("chdir") {
            self.scope.folder = self.path(folder);
        }

        // `su USER -c …` and `flock FILE -c …` take the option after an operand.
        let after_operand = options.operands.get(1..).unwrap_or_default();
        let late = Options::leading(
            spec,
            if operand_count > 0 || program == "su" { after_operand } else { &[] },
        );
        if let Some(code) = options.value("command").or(late.value("command")) {
            return self.script(&code.text);
        }

        let rest = options.operands.get(operand_count..).unwrap_or_default();
        let dashes = rest.iter().take_while(|word| word.text == "-" || word.text == "--").count();
        let rest = &rest[dashes..];
        let assignments = rest.iter().take_while(|word| word.assignment().is_some()).count();
        self.assign(&rest[..assignments]);
        self.command(&rest[assignments..]).map(drop)
    }

    fn xargs(&mut self, args: &[Word]) -> Result<()> {
        const SPEC: &str = "a|arg-file= d|delimiter= E= e|eof? I= J= i|replace? L= l|max-lines? \
                            n|max-args= P|max-procs= s|max-chars= process-slot-var=";
        let options = Options::leading(SPEC, args);
        let named = ["I", "J", "replace"].into_iter().find_map(|name| options.value(name));
        let placeholder =
            named.map(|word| word.text.as_str()).or(options.has("replace").then_some("{}"));
        if options.operands.is_empty() {
            return Ok(());
        }
        let command: Vec<_> = match placeholder.filter(|text| !text.is_empty()) {
            Some(placeholder) => {
                options.operands.iter().map(|word| word.with_hole_for(placeholder)).collect()
            }
            None => options
                .operands
                .iter()
                .cloned()
                .chain([Word { spreads: true, ..Word::hole() }])
                .collect(),
        };

        self.run_apart(&command)
    }

    fn each_found(&mut self, args: &[Word], actions: &[&str]) -> Result<()> {
        let found = writers::searched(args)
            .first()
            .map_or(word::HOLE.to_string(), |start| start.guess.clone());
        for clause in args.split(|arg| arg.text == ";" || arg.text == "+") {
            if let Some(at) = clause.iter().position(|arg| actions.contains(&arg.text.as_str())) {
                let command: Vec<_> = clause[at + 1..]
                    .iter()
                    .map(|word| Word {
                        guess: word.guess.replace("{}", &found),
                        ..word.with_hole_for("{}")
                    })
                    .collect();
                self.run_apart(&command)?;
            }
        }

        Ok(())
    }

    fn parallel(&mut self, args: &[Word]) -> Result<()> {
        let operands = Options::leading("j|jobs= n|max-args= N= a|arg-file= I=", args).operands;
        let mut groups = operands.split(|word| word.text.starts_with(":::"));
        let template = word::as_code(groups.next().unwrap_or_default());
        let hole = word::HOLE.to_string();
        match template.as_str() {
            "" => groups.flatten().try_for_each(|job| self.inline_script(&job.text)),
            placed if placed.contains("{}") => self.inline_script(&placed.replace("{}", &hole)),
            _ => self.inline_script(&format!("{template} {hole}")),
        }
    }

    /// Runs a command in a process of its own, which does not read the wrapper's input.
    pub fn run_apart(&mut self, command: &[Word]) -> Result<()> {
        self.subshell(|walker| {
            walker.scope.input = Stream::Unseen;
            walker.command(command).map(drop)
        })
    }
}
