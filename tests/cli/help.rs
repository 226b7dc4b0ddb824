//! The command line as `--help` shows it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::support::rocectl;

pub struct Help {
    pub command: String,
    pub flags: Vec<Flag>,
    examples: Vec<String>,
}

pub struct Flag {
    pub long: String,
    pub short: Option<String>,
    pub value_name: Option<String>,
    pub values: Vec<String>,
    description: String,
}

pub static HELPS: LazyLock<Vec<Help>> = LazyLock::new(|| {
    let overview = rocectl(&["--help"]).stdout;
    let listed =
        overview.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(Help::of).collect()
});

impl Help {
    fn of(command: &str) -> Self {
        let text = rocectl(&[command, "-h"]).stdout;
        let (options, examples) = text.split_once("\nExample").unwrap_or((&text, ""));
        let mut entries: Vec<String> = Vec::new();
        for line in options.lines().skip_while(|&line| line != "Options:") {
            if line.starts_with("  -") || line.starts_with("      --") {
                entries.push(line.trim().to_owned() + "  ");
            } else if let Some(entry) = entries.last_mut().filter(|_| line.starts_with(' ')) {
                *entry += &format!("{} ", line.trim());
            }
        }
        let examples = examples.lines().filter(|line| line.contains(&format!("rocectl {command}")));
        Self {
            command: command.to_owned(),
            flags: entries.iter().map(|entry| Flag::of(entry)).filter(|flag| flag.long != "--help").collect(),
            examples: examples.map(str::to_owned).collect(),
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|known| known.long == flag || known.short.as_deref() == Some(flag))
    }
}

impl Flag {
    /// From such as `-o, --output <FILE>  Write to this file [possible values: a, b]`.
    fn of(entry: &str) -> Self {
        let (usage, description) = entry.split_once("  ").unwrap();
        let (short, usage) =
            usage.split_once(", ").map_or((None, usage), |(short, rest)| (Some(short), rest));
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        let between = |text: &str, start, end| Some(text.split_once(start)?.1.split_once(end)?.0.to_owned());
        let values = between(&description, "[possible values: ", "]");
        Self {
            long: usage.split([' ', '[']).next().unwrap().to_owned(),
            short: short.map(str::to_owned),
            value_name: between(usage, "<", ">"),
            values: values.iter().flat_map(|values| values.split(", ")).map(str::to_owned).collect(),
            description,
        }
    }
}

#[test]
fn every_help_has_an_example_and_describes_every_flag() {
    assert!(HELPS.len() > 15);
    for Help { command, flags, examples } in HELPS.iter() {
        assert!(!examples.is_empty(), "{command}");
        for flag in flags {
            assert!(flag.description.starts_with(char::is_alphabetic), "{command} {}", flag.long);
        }
    }
}

#[test]
fn the_examples_use_flags_that_exist() {
    for help in HELPS.iter() {
        for example in &help.examples {
            let (_, arguments) = example.split_once(&format!("rocectl {}", help.command)).unwrap();
            let words = arguments.split([' ', '`']).take_while(|word| !["--", "|"].contains(word));
            for flag in words.filter(|word| word.starts_with("--")) {
                assert!(help.has(flag), "{flag} in {example}");
            }
        }
    }
}

#[test]
fn a_flag_has_the_same_short_form_and_kind_of_value_in_every_command() {
    let mut first_seen = BTreeMap::new();
    for help in HELPS.iter() {
        // A packet comes from a host, and an intent from a file.
        for flag in help.flags.iter().filter(|flag| flag.long != "--from") {
            let form = (&flag.short, &flag.value_name);
            let (other, usual) = *first_seen.entry(&flag.long).or_insert((&help.command, form));
            assert_eq!(form, usual, "{} of {} and of {other}", flag.long, help.command);
        }
    }
}

#[test]
fn every_command_that_reports_offers_text_and_json() {
    let writes_a_file_format = ["init", "render", "export", "generate"];
    for help in HELPS.iter().filter(|help| !writes_a_file_format.contains(&help.command.as_str())) {
        let format = help.flags.iter().find(|flag| flag.long == "--format");
        assert!(format.is_some_and(|flag| flag.values[..2] == ["text", "json"]), "{}", help.command);
    }
}
