//! INI files as Python's `configparser` reads them.

use indexmap::IndexMap;

const DEFAULTS: &str = "DEFAULT";
const MAX_REFERENCE_DEPTH: usize = 10;
const MAX_EXPANDED_BYTES: usize = 16 << 20;
const MAX_REFERENCES: usize = 100_000;

/// Keys, and their values as they are written. A key that stands alone has none.
pub type Section = IndexMap<String, Option<String>>;

/// The default is that of `ConfigParser()`.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub case_sensitive: bool,
    pub allow_no_value: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("line {0} comes before any [section]")]
    NoSection(usize),
    #[error("line {0} is neither a [section] nor key = value")]
    Unreadable(usize),
    #[error("line {0} repeats '{1}'")]
    Repeated(usize, String),
    #[error("a `%` in a value must be doubled, or start `%(key)s`")]
    LonePercent,
    #[error("a value refers to '{0}', which has no value")]
    UnknownReference(String),
    #[error("values refer to each other too deeply")]
    TooDeep,
}

pub struct Ini {
    dialect: Dialect,
    sections: IndexMap<String, Section>,
}

impl Ini {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, Error> {
        let mut ini = Self { dialect, sections: IndexMap::new() };
        let (mut current, mut key_indent) = (None, usize::MAX);
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            let last = current.filter(|_| key_indent != usize::MAX);
            let last = last.and_then(|at: usize| ini.sections[at].last_mut());
            match last {
                _ if content.starts_with(['#', ';']) => {}
                Some((_, Some(value))) if content.is_empty() || indent > key_indent => {
                    value.extend(["\n", content]);
                }
                _ if content.is_empty() => {}
                Some(_) if indent > key_indent => return Err(Error::Unreadable(number)),
                _ => match content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                    Some((name, _)) if !name.is_empty() => {
                        (current, key_indent) = (Some(ini.open(name, number)?), usize::MAX);
                    }
                    _ => {
                        ini.add(current.ok_or(Error::NoSection(number))?, content, number)?;
                        key_indent = indent;
                    }
                },
            }
        }
        let values = ini.sections.values_mut().flat_map(IndexMap::values_mut).flatten();
        values.for_each(|value| value.truncate(value.trim_end().len()));
        Ok(ini)
    }

    fn open(&mut self, name: &str, line: usize) -> Result<usize, Error> {
        match self.sections.get_index_of(name) {
            Some(known) if name == DEFAULTS => Ok(known),
            Some(_) => Err(Error::Repeated(line, name.to_owned())),
            None => Ok(self.sections.insert_full(name.to_owned(), Section::new()).0),
        }
    }

    fn add(&mut self, section: usize, content: &str, line: usize) -> Result<(), Error> {
        let (key, value) = match content.split_once(['=', ':']) {
            Some((key, value)) if !key.is_empty() => (key.trim_end(), Some(value.trim_start())),
            None if self.dialect.allow_no_value => (content, None),
            _ => return Err(Error::Unreadable(line)),
        };
        let folded = self.fold(key);
        match self.sections[section].insert(folded, value.map(str::to_owned)) {
            Some(_) => Err(Error::Repeated(line, key.to_owned())),
            None => Ok(()),
        }
    }

    /// A key as the sections spell it.
    pub fn fold(&self, key: &str) -> String {
        if self.dialect.case_sensitive { key.to_owned() } else { key.to_lowercase() }
    }

    /// Every section but `DEFAULT`.
    pub fn section_names(&self) -> impl Iterator<Item = &str> {
        self.sections.keys().map(String::as_str).filter(|name| *name != DEFAULTS)
    }

    /// A section's entries, over those of `DEFAULT`.
    pub fn section(&self, name: &str) -> Option<Section> {
        let mut entries = self.sections.get(DEFAULTS).cloned().unwrap_or_default();
        if name != DEFAULTS {
            entries.extend(self.sections.get(name)?.clone());
        }
        Some(entries)
    }

    /// Resolves the `%%` and `%(key)s` in a value of `section`.
    pub fn interpolate(&self, section: &Section, value: &str) -> Result<String, Error> {
        let (mut out, mut pending) = (String::new(), vec![value]);
        let mut references = 0;
        while let Some(text) = pending.pop() {
            let Some((plain, rest)) = text.split_once('%') else {
                out.push_str(text);
                continue;
            };
            out.push_str(plain);
            if let Some(rest) = rest.strip_prefix('%') {
                out.push('%');
                pending.push(rest);
                continue;
            }
            let reference = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            let reference = reference.and_then(|(key, rest)| Some((key, rest.strip_prefix('s')?)));
            let (key, rest) = reference.ok_or(Error::LonePercent)?;
            let found = section.get(&self.fold(key)).and_then(Option::as_deref);
            pending.extend([rest, found.ok_or_else(|| Error::UnknownReference(key.to_owned()))?]);
            references += 1;
            if pending.len() > MAX_REFERENCE_DEPTH + 1
                || references > MAX_REFERENCES
                || out.len() > MAX_EXPANDED_BYTES
            {
                return Err(Error::TooDeep);
            }
        }
        Ok(out)
    }
}
