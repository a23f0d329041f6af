//! Shows on a terminal how far the judges have got.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ops::ScanProgress;

/// Returns a callback that draws a progress bar. The bar appears at the first call, and is cleared
/// when the callback is dropped.
pub fn bar() -> impl FnMut(ScanProgress) {
    let mut bar = None;
    move |progress| {
        let bar = bar.get_or_insert_with(new_bar);
        bar.set_length(progress.asked as u64);
        bar.set_position(progress.answered as u64);
        let used = progress.used.input_tokens;
        let estimate = progress.estimated_tokens.max(used);
        bar.set_message(format!("{used} of about {estimate} tokens"));
    }
}

fn new_bar() -> ProgressBar {
    let template = "{spinner} judging {bar:24} {pos}/{len} questions, {msg}, {elapsed}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}
