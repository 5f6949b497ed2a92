//! Seeds that no other machine uses, and that this one has not used.

use std::io;

use serde::{Deserialize, Serialize};

use crate::Spool;
use crate::spool::unix_milliseconds;

const FILE: &str = "seeds.json";
const BLOCK_BITS: u32 = 40;
/// The seeds from here up are in no machine's block.
const UNASSIGNED: u64 = 1 << 63;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Seeds {
    block: u32,
    used: u64,
}

impl Seeds {
    /// A file that is lost or damaged does no harm: the server repeats the block, and the counter
    /// never starts below the clock.
    pub fn load(spool: &Spool) -> Self {
        let bytes = fs_err::read(spool.folder().join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn assign(&mut self, block: u32) {
        self.block = block;
    }

    /// A seed that is recorded as used. Until a server has given a block, it is a random one.
    pub fn take(&mut self, spool: &Spool) -> io::Result<u64> {
        // Hundredths of a second fit the block for three centuries, and no round is that short.
        self.used = (unix_milliseconds() / 10).max(self.used.wrapping_add(1)) % (1 << BLOCK_BITS);
        spool.write(&spool.folder().join(FILE), &serde_json::to_vec(self)?)?;
        Ok(match u64::from(self.block) {
            block @ 1..0x80_0000 => block << BLOCK_BITS | self.used,
            _ => fastrand::u64(UNASSIGNED..),
        })
    }
}

#[test]
fn a_seed_is_in_the_machines_block_or_in_nobodys() {
    let folder = tempfile::tempdir().unwrap();
    let (spool, mut seeds) = (Spool::open(folder.path(), 1).unwrap(), Seeds::default());
    for block in [0, 1 << 23, u32::MAX] {
        seeds.assign(block);
        assert!(seeds.take(&spool).unwrap() >= UNASSIGNED);
    }
    // A counter that is ahead of the clock, as on a board that has just lost its time.
    seeds = Seeds { block: 5, used: 1 << 39 };
    let first = seeds.take(&spool).unwrap();
    assert_eq!(first, (5 << 40) + (1 << 39) + 1);
    assert_eq!(Seeds::load(&spool).take(&spool).unwrap(), first + 1);
}
