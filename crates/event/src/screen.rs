//! The live view and questions to the user share one terminal.

use std::io::{self, Write};

use parking_lot::Mutex;

/// The cursor rests at the live view's start, so this erases it, whatever was typed meanwhile.
pub const ERASE: &str = "\r\x1b[J";

pub static SCREEN: Mutex<Screen> = Mutex::new(Screen { is_drawn: false, questions: 0 });

pub struct Screen {
    pub is_drawn: bool,
    /// While any is open, drawing would wipe it out.
    pub questions: usize,
}

/// Keeps the live view off the terminal while `question` uses it.
pub fn ask<T>(question: impl FnOnce() -> T) -> T {
    let mut screen = SCREEN.lock();
    screen.questions += 1;
    if std::mem::take(&mut screen.is_drawn) {
        let mut stdout = io::stdout().lock();
        _ = stdout.write_all(ERASE.as_bytes()).and_then(|()| stdout.flush());
    }
    drop(screen);
    let answer = question();
    SCREEN.lock().questions -= 1;
    answer
}
