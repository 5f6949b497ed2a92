//! Everything that writes, over HTTP, on SQLite and on PostgreSQL.

/// Makes two tests of each function that takes a [`farm::Place`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&$crate::store::farm::Place::sqlite());
            })*
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL, at LIMBWISE_TEST_POSTGRES"]
            fn $test() {
                super::$test(&$crate::store::farm::Place::postgres());
            })*
        }
    };
}

mod access;
mod concurrency;
mod farm;
mod outages;
mod reports;
mod samples;
mod snapshots;
mod states;
mod trust;
