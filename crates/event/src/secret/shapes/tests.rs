use super::*;

/// Each secret stands between `«` and `»`. An empty line parts the samples, and `␛` is an escape.
const SAMPLES: &str = include_str!("samples.txt");

fn marked(text: &str) -> String {
    let mut is_hidden = vec![false; text.len() + 1];
    find(text.as_bytes()).into_iter().for_each(|found| is_hidden[found.range].fill(true));
    let mut marked = String::new();
    for (at, c) in text.char_indices().chain([(text.len(), '\n')]) {
        match (at > 0 && is_hidden[at - 1], is_hidden[at]) {
            (false, true) => marked.push('«'),
            (true, false) => marked.push('»'),
            _ => {}
        }
        marked.push(c);
    }
    marked
}

#[test]
fn secrets_are_told_from_the_text_around_them() {
    let samples = SAMPLES.replace('␛', "\x1b");
    let wrong: Vec<_> = (samples.split("\n\n").map(str::trim_end))
        .map(|sample| (sample, marked(&sample.replace(['«', '»'], ""))))
        .filter(|(sample, found)| *sample != found.trim_end())
        .map(|(_, found)| found)
        .collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
