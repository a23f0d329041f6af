//! Names a list of files in a message, however long the list is.

const MOST_FILES_NAMED: usize = 3;

/// The first few of the files, and how many more there are.
pub fn some_of(files: &[String]) -> String {
    let (named, others) = files.split_at(files.len().min(MOST_FILES_NAMED));
    let named = named.join(", ");
    if others.is_empty() {
        named
    } else {
        format!("{named} and {} more", others.len())
    }
}
