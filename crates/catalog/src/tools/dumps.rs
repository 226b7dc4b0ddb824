//! Dumps of sysfs, debugfs and configfs: pairs each file's path with its content, whatever printed them.

use rocectl_model::host::UNNAMED;
use rocectl_model::{Gap, Origin};

use super::files::{File, Owner};
use super::parser::{Parser, Run};
use rocectl_intake::names::resolve_path;
use rocectl_intake::text::Line;
use rocectl_intake::transcript::{Invocation, Start};

const LONGEST_PATH: usize = 512;

/// Output that names its files: `grep .`, `find -print -exec cat`, `head`, `tail`, and loops that echo the name.
pub(super) fn read_labelled(parser: &mut Parser<'_>) {
    let base = base_directory(parser);
    let known =
        |path: &str| Some(resolve_path(base.as_deref(), path)).filter(|path| File::at(path).is_some());
    let mut runs =
        parser.runs(|run| ["grep", "egrep", "find", "head", "tail"].contains(&run.program.as_str()));
    let prints_content = parser
        .block
        .invocations
        .iter()
        .all(|run| run.program != "ls" && (run.program != "find" || run.has("-exec")));
    let mut lines = parser.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some((path, gap)) = failure(line.text) {
            if let Some(path) = known(path) {
                parser.take(line);
                with_file(parser, &path, line, &Run::default(), |file, parser| file.miss(parser.host, gap));
            }
        } else if let Some((label, path, first)) = labelled(line.text, base.is_some(), &known) {
            let mut content = vec![(line, first)];
            let is_table = || File::at(&path).is_some_and(|file| file.is_table());
            while let Some(next) = lines.next_if(|next| next.text.starts_with(label) && is_table()) {
                content.push((next, &next.text[label.len()..]));
            }
            observe(parser, &path, &content, &runs.printing(&path));
        } else if let Some(path) = heading(line.text).filter(|_| prints_content).and_then(known) {
            let most = if File::at(&path).is_some_and(|file| file.is_table()) { usize::MAX } else { 1 };
            let is_content = |next: &Line<'_>| heading(next.text).is_none() && failure(next.text).is_none();
            let rows =
                std::iter::from_fn(|| lines.next_if(is_content)).take(most).map(|next| (next, next.text));
            let content: Vec<_> = [(line, "")].into_iter().chain(rows).collect();
            // A bare list of paths says nothing, even of a file whose being empty means something.
            if content.len() > 1 || !parser.block.invocations.is_empty() {
                observe(parser, &path, &content, &runs.printing(&path));
            }
        }
    }
}

/// Output that does not name its files: `cat`, the `cma_roce_*` scripts, and tables that explain themselves.
pub(super) fn read_bare(parser: &mut Parser<'_>) {
    let block = parser.block;
    let on_screen = block.invocations.iter().filter(|run| !run.redirected);
    let files: Vec<(String, &Invocation)> = on_screen
        .flat_map(|run| {
            printed_files(run, block.directory.as_deref()).into_iter().map(move |path| (path, run))
        })
        .collect();
    let is_other_heading = |line: &Line<'_>| {
        let is_first =
            block.start != Start::Command && block.lines().next().is_some_and(|it| it.number == line.number);
        is_first && block.headings.last().is_some_and(|heading| line.text.contains(&heading.title))
    };
    let lines: Vec<_> =
        parser.lines().filter(|line| !is_other_heading(line)).map(|line| (line, line.text)).collect();
    let run = |index: usize, invocation| Run { invocation: Some(invocation), index };
    match &files[..] {
        [(path, invocation)]
            if File::at(path).is_some_and(|file| file.is_table()) && !path.contains(['*', '$']) =>
        {
            let is_silent =
                block.is_empty() && block.is_complete && !invocation.filtered && !block.is_launched();
            if let Some((origin, file)) =
                is_silent.then(|| parser.take_command()).flatten().zip(File::at(path))
            {
                file.observe(parser.host, "", &origin);
            } else if !lines.is_empty() {
                // Prose may follow the output in a ticket.
                let rows = lines.iter().take_while(|(_, text)| is_table_row(text)).count();
                if rows > 0 {
                    observe(parser, path, &lines[..rows], &run(0, invocation));
                }
            }
        }
        // A loop that prints a heading for each device.
        [(path, invocation)] if path.contains('$') => {
            for (index, line) in lines.chunks(1).enumerate() {
                observe(parser, path, line, &run(index, invocation));
            }
        }
        [(path, invocation)] if !path.contains('*') && !lines.is_empty() => {
            observe(parser, path, &lines[..1], &run(0, invocation))
        }
        _ if files.len() == lines.len()
            && files.iter().all(|(path, run)| !path.contains('*') && !run.filtered) =>
        {
            for ((path, invocation), line) in files.iter().zip(lines.chunks(1)) {
                observe(parser, path, line, &run(0, invocation));
            }
        }
        _ => {}
    }
    read_self_describing(parser);
}

fn is_table_row(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        || text.contains("tclass=")
        || ["Priority", "Buffer", "Port buffer", "Spare buffer"].iter().any(|start| text.starts_with(start))
}

fn read_self_describing(parser: &mut Parser<'_>) {
    let mut runs = parser.runs(|_| false);
    let mut lines = parser.lines().peekable();
    while let Some(line) = lines.next() {
        let (path, rows) = match line.text {
            text if text.starts_with("Global tclass=") => ("tc/1/traffic_class", 0),
            text if text.starts_with("Port buffer size =") => ("qos/buffer_size", 10),
            text if text.strip_prefix("Priority").is_some_and(|rest| rest.trim() == "Buffer") => {
                ("qos/prio2buffer", 8)
            }
            _ => continue,
        };
        let rest = std::iter::from_fn(|| lines.next_if(|next| is_table_row(next.text))).take(rows);
        let content: Vec<_> = [line].into_iter().chain(rest).map(|line| (line, line.text)).collect();
        observe(parser, path, &content, &runs.printing(path));
    }
}

