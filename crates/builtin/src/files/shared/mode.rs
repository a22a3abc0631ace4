//! Permission bits, written in octal or as `chmod` clauses.

use refit_module::{FromParam, ParamKind};
use refit_value::{Map, Value};

const ALL_BITS: u32 = 0o7777;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Bits(u32),
    Symbolic(Vec<Step>),
    /// The mode of the source, for the modules that have one.
    Preserve,
}

/// One operator of a clause such as `ug+rw-x`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The bits of the classes named; none means all that the umask allows.
    classes: Option<u32>,
    operator: char,
    permissions: String,
}

impl Mode {
    /// Whether a task's arguments have `mode: preserve`.
    pub fn is_preserved(arguments: &Map) -> bool {
        matches!(arguments.get("mode").and_then(Self::from_param), Some(Self::Preserve))
    }

    /// The bits for a file that now has `current`.
    pub fn apply(&self, current: u32, is_directory: bool, umask: u32) -> u32 {
        match self {
            Self::Bits(bits) => *bits,
            Self::Preserve => current,
            Self::Symbolic(steps) => {
                steps.iter().fold(current, |mode, step| step.apply(mode, is_directory, umask))
            }
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text == "preserve" {
            return Some(Self::Preserve);
        }
        if let Ok(bits) = u32::from_str_radix(text.trim().trim_start_matches("0o"), 8) {
            return (bits <= ALL_BITS).then_some(Self::Bits(bits));
        }
        let mut steps = Vec::new();
        for clause in text.split_terminator(',') {
            let (who, actions) = clause.split_at(clause.find(['+', '-', '='])?);
            // Unlike chmod, Ansible takes `a` only by itself.
            let who = if who == "a" { "ugo" } else { who };
            let classes = who.chars().try_fold(0, |bits, class| Some(bits | class_bits(class)?))?;
            for c in actions.chars() {
                match c {
                    '+' | '-' | '=' => steps.push(Step {
                        classes: (classes != 0).then_some(classes),
                        operator: c,
                        permissions: String::new(),
                    }),
                    _ if "rwxXstugo".contains(c) => steps.last_mut()?.permissions.push(c),
                    _ => return None,
                }
            }
        }
        Some(Self::Symbolic(steps))
    }
}

fn class_bits(class: char) -> Option<u32> {
    match class {
        'u' => Some(0o4700),
        'g' => Some(0o2070),
        'o' => Some(0o1007),
        _ => None,
    }
}

impl Step {
    fn apply(&self, mode: u32, is_directory: bool, umask: u32) -> u32 {
        let allowed = if self.classes.is_some() { ALL_BITS } else { !umask };
        let bits_of = |permission| match permission {
            'r' => 0o444 & allowed,
            'w' => 0o222 & allowed,
            'x' => 0o111 & allowed,
            'X' if is_directory || mode & 0o111 != 0 => 0o111,
            's' => 0o6000,
            't' => 0o1000,
            'u' => (mode >> 6 & 0o7) * 0o111,
            'g' => (mode >> 3 & 0o7) * 0o111,
            'o' => (mode & 0o7) * 0o111,
            _ => 0,
        };
        let classes = self.classes.unwrap_or(ALL_BITS);
        let bits = self.permissions.chars().fold(0, |bits, c| bits | bits_of(c)) & classes;
        match self.operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !classes | bits,
        }
    }
}

impl FromParam for Mode {
    const KIND: ParamKind = ParamKind::Other("in octal or symbolic form");

    fn from_param(value: &Value) -> Option<Self> {
        match value {
            Value::Int(bits) => {
                u32::try_from(*bits).ok().filter(|bits| *bits <= ALL_BITS).map(Self::Bits)
            }
            other => Self::parse(other.as_str()?),
        }
    }
}

/// As results show a mode: `0644`, `01777`.
pub fn octal(mode: u32) -> String {
    format!("0{mode:03o}")
}

#[cfg(test)]
mod tests {
    use super::Mode;

    #[test]
    fn clauses_apply_in_order() {
        for (text, current, is_directory, expected) in [
            ("u=rw,g=r,o=", 0o777, false, 0o640),
            ("a+X", 0o644, false, 0o644),
            ("a+X", 0o644, true, 0o755),
            ("u+x,go+X", 0o644, false, 0o755),
            ("g=u-w", 0o700, false, 0o750),
            ("+w", 0o444, false, 0o644),
            ("u+s,o+t", 0o755, false, 0o5755),
            ("u=rw", 0o4755, false, 0o655),
            ("1777", 0, true, 0o1777),
        ] {
            let mode = Mode::parse(text).unwrap();
            assert_eq!(mode.apply(current, is_directory, 0o022), expected, "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["rw", "z+r", "ao=r", "u+q", "17777", "0999"] {
            assert_eq!(Mode::parse(text), None, "{text}");
        }
    }
}
