//! The size of a page, for the reports that come in pages.

use crate::{ops::Invalid, session::Result};

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 1_000;

/// Checks the size that was asked for, or gives the usual one.
pub(super) fn page_size(limit: Option<u32>) -> Result<u32> {
    match limit.unwrap_or(USUAL_PAGE) {
        size @ 1..=LARGEST_PAGE => Ok(size),
        _ => Err(Invalid::PageSize { most: LARGEST_PAGE }.into()),
    }
}
