//! Reads a command line far enough to know which programs ran, on what, and in which order. Nothing is run.

use rocectl_model::units::Interval;

use super::prompt::is_known_program;

/// Bounds what loops and braces expand to.
const MOST_EXPANSIONS: usize = 512;
const DEEPEST_NESTING: usize = 4;

/// The first program of a pipeline, without `sudo`, `ssh` and the like.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Invocation {
    /// Without its directory.
    pub program: String,
    pub arguments: Vec<String>,
    /// Whether its output went through another program, so that lines may be missing.
    pub filtered: bool,
    /// Whether its output went to a file and not to the screen.
    pub redirected: bool,
    /// The host given to `ssh`.
    pub host: Option<String>,
    /// `pdsh`, `srun`, `mpirun` or the like.
    pub launcher: Option<String>,
    /// Nanoseconds that the command line slept before it.
    pub slept: i64,
}

impl Invocation {
    pub fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|word| word == argument)
    }

    /// The value of an option, in any of the forms `-i x`, `-ix` and `--interface=x`.
    pub fn option(&self, names: &[&str]) -> Option<&str> {
        self.arguments.iter().enumerate().find_map(|(index, word)| {
            let (name, rest) = names.iter().find_map(|name| Some((name, word.strip_prefix(name)?)))?;
            match rest {
                "" => self.arguments.get(index + 1).map(String::as_str),
                _ => rest.strip_prefix('=').or((name.len() == 2 && name.starts_with('-')).then_some(rest)),
            }
        })
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    /// Nanoseconds, if this is `sleep`.
    pub fn sleep(&self) -> i64 {
        let length = self.operands().next().filter(|_| self.program == "sleep");
        let interval =
            length.and_then(|text| text.parse::<Interval>().or_else(|_| format!("{text}s").parse()).ok());
        interval.and_then(|interval| interval.0.try_into().ok()).unwrap_or(0)
    }
}

pub fn parse_command_line(line: &str) -> Vec<Invocation> {
    let mut invocations = parse_nested(line, 0);
    let mut slept = 0i64;
    for invocation in &mut invocations {
        invocation.slept = slept;
        slept = slept.saturating_add(invocation.sleep());
    }
    invocations
}

#[derive(Debug, Clone, Default)]
struct Pipeline {
    words: Vec<String>,
    filtered: bool,
    redirected: bool,
}

fn parse_nested(line: &str, depth: usize) -> Vec<Invocation> {
    let pipelines = unroll_loops(split(line));
    pipelines.into_iter().flat_map(|pipeline| unwrap(pipeline, depth)).take(MOST_EXPANSIONS).collect()
}

fn split(line: &str) -> Vec<Pipeline> {
    let mut pipelines = Vec::new();
    let mut current = Pipeline::default();
    let mut tokens = tokens(line).into_iter().peekable();
    let mut in_later_stage = false;
    while let Some(token) = tokens.next() {
        match token {
            Token::End => {
                pipelines.push(std::mem::take(&mut current));
                in_later_stage = false;
            }
            Token::Pipe => {
                in_later_stage = true;
                let keeps_lines =
                    |word: &str| ["tee", "cat", "less", "more", "column", "dshbak"].contains(&word);
                current.filtered |= !matches!(tokens.peek(), Some(Token::Word(word)) if keeps_lines(word));
            }
            Token::Redirect { stdout } => {
                current.redirected |= stdout;
                tokens.next_if(|token| matches!(token, Token::Word(_)));
            }
            Token::Word(word) if !in_later_stage => current.words.extend(expand_braces(word)),
            Token::Word(_) => {}
        }
    }
    pipelines.push(current);
    pipelines
}

enum Token {
    Word(String),
    Pipe,
    Redirect { stdout: bool },
    End,
}

