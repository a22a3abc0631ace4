//! Amounts as Kubernetes writes them, such as `250m` or `1.5Gi`.

pub fn thousandths(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let suffix = &text[number.len()..];
    let power = |suffixes: &[&str], first: i32| {
        suffixes.iter().zip(first..).find(|(it, _)| **it == suffix).map(|(_, power)| power)
    };
    let factor = match power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], 1) {
        Some(power) => 1024_f64.powi(power) * 1000.0,
        None => 1000_f64.powi(power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], -2)?),
    };
    Some((number.parse::<f64>().ok()? * factor).round())
}
