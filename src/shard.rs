//! `--shard I/N`

use std::fmt;
use std::str::FromStr;

use crate::terminal;

/// One of the parts into which work is dealt.
#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0, although users count from 1.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// This shard's items. They are dealt in turn, as neighbours tend to cost alike.
    pub fn deal<T>(self, items: Vec<T>) -> Vec<T> {
        items.into_iter().skip(self.index).step_by(self.count).collect()
    }

    /// An empty shard is no error: the other shards hold all the work.
    pub fn warn_empty(self) {
        terminal::log(format!("warning: shard {self} is empty: there are more shards than work"));
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.parse::<u16>().ok().map(usize::from);
        match text.split_once('/').and_then(|(nth, count)| number(nth).zip(number(count))) {
            Some((nth, count)) if (1..=count).contains(&nth) => Ok(Self { index: nth - 1, count }),
            _ => Err("a shard is I/N, such as 2/8, with I from 1 to N and N up to 65535"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}
