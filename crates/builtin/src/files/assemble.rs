use refit_host::{FileKind, HostError, Request};
use refit_module::{Context, Detaching, Failure, Module, ModuleResult, Params};
use refit_template::regex::Pattern;
use refit_value::Map;
use refit_value::literal::unescape;
use refit_value::map;

use super::shared::path::join;
use super::shared::{Content, NodeFile, Writing, md5, text_diff};

/// Joins the files of a folder, in the order of their names, into one file.
#[derive(Params)]
pub struct Assemble {
    /// The folder of fragments.
    src: String,
    /// The file to write.
    dest: String,
    /// `src` is on the node.
    #[param(default = true)]
    remote_src: bool,
    /// Take only the files whose name matches.
    regexp: Option<Pattern>,
    /// A line to put between fragments.
    delimiter: Option<String>,
    /// Leave out files whose name starts with a dot.
    ignore_hidden: bool,
    /// Decrypt fragments that are vaulted.
    #[param(default = true)]
    decrypt: bool,
    #[param(flatten)]
    writing: Writing,
}

refit_module::register!(Assemble);

impl Module for Assemble {
    const NAMES: &[&str] = &["ansible.builtin.assemble"];
    const DETACHING: Detaching = Detaching::Refused;

    fn run_for_plugin(arguments: Map, cx: &Context<'_>) -> ModuleResult {
        Self { remote_src: true, ..Self::from_arguments("assemble", arguments)? }.run(cx)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let fragments = if self.remote_src { self.remote(cx) } else { self.local(cx) }?;
        let delimiter = self.delimiter.as_deref().filter(|delimiter| !delimiter.is_empty());
        let delimiter = delimiter.map(|text| unescape(text).unwrap_or_else(|| text.into()));
        let mut joined = Vec::new();
        let mut fragments = fragments.into_iter().peekable();
        while let Some(fragment) = fragments.next() {
            joined.extend(&fragment);
            if fragments.peek().is_some() {
                joined.extend((!fragment.ends_with(b"\n")).then_some(b'\n'));
                if let Some(delimiter) = &delimiter {
                    joined.extend(
                        delimiter.bytes().chain((!delimiter.ends_with('\n')).then_some(b'\n')),
                    );
                }
            }
        }
        self.write(cx, joined)
    }
}

impl Assemble {
    fn write(&self, cx: &Context<'_>, joined: Vec<u8>) -> ModuleResult {
        let (dest, how) = (cx.path(&self.dest)?, NodeFile::WITH_CHECKSUM);
        let mut file = NodeFile::through(cx, &dest, how.checksum)?;
        if file.is(FileKind::Directory) {
            return Err(file.failure(format!("Destination {dest} is a directory")));
        }
        if !self.remote_src && file.link.is_some() {
            // As `copy` does, it replaces a link whatever that leads to.
            file = NodeFile::new(&dest, file.link);
        }
        let returns_diff = cx.diff && !self.remote_src;
        let text = returns_diff.then(|| String::from_utf8_lossy(&joined).into_owned());
        let md5sum = md5(&joined);
        let installed = file.install(cx, &Content::Bytes(joined), &self.writing)?;
        let diff = text.map(|text| {
            let unchanged = || text_diff(&dest, &text, &text);
            if installed.written { file.changes.content.clone() } else { unchanged() }
        });
        let validation = file.validation.take().filter(|_| self.remote_src).map(|ran| {
            map! { "rc" => ran.exit.rc(), "stdout" => ran.stdout, "stderr" => ran.stderr }
        });
        Ok(file
            .outcome(cx, "dest")
            .with("src", &self.src)
            .with("md5sum", md5sum)
            .with("checksum", installed.checksum)
            .with_some("msg", self.remote_src.then_some("OK"))
            .with_some("backup_file", installed.backup)
            .with_some("validation", validation)
            .with_some("diff", diff))
    }

    fn takes(&self, name: &str) -> Result<bool, Failure> {
        let matches = self.regexp.as_ref().map_or(Ok(true), |pattern| pattern.is_match(name))?;
        Ok(matches && !(self.ignore_hidden && name.starts_with('.')))
    }

    fn remote(&self, cx: &Context<'_>) -> Result<Vec<Vec<u8>>, Failure> {
        let (host, src) = (cx.host()?, cx.path(&self.src)?);
        match host.stat(&src)?.map(|folder| folder.kind) {
            None => return Err(Failure::new(format!("Source ({src}) does not exist"))),
            Some(FileKind::Directory) => {}
            Some(_) => return Err(Failure::new(format!("Source ({src}) is not a directory"))),
        }
        let mut paths = Vec::new();
        for entry in host.list(&src, 1, NodeFile::FOLLOWING)? {
            if entry.metadata.kind == FileKind::File && self.takes(&entry.path)? {
                paths.push(join(&src, &entry.path));
            }
        }
        let reads = paths.iter().map(|path| Request::Read { path: path.clone(), offset: 0 });
        let starts = paths.iter().zip(host.batch(reads.collect())?);
        starts.map(|(path, start)| Ok(host.finish_read(path, start)?)).collect()
    }

    fn local(&self, cx: &Context<'_>) -> Result<Vec<Vec<u8>>, Failure> {
        let src = cx.templar.find_file("files", &self.src)?;
        let not_a_folder =
            |_| Failure::new(format!("Source ({}) is not a directory", src.display()));
        let mut paths: Vec<_> =
            src.read_dir().map_err(not_a_folder)?.flatten().map(|it| it.path()).collect();
        paths.sort();
        let mut fragments = Vec::new();
        for path in paths {
            if path.is_file()
                && self.takes(&path.file_name().unwrap_or_default().to_string_lossy())?
            {
                let plain = || std::fs::read(&path).map_err(HostError::from);
                fragments.push(if self.decrypt { cx.files.bytes(&path)? } else { plain()? });
            }
        }
        Ok(fragments)
    }
}
