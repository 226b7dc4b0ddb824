//! `/proc/net/bonding/BOND`.

use super::sheet::Sheet;

pub(super) fn read(sheet: &mut Sheet<'_>) {
    let file = |word: &String| word.contains("net/bonding/");
    let mut runs = sheet.runs(|run| run.arguments.iter().any(file));
    for line in sheet.lines() {
        if line.text.starts_with("Bonding Mode:") {
            runs.printing("mode");
        }
        let Some(member) = line.text.strip_prefix("Slave Interface: ") else { continue };
        let run = runs.current();
        let path = run.invocation.and_then(|run| run.arguments.iter().find(|word| file(word)));
        let bond = sheet.netdev_name(
            crate::text::Line { number: 0, ..line },
            &run,
            path.and_then(|path| path.rsplit('/').next()),
        );
        let origin = sheet.take(line);
        if !bond.is_empty() {
            sheet.host.add_bond_member(&bond, member, &origin);
        }
    }
}
