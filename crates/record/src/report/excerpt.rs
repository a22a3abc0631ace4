use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A file's text, without its middle if it is longer than `limit`. The end tells most.
pub fn excerpt(file: &File, limit: usize, name: &str) -> io::Result<String> {
    let read = |offset: u64, length: u64| {
        let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
        file.read_exact_at(&mut bytes, offset)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let (length, limit) = (file.metadata()?.len(), limit as u64);
    if length <= limit {
        return read(0, length);
    }
    let (head, tail) = (limit / 4, limit - limit / 4);
    let (start, end) = (read(0, head)?, read(length - tail, tail)?);
    Ok(format!("{start}\n[{} bytes are left out here; {name} has them]\n{end}", length - limit))
}
