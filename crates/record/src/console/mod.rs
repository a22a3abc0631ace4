//! Shows events on standard output and standard error.

mod ad_hoc;
mod board;
mod compact;
mod conclusion;
mod held;
mod live;
mod outcome;
mod page;
mod progress;
mod recap;
mod relay;
mod result_style;
mod text;
pub mod words;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use board::BoardView;
use compact::CompactView;
pub use conclusion::conclusion_text;
use page::{Page, tone};
use progress::{Progress, TaskProgress};
use refit_event::conclusion::Conclusion;
use refit_event::screen::{ERASE, SCREEN, Screen};
use refit_value::source::Diagnostic;
pub use result_style::ResultStyle;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use text::TextView;

use super::event::{Busy, Line, RecordedEvent};
use super::faults::Faults;
use super::folder::Transcript;
use super::options::{AdHoc, Colour, Format, Options};
use super::state::appending;

pub struct Console {
    options: Options,
    view: TextView,
    /// Only on a terminal.
    progress: Option<Progress>,
    compact: Option<CompactView>,
    /// It is held back until all else is printed.
    pub conclusion: Option<Conclusion>,
    /// While the plays of a playbook with a board run. It takes the place of the other views.
    board: Option<BoardView>,
    /// A stdout callback shows the plays that have no board.
    is_replaced: bool,
    /// The failure or recap that the stdout callback is being told of.
    withheld: Page,
    is_check: bool,
    is_finished: bool,
    stdout_coloured: bool,
    stderr_coloured: bool,
    copy: Option<LogFile>,
    last_spoke: Instant,
    faults: Arc<Faults>,
}

/// The file that `log_path` names.
struct LogFile {
    file: File,
    path: PathBuf,
    /// The length before this run; nothing for a pipe or device.
    start: Option<u64>,
}

impl Console {
    pub fn new(options: &Options, faults: Arc<Faults>) -> Self {
        let coloured = |choice: anstream::ColorChoice| match options.colour {
            Colour::Auto => choice != anstream::ColorChoice::Never,
            forced => forced == Colour::Always,
        };
        let is_compact =
            options.verbosity == 0 && options.ad_hoc.is_none() && live::screen().is_some();
        Self {
            options: options.clone(),
            view: TextView::new(options),
            progress: io::stdout().is_terminal().then(Progress::default),
            compact: is_compact.then(|| CompactView::new(options)),
            conclusion: None,
            board: None,
            is_replaced: false,
            withheld: Page::default(),
            is_check: false,
            is_finished: false,
            stdout_coloured: coloured(anstream::AutoStream::choice(&io::stdout())),
            stderr_coloured: coloured(anstream::AutoStream::choice(&io::stderr())),
            copy: None,
            last_spoke: Instant::now(),
            faults,
        }
    }

    /// Gives a warning if it cannot. As in Ansible, the run goes on without the copy.
    pub fn copy_to(&mut self, log_path: &Path) -> Result<(), Diagnostic> {
        self.copy = Some(LogFile::open(log_path)?);
        Ok(())
    }

    pub fn set_folder(&mut self, shown_path: String) {
        self.view.folder = shown_path;
    }

    pub fn transcript(&self) -> Option<Transcript> {
        self.copy.as_ref().and_then(|copy| Some((copy.path.clone(), copy.start?)))
    }

    pub fn silence(&self) -> Duration {
        self.last_spoke.elapsed()
    }

    pub fn show(&mut self, line: &Line) {
        let over = self.progress.as_mut().map(|it| it.follow(&line.event)).unwrap_or_default();
        if let (Some(AdHoc { tree: Some(tree), .. }), RecordedEvent::HostFinished(outcome)) =
            (&self.options.ad_hoc, &line.event)
        {
            self.faults.check(tree, ad_hoc::save(tree, outcome));
        }
        if let RecordedEvent::Conclusion(conclusion) = &line.event {
            self.conclusion = Some(conclusion.clone());
        }
        let page = self.view.page(&line.event);
        self.keep_copy(&page);
        match (self.options.format, &line.event) {
            (Format::Json, RecordedEvent::Note { verbosity, .. })
                if *verbosity > self.options.verbosity => {}
            (Format::Json, _) => {
                let json = serde_json::to_string(line).unwrap_or_default();
                self.print(&format!("{}\n", words::harmless(&json)));
            }
            (Format::Text, event) => {
                let mut brief = Page::default();
                let is_shown = self.abridge(&mut brief, event, &over);
                self.print_page(&brief);
                if self.leaves_to_callback(event) {
                    self.show_beside_callback(event, page);
                } else if !is_shown {
                    self.print_event(event, &page);
                }
            }
        }
        let complaint = self.view.complaint(&line.event);
        if !complaint.is_empty() {
            self.complain(&complaint);
        }
    }

    /// Gives false for an event that should look as it does in Ansible.
    fn abridge(&mut self, page: &mut Page, event: &RecordedEvent, over: &[TaskProgress]) -> bool {
        let folder = &self.view.folder;
        let over = if self.board.is_some() { &[] } else { over };
        self.is_check |= matches!(event, RecordedEvent::RunStarted { check: true, .. });
        if let RecordedEvent::PlayStarted { board: playbook, .. } = event {
            let (playbook, open) = (playbook.as_deref(), self.board.take());
            self.board = playbook.map(|playbook| {
                let same = open.filter(|board| board.is_of(playbook));
                same.unwrap_or_else(|| BoardView::new(playbook, &self.options, self.is_check))
            });
            if let (Some(_), Some(compact)) = (playbook, &mut self.compact) {
                over.iter().for_each(|task| compact.task(page, task));
            }
        }
        self.board.as_mut().is_some_and(|board| board.add(page, event, folder))
            || self.compact.as_mut().is_some_and(|compact| compact.add(page, event, over, folder))
    }