/// The files whose bare content a command prints.
fn printed_files(run: &Invocation, directory: Option<&str>) -> Vec<String> {
    let paths = match run.program.as_str() {
        "cat" | "more" => run.operands().collect(),
        // With one file, `grep` and `head` do not name it.
        "grep" if run.has("-h") || run.operands().count() == 2 => run.operands().skip(1).collect(),
        "cma_roce_tos" | "cma_roce_mode" => {
            let (device, port) =
                (run.option(&["-d"]).unwrap_or("mlx5_0"), run.option(&["-p"]).unwrap_or("1"));
            return vec![format!("{device}/ports/{port}/default_{}", &run.program["cma_".len()..])];
        }
        _ => Vec::new(),
    };
    let by_priority = |path: String| match path.strip_suffix("enable/*") {
        Some(folder) if !folder.contains(['*', '?']) => {
            (0..8).map(|priority| format!("{folder}enable/{priority}")).collect()
        }
        _ => vec![path],
    };
    paths.into_iter().map(|path| resolve_path(directory, path)).flat_map(by_priority).collect()
}

/// Where relative names are: the folder that a loop went over, or else the working directory.
fn base_directory(parser: &Parser<'_>) -> Option<String> {
    let mut looped =
        parser.block.invocations.iter().filter(|run| run.program == "for").flat_map(|run| &run.arguments);
    let folder = looped.find_map(|word| word.strip_suffix("/*").filter(|folder| folder.starts_with('/')));
    folder.map(str::to_owned).or_else(|| parser.block.directory.clone().filter(|directory| directory != "~"))
}

/// Splits `path:value`, `path: value` or `path = value` into the label with its separator, the full path and the value.
fn labelled<'a>(
    line: &'a str,
    has_base: bool,
    known: &impl Fn(&str) -> Option<String>,
) -> Option<(&'a str, String, &'a str)> {
    // A script may print words of its own before the path.
    let line = line
        .find(" /sys/")
        .filter(|&at| line[..at].ends_with(':') && line[..at].contains(' '))
        .map_or(line, |at| &line[at + 1..]);
    let head = &line[..line.floor_char_boundary(LONGEST_PATH)];
    let word_end = head.find([' ', '\t']).unwrap_or(head.len());
    if !has_base && !head[..word_end].contains(['/', '_']) {
        return None;
    }
    // A path may hold colons of its own, in a PCI address.
    let mut ends = head[..word_end].match_indices([':', '=']).map(|(at, _)| at).chain([word_end]);
    ends.find_map(|end| {
        let value = line[end..].trim_start_matches([' ', '\t']);
        let value = value
            .strip_prefix([':', '='])
            .or(line[..end].contains('/').then_some(value).filter(|value| !value.is_empty()))?;
        Some((&line[..line.len() - value.len()], known(&line[..end])?, value))
    })
}

/// A path on a line of its own, or `==> path <==`.
fn heading(line: &str) -> Option<&str> {
    let path = line.trim_matches(['=', '>', '<', ' ', '#', ':']);
    (path.contains('/') || line.starts_with("==>"))
        .then_some(path)
        .filter(|path| !path.contains([' ', '=']) && path.len() < LONGEST_PATH)
}

/// `cat: path: Permission denied`.
fn failure(line: &str) -> Option<(&str, Gap)> {
    let (path, reason) =
        line.strip_prefix("cat: ").or_else(|| line.strip_prefix("grep: "))?.rsplit_once(": ")?;
    let gap = match reason {
        "Permission denied" => Gap::Denied,
        "No such file or directory" | "Operation not supported" => Gap::Unsupported,
        _ => Gap::NotCollected,
    };
    Some((path.trim_matches('\''), gap))
}

fn observe(parser: &mut Parser<'_>, path: &str, content: &[(Line<'_>, &str)], run: &Run<'_>) {
    let Some(&(first, _)) = content.first() else { return };
    with_file(parser, path, first, run, |file, parser| {
        let text = content.iter().map(|&(_, text)| text).collect::<Vec<_>>().join("\n");
        // A trial on an empty host keeps prose and prefixed lines from leaving a device behind.
        let trial = Origin::new("", None, "");
        if file.observe(&mut rocectl_model::host::Host::default(), &text, &trial) {
            let mut rows: Vec<Origin> = content.iter().map(|&(line, _)| parser.take_in(line, run)).collect();
            let context = match content {
                [(_, ""), _, ..] => Some(rows.remove(0)),
                [(line, value), ..] if line.text == *value => parser.block.quote_command(),
                _ => None,
            };
            file.observe(parser.host, &text, &Origin::spanning(rows).unwrap_or(trial).with_context(context));
        }
    });
}

/// Finds a path's file, taking its device from the surroundings where the path does not name one.
fn with_file<'s>(
    parser: &mut Parser<'s>,
    path: &str,
    line: Line<'_>,
    run: &Run<'_>,
    act: impl FnOnce(File<'_>, &mut Parser<'s>),
) {
    let Some(mut file) = File::at(path) else { return };
    let name = match file.owner {
        Owner::Netdev(name) => parser.netdev_name(line, run, name),
        Owner::Rdma(name, _) => parser.rdma_name(line, run, name),
        Owner::Pci(_) => UNNAMED.to_owned(),
    };
    if let Owner::Netdev(slot) | Owner::Rdma(slot, _) = &mut file.owner {
        *slot = Some(&name);
    }
    act(file, parser);
}
