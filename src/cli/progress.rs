//! Shows on a terminal how far the judges have got.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::ops::ScanProgress;

/// The bar appears with the first question, and goes when this is dropped.
pub fn bar() -> impl FnMut(ScanProgress) {
    let mut bar = None;
    move |progress| {
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(
                "{spinner} judging {bar:24} {pos}/{len} questions, {msg}, {elapsed}",
            );
            let bar = ProgressBar::no_length()
                .with_style(style.expect("the template is valid"))
                .with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        bar.set_length(progress.asked as u64);
        bar.set_position(progress.answered as u64);
        let used = progress.used.input_tokens;
        bar.set_message(format!(
            "{used} of about {} tokens",
            progress.estimated_tokens.max(used)
        ));
    }
}