    /// Whether a live view or a board takes the place of the heartbeat.
    pub fn is_live(&self) -> bool {
        self.options.format == Format::Text
            && !self.is_finished
            && (self.board.is_some() || (!self.is_replaced && live::screen().is_some()))
    }

    pub fn redraw(&mut self, busy: &[Busy]) {
        if self.is_finished || SCREEN.lock().questions > 0 {
            return;
        }
        let view = match &mut self.board {
            None => self.progress.as_ref().and_then(|progress| live::draw(progress, busy)),
            Some(board) => {
                board.note_output(busy);
                if let Some((columns, rows)) = live::terminal().filter(|size| board::fits(*size)) {
                    board.draw(columns, rows)
                } else {
                    let report = board.report();
                    self.keep_copy(&report);
                    self.print_page(&report);
                    None
                }
            }
        };
        let mut screen = SCREEN.lock();
        let view = view.filter(|_| screen.questions == 0);
        let text = view.map(|view| live::in_place(&view, self.stdout_coloured));
        self.write(&mut screen, text.as_deref().unwrap_or_default());
        screen.is_drawn = text.is_some();
    }

    fn erase(&self) {
        self.write(&mut SCREEN.lock(), "");
    }

    pub fn finish(&mut self) {
        self.is_finished = true;
        self.erase();
        let folder = std::mem::take(&mut self.view.folder);
        if self.options.format == Format::Text
            && self.options.ad_hoc.is_none()
            && !folder.is_empty()
        {
            let mut page = Page::default();
            page.line(tone::PLAIN, &format!("Run folder: {folder}"));
            self.keep_copy(&page);
            if self.is_replaced {
                self.print_aside(&page.render(false));
            } else {
                self.print(&page.render(false));
            }
        }
        if let Some(page) = self.conclusion.as_ref().map(conclusion::page) {
            self.keep_copy(&page);
            if self.options.format == Format::Text {
                self.print(&format!("\n{}", page.render(self.stdout_coloured)));
            }
        }
    }

    fn complain(&mut self, page: &Page) {
        self.erase();
        self.keep_copy(page);
        _ = write_all(io::stderr().as_fd(), page.render(self.stderr_coloured).as_bytes());
    }

    /// On standard output, unless a setting moves it.
    fn print_event(&mut self, event: &RecordedEvent, page: &Page) {
        let is_moved = match event {
            RecordedEvent::HostFinished(outcome) | RecordedEvent::ItemFinished(outcome) => {
                self.options.display_failed_stderr && outcome.went_wrong()
            }
            RecordedEvent::Note { verbosity: 1.., .. } | RecordedEvent::Command { .. } => {
                self.options.verbose_to_stderr
            }
            _ => false,
        };
        if is_moved && !page.is_empty() {
            self.print_aside(&page.render(self.stderr_coloured));
        } else {
            self.print_page(page);
        }
    }

    fn print_page(&mut self, page: &Page) {
        if !page.is_empty() {
            self.print(&page.render(self.stdout_coloured));
        }
    }

    fn print(&mut self, text: &str) {
        self.last_spoke = Instant::now();
        self.write(&mut SCREEN.lock(), text);
    }

    fn write(&self, screen: &mut Screen, text: &str) {
        let erase = if std::mem::take(&mut screen.is_drawn) { ERASE } else { "" };
        let stdout = io::stdout().lock();
        match write_all(stdout.as_fd(), [erase, text].concat().as_bytes()) {
            // The reader left or the terminal closed. The run folder still gets everything.
            Err(Errno::PIPE | Errno::IO | Errno::BADF) => {}
            written => {
                self.faults.check(Path::new("standard output"), written.map_err(Into::into));
            }
        }
    }

    fn keep_copy(&mut self, page: &Page) {
        if let Some(LogFile { file, path, .. }) = self.copy.as_mut().filter(|_| !page.is_empty()) {
            let stamp = chrono::Local::now().format("%F %T,%3f");
            let text = page.render(false);
            let line =
                format!("{stamp} p={} | {}", std::process::id(), text.trim_start_matches('\n'));
            self.faults.check(path, file.write_all(line.as_bytes()));
        }
    }
}

impl LogFile {
    fn open(path: &Path) -> Result<Self, Diagnostic> {
        let open = || -> io::Result<Self> {
            let file = appending().create(true).open(path)?;
            let start =
                Some(file.metadata()?).filter(std::fs::Metadata::is_file).map(|it| it.len());
            Ok(Self { file, path: path.to_owned(), start })
        };
        open().map_err(|error| {
            Diagnostic::warning(format!("cannot open the log_path {}: {error}", path.display()))
        })
    }
}

/// Waits even if the descriptor is non-blocking, as some CI runners and `ssh` leave it.
fn write_all(to: BorrowedFd<'_>, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match rustix::io::write(to, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&to, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
