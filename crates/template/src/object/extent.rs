//! How large a value is when written out. Values share their parts, so one that takes no room in a
//! template can fill the memory of whatever prints or stores it.

use refit_value::{Memo, Value};

use crate::Result;
use crate::context::limit;

const MAX_NESTING: usize = 200;
/// A remembered extent is the bytes times this, plus the levels of nesting inside.
const LEVELS: usize = MAX_NESTING + 1;
const MAX_BYTES: usize = 512 << 20;
const SCALAR_BYTES: usize = 16;
const CONTAINER_BYTES: usize = 256;

pub fn check_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(limit("makes a value that holds itself, or nests over 200 deep"));
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
pub struct Extent(usize);

impl Extent {
    pub fn add_scalar(&mut self, value: &Value) -> Result<()> {
        let length = match value {
            Value::Big(number) => usize::try_from(number.bits() / 3).unwrap_or(MAX_BYTES),
            other => other.as_str().map_or(0, str::len),
        };
        self.add(SCALAR_BYTES + length)
    }

    pub fn add_container(&mut self) -> Result<()> {
        self.add(CONTAINER_BYTES)
    }

    /// Adds a stored value, unless something in it is still to be rendered. One walk finds both.
    pub fn add_if_plain(&mut self, value: &Value, depth: usize) -> Result<bool> {
        let mut grown = *self;
        let is_plain = grown.walk(value, depth)?.is_some();
        if is_plain {
            *self = grown;
        }
        Ok(is_plain)
    }

    /// Gives the levels of nesting of a plain value.
    fn walk(&mut self, value: &Value, depth: usize) -> Result<Option<usize>> {
        match value {
            Value::Template(_) | Value::Vault(_) => Ok(None),
            Value::List(items) => self.walk_all(items.memo(), items.iter(), depth),
            Value::Map(map) => {
                self.walk_all(map.memo(), map.iter().flat_map(<[_; 2]>::from), depth)
            }
            scalar => self.add_scalar(scalar).map(|()| Some(0)),
        }
    }

    fn walk_all<'a>(
        &mut self,
        memo: &Memo,
        parts: impl Iterator<Item = &'a Value>,
        depth: usize,
    ) -> Result<Option<usize>> {
        if let Some(known) = memo.extent.get().and_then(|it| usize::try_from(it).ok()) {
            let (bytes, inner) = (known / LEVELS, known % LEVELS);
            return check_nesting(depth + inner).and(self.add(bytes)).map(|()| Some(inner + 1));
        }
        let (before, mut inner) = (self.0, 0);
        check_nesting(depth).and(self.add_container())?;
        for part in parts {
            let Some(levels) = self.walk(part, depth + 1)? else { return Ok(None) };
            inner = inner.max(levels);
        }
        memo.extent.set((self.0 - before) as u64 * LEVELS as u64 + inner as u64);
        Ok(Some(inner + 1))
    }

    fn add(&mut self, bytes: usize) -> Result<()> {
        self.0 += bytes;
        (self.0 <= MAX_BYTES).then_some(()).ok_or_else(|| limit("makes a value of over 512 MiB"))
    }
}
