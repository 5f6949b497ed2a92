//! Keeps lines short.

const COMMENT_WIDTH: usize = 96;
const CODE_WIDTH: usize = 100;

/// Wraps each line of `text`, and puts `marker` before the lines.
pub fn comment(marker: &str, text: &str) -> String {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        lines.push(marker.to_owned());
        for word in paragraph.split_whitespace() {
            if lines.last().is_some_and(|line| line.len() + word.len() >= COMMENT_WIDTH) {
                lines.push(marker.to_owned());
            }
            lines.last_mut().into_iter().for_each(|line| line.extend([" ", word]));
        }
    }
    lines.join("\n") + "\n"
}

/// Breaks a long line of code where it is least deep in brackets.
pub fn code(line: &str, indent: usize) -> Vec<String> {
    let (mut lines, mut rest, mut margin) = (Vec::new(), line, "    ".repeat(indent));
    while let Some(at) = last_break(rest, CODE_WIDTH.saturating_sub(margin.len())) {
        lines.push(format!("{margin}{}", &rest[..at]));
        (rest, margin) = (&rest[at + 1..], "    ".repeat(indent + 1));
    }
    lines.push(margin + rest);
    lines
}

/// The space at which to break a line that is longer than `room`.
fn last_break(line: &str, room: usize) -> Option<usize> {
    if line.len() <= room || line.starts_with("//") {
        return None;
    }
    let depth = |at: usize| {
        let count = |brackets: [char; 2]| line[..at].matches(brackets).count() as isize;
        count(['(', '[']) - count([')', ']'])
    };
    let is_break = |at: &usize| {
        let signs = [" && ", " || ", " | ", " + ", " ? ", " : ", " else "];
        line[*at - 1..].starts_with(", ") || signs.iter().any(|sign| line[*at..].starts_with(sign))
    };
    (room / 3 + 1..=room).rev().filter(is_break).min_by_key(|at| depth(*at))
}
