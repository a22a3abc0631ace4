//! MarkupSafe: text that is escaped for HTML, and knows that it is.

use refit_value::{Class, Text};

const ENTITIES: [(&str, &str); 5] =
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];

pub fn is_markup(text: &Text) -> bool {
    text.class() == Class::Markup
}

pub fn escape(text: &Text) -> Text {
    if is_markup(text) { text.clone() } else { escape_again(text) }
}

pub fn escape_again(text: &str) -> Text {
    let escape = |text: String, (plain, entity): &(&str, &str)| text.replace(plain, entity);
    Text::from(ENTITIES.iter().fold(text.to_owned(), escape)).of_class(Class::Markup)
}

/// `left + right`, where either is markup.
pub fn add(left: &Text, right: &Text) -> Text {
    Text::from([escape(left).as_str(), &escape(right)].concat()).of_class(Class::Markup)
}
