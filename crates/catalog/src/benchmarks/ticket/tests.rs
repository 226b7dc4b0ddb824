use super::*;

fn ticket(text: &str) -> Option<Ticket> {
    read(&"ticket.md".into(), text.as_bytes())
}

fn rate(text: &str) -> f64 {
    ticket(text).unwrap().result.unwrap().level().unwrap().gbps
}

#[test]
fn the_slow_rate_is_told_from_the_link_and_from_what_was_hoped_for() {
    let text = "We hoped for 11 GB/s from our 100G RoCE NICs, but we get only about 2.5 GB/s.\n";
    assert_eq!((rate(text), ticket(text).unwrap().link_gbps.unwrap().value), (20.0, 100.0));
    assert_eq!(rate("With RDMA, the rate fell from 92 Gbit/s to 40 Gbit/s after the move.\n"), 40.0);
    assert_eq!(rate("ib_write_bw between two 400G hosts slow, only 180 Gb/s over RoCE\n"), 180.0);
    assert_eq!(rate("两台机器之间 RoCE 带宽只有 12 Gb/s\n"), 12.0);
}

#[test]
fn a_table_gives_its_largest_size_and_its_dip() {
    let text =
        "Our RDMA results:\n\n| size | rate (GB/s) |\n|---|---|\n| 64K | 4 |\n| 1M | **1** |\n| 64M | 10 |\n";
    assert_eq!(rate(text), 80.0);
    assert!(ticket(text).unwrap().mentions.iter().any(|mention| mention.value == DIP));
}

#[test]
fn a_complaint_about_something_else_is_not_ours() {
    assert!(ticket("The web page is very slow since this morning.\n").unwrap().result.is_none());
    assert!(ticket("roce_slow_restart: 0\nSpeed: 400000Mb/s\n").is_none());
}

#[test]
fn a_line_with_a_secret_is_quoted_by_its_complaint_alone() {
    let result = ticket("RoCE is slow and my password is hunter so please have a look.\n").unwrap().result;
    assert_eq!(result.unwrap().origin.text(), "slow");
}
