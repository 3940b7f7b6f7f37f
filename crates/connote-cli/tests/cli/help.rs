//! `--help` and shell completions.

use crate::sandbox::Sandbox;

#[test]
fn every_commands_help_has_an_example() {
    let (sandbox, mut commands, mut checked) = (Sandbox::new(), vec!["connote".to_owned()], 0);
    while let Some(command) = commands.pop() {
        let help = sandbox.succeeds(&format!("{command} --help"));
        assert!(help.split_once("\nExample").is_some_and(|(_, example)| example.contains(&command)), "{help}");
        let listed =
            help.split_once("Commands:\n").map_or("", |(_, rest)| rest).lines().take_while(|it| !it.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}")));
        checked += 1;
    }
    assert!(checked > 15);
}

#[test]
fn bash_completes_an_option() {
    let complete = "COMP_WORDS=(connote predict --exp); COMP_CWORD=2; _connote connote --exp predict; echo $COMPREPLY";
    let found = Sandbox::new().succeeds(&format!("connote completions bash > c; bash -c '. ./c; {complete}'"));
    assert_eq!(found, "--explain\n");
}
