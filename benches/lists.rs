//! Made-up task lists of any size, in Korean and English, the same on every run.

const VERBS: [&str; 8] = [
    "Fix", "Add", "Document", "Speed up", "Test", "정리:", "점검:", "개선:",
];
const ENGLISH: [&str; 16] = [
    "ba", "cor", "del", "fen", "gra", "hul", "jin", "kos", "lum", "mor", "nix", "pol", "qua",
    "rit", "sor", "tev",
];
const KOREAN: [&str; 16] = [
    "가", "노", "두", "라", "미", "배", "서", "오", "자", "초", "카", "토", "포", "해", "결", "문",
];

/// A title of rare and common words, as real ones have.
pub fn title(number: usize) -> String {
    let bits = autopilot::model::Digest::of([number.to_le_bytes()]).to_bytes();
    let syllables = if bits[0] % 8 < 5 { ENGLISH } else { KOREAN };
    let word = |bits: &[u8]| {
        bits.iter()
            .take(2 + bits[0] as usize / 128)
            .map(|&bits| syllables[bits as usize % 16])
            .collect::<String>()
    };
    let verb = VERBS[bits[0] as usize % 8];
    let words: Vec<_> = bits[1..].chunks(3).map(word).collect();
    format!("{verb} {}", words.join(" "))
}

/// Open tasks, each ending in `suffix`, then closed ones with a note. There is a heading every
/// hundred.
pub fn list(open: usize, closed: usize, suffix: &str) -> String {
    let task = |number: usize| {
        let heading = if number.is_multiple_of(100) {
            format!("\n## Project {}\n\n", number / 100)
        } else {
            String::new()
        };
        let id = format!("T-2603{:02}-{number:03}", 1 + number % 28);
        let title = title(number);
        if number < open {
            format!("{heading}- [ ] {id} {title}{suffix}\n")
        } else {
            let day = 1 + number % 28;
            format!("{heading}- [x] {id} {title}\n  done 2026-04-{day:02}\n")
        }
    };
    (0..open + closed).map(task).collect()
}