fn tokens(line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut word: Option<String> = None;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        let operator = match c {
            '\'' | '"' => {
                word.get_or_insert_default().extend(chars.by_ref().take_while(|&next| next != c));
                continue;
            }
            '\\' => {
                word.get_or_insert_default().extend(chars.next());
                continue;
            }
            '$' if chars.peek() == Some(&'(') => {
                let inner: String = chars.by_ref().take_while(|&next| next != ')').collect();
                word.get_or_insert_default().push_str(&format!("${inner})"));
                continue;
            }
            '#' if word.is_none() => break,
            ' ' | '\t' | '(' | ')' => None,
            '|' if chars.next_if_eq(&'|').is_none() => Some(Token::Pipe),
            '|' | ';' | '&' | '\n' => Some(Token::End),
            '>' | '<' => {
                let is_stderr = word.take_if(|word| word == "2").is_some();
                chars.next_if(|&next| next == '>' || next == '&');
                Some(Token::Redirect { stdout: c == '>' && !is_stderr })
            }
            _ => {
                word.get_or_insert_default().push(c);
                continue;
            }
        };
        tokens.extend(word.take().map(Token::Word).into_iter().chain(operator));
    }
    tokens.extend(word.map(Token::Word));
    tokens
}

/// `cc/{a,b}` and `enable/{0..7}`.
fn expand_braces(word: String) -> Vec<String> {
    let mut words = vec![word];
    for _ in 0..DEEPEST_NESTING {
        words = words
            .into_iter()
            .flat_map(|word| expand_first_brace(&word).unwrap_or_else(|| vec![word]))
            .take(MOST_EXPANSIONS)
            .collect();
    }
    words
}

fn expand_first_brace(word: &str) -> Option<Vec<String>> {
    let (before, rest) = word
        .split_once('{')
        .filter(|(before, _)| !before.ends_with('$') && !word.contains(' ') && word.len() < 4096)?;
    let (list, after) = rest.split_once('}')?;
    let items: Vec<String> = match list.split_once("..") {
        Some((first, last)) => (first.parse::<u32>().ok()?..=last.parse().ok()?)
            .take(MOST_EXPANSIONS)
            .map(|n| n.to_string())
            .collect(),
        None => {
            list.contains(',').then(|| list.split(',').take(MOST_EXPANSIONS).map(str::to_owned).collect())?
        }
    };
    Some(items.iter().map(|item| format!("{before}{item}{after}")).collect())
}

/// Repeats the body of `for x in a b` for each literal value. Other loops keep their variable.
fn unroll_loops(pipelines: Vec<Pipeline>) -> Vec<Pipeline> {
    let mut unrolled = Vec::new();
    let mut pipelines = pipelines.into_iter();
    while let Some(head) = pipelines.next() {
        let is_literal = |value: &String| value.len() < 256 && !value.contains(['$', '*', '?', '`']);
        match &head.words[..] {
            [keyword, variable, _, values @ ..] if keyword == "for" && values.iter().all(is_literal) => {
                let is_body = |pipeline: &Pipeline| pipeline.words.first().is_none_or(|word| word != "done");
                let body: Vec<Pipeline> = pipelines.by_ref().take_while(is_body).collect();
                let passes = values
                    .iter()
                    .flat_map(|value| body.iter().map(move |pipeline| substitute(pipeline, variable, value)));
                unrolled.extend(passes.take(MOST_EXPANSIONS.saturating_sub(unrolled.len())));
            }
            _ => unrolled.push(head),
        }
    }
    unrolled
}

fn substitute(pipeline: &Pipeline, variable: &str, value: &str) -> Pipeline {
    let replace = |word: &String| {
        word.replace(&format!("${{{variable}}}"), value).replace(&format!("${variable}"), value)
    };
    Pipeline { words: pipeline.words.iter().map(replace).collect(), ..*pipeline }
}

const TRANSPARENT: &[&str] =
    &["do", "then", "{", "sudo", "doas", "time", "nohup", "timeout", "watch", "exec", "nice", "stdbuf"];
const LAUNCHERS: &[&str] = &["pdsh", "clush", "srun", "mpirun", "mpiexec", "ansible", "pssh", "parallel-ssh"];

