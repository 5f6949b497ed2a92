//! Numbered pages of a list that is read whole.

use std::num::NonZeroUsize;

use askama::Template;
use serde::Serialize;

#[derive(Template)]
#[template(path = "pager.html")]
pub(super) struct Pager {
    page: usize,
    pages: usize,
    /// The other parameters.
    query: String,
}

impl Pager {
    /// Keeps the items of one page; of the last, if there are not that many.
    pub fn cut<T>(
        items: &mut Vec<T>,
        size: usize,
        page: Option<NonZeroUsize>,
        query: &impl Serialize,
    ) -> Self {
        let pages = items.len().div_ceil(size).max(1);
        let page = page.map_or(1, NonZeroUsize::get).min(pages);
        items.drain(..(page - 1) * size);
        items.truncate(size);
        let query = serde_urlencoded::to_string(query).expect("each field is one value");
        Self { page, pages, query }
    }
}
