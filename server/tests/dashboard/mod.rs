//! The routes that read and the pages, over data that went in through the real routes.

mod browser;
mod counts;
mod farm;
mod lists;
mod pages;
mod storage;
#[cfg(unix)]
mod tab;
mod triage;

/// Runs each of these `fn(&Farm)` on a new server of either kind.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&crate::dashboard::farm::Farm::on_sqlite(Default::default()));
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL, named in LIMBWISE_TEST_POSTGRES"]
            fn $test() {
                super::$test(&crate::dashboard::farm::Farm::on_postgres());
            })*
        }
    };
}
use on_both_databases;