/// Peels off `sudo`, `ssh`, launchers and `sh -c`.
fn unwrap(pipeline: Pipeline, depth: usize) -> Vec<Invocation> {
    let is_preamble = |word: &&String| {
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| super::prompt::is_name(name));
        TRANSPARENT.contains(&word.as_str())
            || is_assignment
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let Some((program, arguments)) =
        pipeline.words[pipeline.words.iter().take_while(is_preamble).count()..].split_first()
    else {
        return Vec::new();
    };
    let whole = Invocation {
        program: program.rsplit('/').next().unwrap_or_default().to_owned(),
        arguments: arguments.to_vec(),
        filtered: pipeline.filtered,
        redirected: pipeline.redirected,
        ..Invocation::default()
    };
    let launcher = LAUNCHERS.contains(&whole.program.as_str()).then(|| whole.program.clone());
    let (host, inner) = match whole.program.as_str() {
        _ if depth >= DEEPEST_NESTING => (None, None),
        "ssh" => {
            ssh_target(arguments).map_or((None, None), |(host, rest)| (Some(host), Some(rest.join(" "))))
        }
        "bash" | "sh" => (None, whole.option(&["-c", "-lc"]).map(str::to_owned)),
        "docker" | "kubectl" | "chroot" | "nsenter" => {
            (None, launched(arguments.get(1..).unwrap_or_default()))
        }
        _ if launcher.is_some() => (None, launched(arguments)),
        _ if program.contains(' ') => (None, Some(program.clone())),
        _ => (None, None),
    };
    let mut invocations = inner
        .map(|line| parse_nested(&line, depth + 1))
        .filter(|inner| !inner.is_empty())
        .unwrap_or_else(|| vec![whole]);
    for invocation in &mut invocations {
        invocation.filtered |= pipeline.filtered;
        invocation.redirected |= pipeline.redirected;
        invocation.host = invocation.host.take().or_else(|| host.clone());
        invocation.launcher = invocation.launcher.take().or_else(|| launcher.clone());
    }
    invocations
}

fn ssh_target(arguments: &[String]) -> Option<(String, &[String])> {
    let takes_value = |word: &str| ["-o", "-p", "-i", "-l", "-J", "-F"].contains(&word);
    let is_target = |&index: &usize| {
        !arguments[index].starts_with('-') && (index == 0 || !takes_value(&arguments[index - 1]))
    };
    let index = (0..arguments.len()).find(is_target)?;
    Some((arguments[index].rsplit('@').next()?.to_owned(), &arguments[index + 1..]))
}

/// The command line among a launcher's arguments, whose own options are too many to list.
fn launched(arguments: &[String]) -> Option<String> {
    let start = arguments.iter().position(|word| is_known_program(word) || word.contains(' '))?;
    Some(if arguments[start].contains(' ') {
        arguments[start].clone()
    } else {
        shell_words::join(&arguments[start..])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(line: &str) -> Vec<String> {
        parse_command_line(line)
            .iter()
            .map(|run| format!("{} {}", run.program, run.arguments.join(" ")))
            .collect()
    }

    #[test]
    fn loops_braces_and_wrappers() {
        assert_eq!(
            programs("for i in eth{0,1}; do sudo -E mlnx_qos -i $i; done"),
            ["mlnx_qos -i eth0", "mlnx_qos -i eth1"]
        );
        assert_eq!(
            programs("LC_ALL=C /usr/sbin/ethtool -S eth0 2>&1 | egrep 'a|b' # now"),
            ["ethtool -S eth0"]
        );
        assert_eq!(programs("mpirun -np 2 -H a,b bash -c 'date; ulimit -l'"), ["date ", "ulimit -l"]);
    }

    #[test]
    fn says_where_and_when_each_ran() {
        let runs = parse_command_line("ssh -p 22 root@gpu-2 'ibstat | head; sleep 1.5; ibstat > f'");
        assert_eq!(runs[0].host.as_deref(), Some("gpu-2"));
        assert_eq!((runs[0].filtered, runs[0].slept), (true, 0));
        assert_eq!((runs[2].redirected, runs[2].slept), (true, 1_500_000_000));
        assert_eq!(parse_command_line("pdsh -w gpu-[1-2] ibstat")[0].launcher.as_deref(), Some("pdsh"));
    }

    #[test]
    fn expansion_is_bounded() {
        assert_eq!(
            parse_command_line("cat {1..999999999}{1..999999999}")[0].arguments.len(),
            MOST_EXPANSIONS
        );
    }
}
