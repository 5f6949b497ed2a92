//! The op-by-width table. It fits 80 columns, so widths are written downwards.

use std::collections::BTreeSet;

use limbwise_interp::{Op, Width};

use super::grid::{Grid, Mark, Marks};

const MOST_COLUMNS: usize = 28;
/// How many widths share a column when there are too many for one each.
const GROUP: usize = 64;
const DIGITS: usize = 4;

const LEGEND: [(Mark, char, &str); 6] = [
    (Mark::Passed, '.', "passed"),
    (Mark::Failed, 'X', "failed"),
    (Mark::Skipped, 's', "skipped"),
    (Mark::DoesNotExist, '-', "does not exist"),
    (Mark::Known, 'k', "known bug"),
    (Mark::OtherShard, '_', "other shard"),
];

pub fn draw(grid: &Grid, marks: &Marks) -> Vec<String> {
    let group = if grid.widths.len() > MOST_COLUMNS { GROUP } else { 1 };
    let columns: Vec<_> = grid.widths.chunks(group).collect();
    let ops: BTreeSet<_> = grid.whole.iter().map(|&(op, _)| op).collect();
    let title = if group > 1 { "widths up to" } else { "width" };
    let margin = ops.iter().map(|op| op.name().len()).fold(title.len(), usize::max);
    let row = |name: &str, symbols: Vec<char>| {
        let symbols: String = symbols.into_iter().flat_map(|symbol| [' ', symbol]).collect();
        format!("{name:margin$}{symbols}").trim_end().to_owned()
    };

    let mut lines = Vec::new();
    for place in 0..DIGITS {
        let digits = columns.iter().map(|column| digit(column[column.len() - 1], place));
        lines.push(row(if place == DIGITS - 1 { title } else { "" }, digits.collect()));
    }
    let mut shown = BTreeSet::new();
    for &op in &ops {
        let worst = |column: &&[Width]| column.iter().map(|&at| mark(grid, marks, op, at)).max();
        let cells: Vec<_> = columns.iter().filter_map(worst).collect();
        lines.push(row(op.name(), cells.iter().copied().map(symbol).collect()));
        shown.extend(cells);
    }
    lines.push(legend(&shown));
    for (mark, verb) in [(Mark::Failed, "fails"), (Mark::Known, "fails by a known bug")] {
        for &op in &ops {
            let widths = grid.widths.iter().filter(|&&at| marks.get(&(op, at)) == Some(&mark));
            let widths = ranges(&Vec::from_iter(widths.map(|width| width.bits())));
            lines.extend((!widths.is_empty()).then(|| format!("{op} {verb} at {widths}")));
        }
    }
    lines
}

fn mark(grid: &Grid, marks: &Marks, op: Op, width: Width) -> Mark {
    match marks.get(&(op, width)) {
        Some(&mark) => mark,
        None if grid.whole.contains(&(op, width)) => Mark::OtherShard,
        None => Mark::DoesNotExist,
    }
}

fn digit(width: Width, place: usize) -> char {
    format!("{:DIGITS$}", width.bits()).as_bytes()[place].into()
}

fn symbol(mark: Mark) -> char {
    LEGEND.iter().find(|entry| entry.0 == mark).expect("every mark is in the legend").1
}

fn legend(shown: &BTreeSet<Mark>) -> String {
    let is_rare = |mark| matches!(mark, Mark::Known | Mark::OtherShard);
    let entries = LEGEND.iter().filter(|(mark, ..)| !is_rare(*mark) || shown.contains(mark));
    let entries = entries.map(|(_, symbol, meaning)| format!("{symbol} {meaning}"));
    entries.collect::<Vec<_>>().join("  ")
}

/// Rising numbers as `--widths` takes them, such as `7,31-33`.
fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use limbwise_fuzz::Sweep;

    use super::*;

    fn table(widths: Vec<Width>, mark_of_add: fn(u32) -> Mark) -> Vec<String> {
        let sweep = Sweep::new(widths.clone(), &"add,bswap".parse().unwrap());
        let grid = Grid::new(widths, &sweep, &sweep);
        let mark =
            |op, at: Width| if op == Op::Add { mark_of_add(at.bits()) } else { Mark::Passed };
        draw(&grid, &grid.cells().map(|(op, at)| ((op, at), mark(op, at))).collect())
    }

    #[test]
    fn every_fate_of_a_cell_has_its_own_symbol() {
        let widths = [7, 16, 128, 1024].map(|bits| Width::new(bits).unwrap());
        let mark = |bits| match bits {
            7 => Mark::Passed,
            16 => Mark::Failed,
            128 => Mark::Known,
            _ => Mark::Skipped,
        };
        let expected = [
            "            1",
            "          1 0",
            "        1 2 2",
            "width 7 6 8 4",
            "add   . X k s",
            "bswap - . . .",
            ". passed  X failed  s skipped  - does not exist  k known bug",
            "add fails at 16",
            "add fails by a known bug at 128",
        ];
        assert_eq!(table(widths.into(), mark), expected);
    }

    #[test]
    fn a_group_shows_its_worst_cell_and_failing_widths_are_exact() {
        let lines = table(Width::all().collect(), |bits| match bits {
            64..=66 | 1000 => Mark::Failed,
            129 => Mark::Skipped,
            _ => Mark::Passed,
        });
        assert_eq!(lines[4], "add          X X s . . . . . . . . . . . . X");
        assert_eq!(lines.last().unwrap(), "add fails at 64-66,1000");
    }
}
