use anstyle::{AnsiColor, Style};

use super::words::harmless;

/// Ansible's colours.
pub mod tone {
    use super::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const HEADING: Style = Style::new().bold();
    pub const OK: Style = AnsiColor::Green.on_default();
    pub const CHANGED: Style = AnsiColor::Yellow.on_default();
    pub const SKIPPED: Style = AnsiColor::Cyan.on_default();
    pub const FAILED: Style = AnsiColor::Red.on_default();
    pub const UNREACHABLE: Style = AnsiColor::BrightRed.on_default();
    pub const WARNING: Style = AnsiColor::BrightMagenta.on_default();
    pub const DETAIL: Style = AnsiColor::BrightBlack.on_default();
}

/// Text for the console. All of it enters through [`Self::put`], so all of it is harmless.
#[derive(Default)]
pub struct Page {
    spans: Vec<(Style, String)>,
}

impl Page {
    pub fn put(&mut self, style: Style, text: &str) {
        self.spans.push((style, harmless(text).into_owned()));
    }

    pub fn line(&mut self, style: Style, text: &str) {
        self.put(style, text);
        self.put(tone::PLAIN, "\n");
    }

    pub fn indented(&mut self, style: Style, indent: &str, text: &str) {
        text.lines().for_each(|line| self.line(style, &format!("{indent}{line}")));
    }

    pub fn banner(&mut self, title: &str) {
        let stars = "*".repeat(79_usize.saturating_sub(title.chars().count()).max(3));
        self.line(tone::PLAIN, &format!("\n{title} {stars}"));
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn render(&self, coloured: bool) -> String {
        let span = |(style, text): &(Style, String)| {
            if coloured { format!("{style}{text}{style:#}") } else { text.clone() }
        };
        self.spans.iter().map(span).collect()
    }
}
